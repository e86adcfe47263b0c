"""A file's metadata and its access list, from one opening: that is what takes the time on Windows."""

from __future__ import annotations

import ctypes
import os
import stat
import struct
import sys
import zlib
from typing import NamedTuple


class Status(NamedTuple):
    is_link: bool
    is_folder: bool
    content: object  # of a file
    access: object


def _without_opening(path: str, refusal: int) -> Status:
    status = os.lstat(path)
    is_link = stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) != 0
    content = status.st_size, status.st_mtime_ns, status.st_ino
    return Status(is_link, stat.S_ISDIR(status.st_mode), content, (status.st_mode, refusal))


if sys.platform == "win32":
    from ctypes import wintypes

    _READ_CONTROL_AND_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING = 0x20080, 7, 3
    _FOLDERS_AND_LINKS_TOO = 0x2200000  # FILE_FLAG_BACKUP_SEMANTICS and FILE_FLAG_OPEN_REPARSE_POINT
    _OWNER_GROUP_AND_DACL = 7
    _NO_HANDLE = wintypes.HANDLE(-1).value
    # BY_HANDLE_FILE_INFORMATION, less what moves harmlessly: the times of creation and access, and the count of links.
    _INFORMATION = struct.Struct("<I16xQ4xQ4xQ")
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _security = ctypes.WinDLL("advapi32", use_last_error=True)
    _kernel.CreateFileW.restype = wintypes.HANDLE
    _information = ctypes.create_string_buffer(_INFORMATION.size)
    _descriptor = ctypes.create_string_buffer(1 << 16)  # NTFS stores none that is larger

    def status_of(path: str) -> Status:
        """Of a link itself. Not for several threads. A refusal to show the access list stands for that list."""
        opened = _kernel.CreateFileW(
            path, _READ_CONTROL_AND_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _FOLDERS_AND_LINKS_TOO, None
        )
        if opened == _NO_HANDLE:
            return _without_opening(path, ctypes.get_last_error())
        handle, needed = wintypes.HANDLE(opened), wintypes.DWORD()
        try:
            if not _kernel.GetFileInformationByHandle(handle, _information) or not _security.GetKernelObjectSecurity(
                handle, _OWNER_GROUP_AND_DACL, _descriptor, len(_descriptor), ctypes.byref(needed)
            ):
                return _without_opening(path, ctypes.get_last_error())
        finally:
            _kernel.CloseHandle(handle)
        attributes, *content = _INFORMATION.unpack(_information.raw)
        descriptor = ctypes.string_at(_descriptor, _security.GetSecurityDescriptorLength(_descriptor))
        return Status(
            bool(attributes & stat.FILE_ATTRIBUTE_REPARSE_POINT),
            bool(attributes & stat.FILE_ATTRIBUTE_DIRECTORY),
            (*content, attributes & stat.FILE_ATTRIBUTE_READONLY),
            zlib.crc32(descriptor),
        )

else:

    def status_of(path: str) -> Status:
        return _without_opening(path, 0)
