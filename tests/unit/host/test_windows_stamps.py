"""What voids a stamp on Windows. Links stand in for junctions, and a mapping for the registry."""

import json
import os
import subprocess
from dataclasses import replace

import pytest
from ansible_collections.gpuplay.stack.plugins.module_utils.environments import windows_fingerprint as fingerprint
from ansible_collections.gpuplay.stack.plugins.module_utils.windows import registry
from ansible_collections.gpuplay.stack.plugins.module_utils.windows.variables import ENVIRONMENT, USERS_VARIABLES

from gpuplay.ansible.stamps import stamp_evidence, stamp_for
from gpuplay.ansible.variables import host_variables
from gpuplay.facts.described import describe_os, with_described
from gpuplay.facts.system import System
from gpuplay.lock.model import Lock
from gpuplay.resolve.host import plan_host
from gpuplay.wants.merge import host_wants

TOOLKIT = r"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v10.0"
FILES = (
    *("envs/torch/Lib/torch.dll", "disk/moved/cudnn.dll", "张 三/kernels/torch/kernel.json", "张 三/gpuplay.yml"),
    *("张 三/文档/profile.ps1", "Windows/System32/nvcuda.dll", "on path/notes.txt", "seven/pwsh.exe"),
)


@pytest.fixture
def keys(monkeypatch):
    keys = {ENVIRONMENT: {"CUDA_PATH": registry.Value(TOOLKIT, registry.TEXT)}}
    monkeypatch.setattr(registry, "values", lambda key: keys.get(key, {}))
    return keys


@pytest.fixture
def taken(tmp_path, monkeypatch, keys):
    for file in (tmp_path / name for name in FILES):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("first")
        os.utime(file, (0, 0))
    (tmp_path / "envs/torch/Lib/moved").symlink_to(tmp_path / "disk/moved")
    (tmp_path / "disk/moved/back").symlink_to(tmp_path / "envs/torch")
    (record := tmp_path / "records/environments/torch.json").parent.mkdir(parents=True)
    record.write_text(json.dumps({"links": [str(tmp_path / FILES[2])], "written": [str(tmp_path / FILES[3])]}))
    monkeypatch.setattr(fingerprint, "_boot", lambda: 1)
    monkeypatch.setattr(fingerprint, "_documents", lambda: str(tmp_path / "张 三/文档"))
    monkeypatch.setenv("SYSTEMROOT", str(tmp_path / "Windows"))
    monkeypatch.setenv("PATH", str(tmp_path / "on path"))
    watched = [str(tmp_path / "envs/torch"), str(record), ENVIRONMENT, f"{fingerprint.DOCUMENTS}/profile.ps1"]

    def taken():
        fingerprint._state.cache_clear()
        fingerprint._programs_in.cache_clear()
        return fingerprint.fingerprint(watched)

    return taken


@pytest.mark.parametrize(
    ("change", "is_noticed"),
    [
        ("rm envs/torch/Lib/torch.dll", True),
        ("printf other > envs/torch/Lib/torch.dll", True),
        ("mkdir envs/torch/Lib/added", True),
        ("printf other > disk/moved/cudnn.dll", True),
        ("mv disk/moved disk/other; ln -sfn ../../../disk/other envs/torch/Lib/moved", True),
        ("mv envs/torch envs/other; ln -s other envs/torch", True),
        ("rm -r records", True),
        ("chmod 700 envs/torch/Lib", True),
        ("rm -r '张 三/kernels'", True),
        ("printf other > '张 三/gpuplay.yml'", True),
        ("printf other > '张 三/文档/profile.ps1'", True),
        ("printf other > Windows/System32/nvcuda.dll", True),
        ("touch 'on path/CUDNN64_8.DLL'", True),
        ("printf other > 'on path/notes.txt'", False),
        ("mkdir envs/torch/Lib/__pycache__", False),
    ],
)
def test_a_change_on_disk(tmp_path, taken, change, is_noticed):
    before = taken()
    subprocess.run(change, shell=True, cwd=tmp_path, check=True, env={"PATH": os.defpath})
    assert (taken() != before) == is_noticed


def test_the_registry_a_variable_and_a_reboot_each_void_it(taken, keys, monkeypatch):
    seen = [taken()]
    for change in (
        keys[ENVIRONMENT].clear,
        lambda: monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7"),
        lambda: monkeypatch.setenv("USERPROFILE", "another user's"),
        lambda: monkeypatch.setenv("PATH", "/old-cuda", prepend=os.pathsep),
        lambda: monkeypatch.setattr(fingerprint, "_boot", lambda: 2),
    ):
        change()
        seen.append(taken())
    assert len(set(seen)) == len(seen)


def test_being_started_by_powershell_7_does_not(tmp_path, taken, monkeypatch):
    before = taken()
    monkeypatch.setenv("PATH", str(tmp_path / "seven"), prepend=os.pathsep)
    assert taken() == before


def test_a_record_that_hides_what_it_names_gives_none(tmp_path, taken):
    (tmp_path / "records/environments/torch.json").write_text("[")
    with pytest.raises(OSError, match="damaged"):
        taken()


def stamp_of(driver="581.57", msvc=(), **settings):
    facts = with_described(describe_os("windows"), ("GTX 1660",), driver)
    facts = replace(facts, kernel="22631", home=r"C:\Users\张 三", system=System(user="张 三", sudo="root", msvc=msvc))
    wants = host_wants([], [settings], facts)
    plan = plan_host(facts, wants)
    locks = {each.lock_name: Lock([], []) for each in plan.environments}
    return stamp_for(plan, facts, host_variables(plan, facts, wants, locks, []))


def test_what_a_plan_has_watched():
    plain = set(stamp_of()["watched"])
    ours = {rf"C:\gpuplay\{path}" for path in ("tools", r"envs\torch", r"records\environments\torch.json")}
    assert {ENVIRONMENT, USERS_VARIABLES, *ours} <= plain
    assert {
        r"C:\gpuplay\shell",
        r"C:\gpuplay\records\shell\init.json",
        r"C:\Users\张 三\.conda\envs\torch",
        r"%Documents%\WindowsPowerShell\profile.ps1",
        r"HKCU\SOFTWARE\Microsoft\PowerShell\1\ShellIds\Microsoft.PowerShell",
    } <= set(stamp_of(shell_init=True)["watched"]) - plain
    with_toolkit = stamp_of(preset="tf1.14-cuda10")
    assert "steps" in with_toolkit and {TOOLKIT, r"C:\gpuplay\records\cudnn"} <= set(with_toolkit["watched"])


def test_another_driver_or_compiler_is_another_key():
    stamps = (stamp_of(), stamp_of(driver="581.80"), stamp_of(msvc=(("14.29", r"C:\VS\cl.exe"),)))
    assert len({stamp["key"] for stamp in stamps}) == 3


def test_what_no_file_shows_gets_none():
    assert stamp_of(install_wsl=True) is None
    assert stamp_of(driver="441.22", install_driver=True, driver_version="582.66") is None


def test_the_probes_part_is_safe_in_any_code_page_and_ends_its_here_string_once():
    script = stamp_evidence().powershell
    assert script.isascii() and script.count("\n'@") == 1
