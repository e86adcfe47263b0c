"""The fingerprint under Windows' own Python. Wine keeps of an access list what a mode can say."""

import json
import shutil

from support.command import ROOT
from support.wine_conda import unpack_packages

TOOLS = r"C:\gpuplay\tools\env"
CHANGES = r"""
import ctypes, json, os
from pathlib import Path
from plugins.module_utils.environments import windows_fingerprint as fingerprint

def allow(path, sddl):
    security, descriptor, dacl = ctypes.WinDLL("advapi32"), ctypes.c_void_p(), 4
    assert security.ConvertStringSecurityDescriptorToSecurityDescriptorW(sddl, 1, ctypes.byref(descriptor), None)
    assert security.SetFileSecurityW(str(path), dacl, descriptor)

def taken():
    fingerprint._state.cache_clear()
    return fingerprint.fingerprint([r"C:\lab", r"C:\absent\too"])

library = Path(r"C:\lab\Lib\torch.dll")
library.parent.mkdir(parents=True)
library.write_text("first")
for each in (library, library.parent):
    allow(each, "D:(A;;FA;;;WD)")
changes = {
    "read": library.read_text,
    "linked": lambda: os.link(library, r"C:\cached.dll"),
    "written": lambda: Path(r"C:\cached.dll").write_text("other"),
    "file": lambda: allow(library, "D:(A;;FA;;;BA)(A;;FA;;;BU)"),
    "folder": lambda: allow(library.parent, "D:(A;;FA;;;BA)(A;;FA;;;BU)"),
}
noticed = []
for name, change in changes.items():
    before = taken()
    change()
    noticed += [name] * (taken() != before)
print(json.dumps(noticed))
"""


def test_a_change_of_an_access_list_voids_a_stamp_and_a_hard_link_does_not(windows):
    unpack_packages(["python=3.12"], windows.path(TOOLS), TOOLS)
    shutil.copytree(ROOT / "plugins", windows.path(r"C:\bed\plugins"))
    windows.put(r"C:\bed\changes.py", CHANGES)
    assert json.loads(windows.run(rf"{TOOLS}\python.exe C:\bed\changes.py").stdout) == ["written", "file", "folder"]
