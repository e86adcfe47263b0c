"""Notices any change to what was verified on Windows. The probe runs this as a program, under the tools' Python."""

from __future__ import annotations

import ctypes
import hashlib
import json
import os
import struct
import sys
from collections.abc import Iterable, Iterator
from functools import cache

from ..core.folders import any_length
from ..core.paths import RECORDS
from ..windows import registry
from ..windows.file_status import status_of
from .fingerprint import VARIABLES, standing_stamps

# The controller cannot name this folder, which OneDrive and domains move.
DOCUMENTS = "%Documents%"
_VARIABLES = (*VARIABLES, "CUDNN_", "NVCC_", "USERPROFILE")
# Its count also goes up with Fast Startup, which keeps the time of the boot.
_PREFETCH = r"HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters"


def _boot() -> object:
    answer, time_of_day = ctypes.create_string_buffer(48), 3
    if sys.platform != "win32" or ctypes.windll.ntdll.NtQuerySystemInformation(time_of_day, answer, 48, None):
        raise OSError("Windows does not tell when it started.")
    started, clock_corrections = struct.unpack("<q24xq8x", answer.raw)
    return started - clock_corrections, registry.values(_PREFETCH).get("BOOTID")


def _documents() -> str:
    folder, even_if_absent = ctypes.create_unicode_buffer(260), 0x4005  # CSIDL_PERSONAL and CSIDL_FLAG_DONT_VERIFY
    if sys.platform != "win32" or ctypes.windll.shell32.SHGetFolderPathW(None, even_if_absent, None, 0, folder):
        raise OSError("Windows does not tell where the user's documents are.")
    return str(folder.value)


def _describe(path: str, seen: set[str]) -> Iterator[object]:
    """Each file is asked itself: NTFS leaves a folder's listing stale after a write through another hard link."""
    try:
        status = status_of(path)
    except (FileNotFoundError, NotADirectoryError):
        yield "absent"
        return
    yield status.access
    # People move large folders to another disk, and leave a junction.
    if status.is_link and (target := any_length(os.path.realpath(path))) != path:
        yield target
        if target not in seen:
            seen.add(target)
            yield from _describe(target, seen)
    elif status.is_folder:
        for name in sorted(os.listdir(path)):
            if name != "__pycache__":  # using an environment writes these
                yield name
                yield from _describe(os.path.join(path, name), seen)
        yield ".."
    else:
        yield status.content


def _written_elsewhere(record: str) -> list[str]:
    """Jupyter's kernels and conda's settings, whose places were chosen on the host."""
    try:
        with open(record, encoding="utf-8") as stream:
            found = json.load(stream)
        return [*found.get("links", []), *found.get("written", [])]
    except FileNotFoundError:
        return []
    except (ValueError, AttributeError, TypeError) as error:
        raise OSError(f"{record} is damaged.") from error


def _digest(found: Iterable[object]) -> bytes:
    return hashlib.sha256(ascii(list(found)).encode()).digest()


@cache
def _state(watched: str) -> bytes:
    """Of a registry key, a folder or a file."""
    if watched.startswith(("HKLM\\", "HKCU\\")):
        return _digest(sorted(registry.values(watched).items()))
    path = _documents() + watched.removeprefix(DOCUMENTS) if watched.startswith(DOCUMENTS) else watched
    is_record = path.endswith(".json") and path.split(os.sep)[-3:-2] == [RECORDS]
    named = map(_state, _written_elsewhere(path) if is_record else ())
    return _digest([os.path.realpath(path), *_describe(any_length(path), set()), *named])


@cache
def _programs_in(folder: str) -> bytes:
    """A DLL that appears on the search path can take the place of one that was verified."""
    if not os.path.isdir(folder):
        return _digest([folder])
    inside = any_length(folder)
    names = sorted(name for name in os.listdir(inside) if name.lower().endswith((".dll", ".exe")))
    return _digest([folder, names, *(each for name in names for each in _describe(os.path.join(inside, name), set()))])


def _search_path() -> list[str]:
    windows = os.environ.get("SYSTEMROOT", "")
    listed = (entry.strip('" ') for entry in os.environ.get("PATH", "").split(os.pathsep))
    folders = dict.fromkeys((os.path.join(windows, "System32"), windows, *listed))
    # PowerShell 7 puts its own folder first for what it starts, and over WinRM it starts only the probe.
    return [each for each in folders if os.path.isabs(each) and not os.path.exists(os.path.join(each, "pwsh.exe"))]


def fingerprint(watched: Iterable[str]) -> str:
    """With the boot, and the driver's libraries in System32. Raises OSError where it cannot see all."""
    variables = sorted(pair for pair in os.environ.items() if pair[0].startswith(_VARIABLES))
    return _digest([*map(_state, watched), *map(_programs_in, _search_path()), variables, _boot()]).hex()


if __name__ == "__main__":
    print(json.dumps(standing_stamps(sys.argv[1], fingerprint)))
