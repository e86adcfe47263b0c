"""What voids the note that a host is as it was verified."""

import json
import os
import struct
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from ansible_collections.gpuplay.stack.plugins.module_utils.environments import fingerprint
from ansible_collections.gpuplay.stack.plugins.module_utils.environments.unsharing import LEAST_SHARED_BYTES
from ansible_collections.gpuplay.stack.plugins.modules import verified_stamp

from gpuplay.ansible.stamps import stamp_evidence, stamp_for, standing
from gpuplay.facts.described import describe_os, with_described
from gpuplay.facts.probe import probe_this_machine, split_sections
from gpuplay.resolve.host import plan_host
from gpuplay.wants.merge import host_wants

ACL = "system.posix_acl_access"
VERIFIED = {"verdict": "proven", "environments": []}
VARIABLES = {
    "conda_shell_init": False,
    "conda_jupyter": False,
    "conda_environments": ["a lock"],
    "conda_credentials": {},
}


def stamp_of(prefix, gpus=("4090",), driver="580.95.05", system="debian12", variables=VARIABLES, **settings):
    facts = with_described(describe_os(system), gpus, driver)
    plan = plan_host(facts, host_wants([], [settings], facts))
    return stamp_for(plan, replace(facts, prefix=str(prefix)), variables)


def write(prefix, stamp, verification=VERIFIED):
    fingerprint._state.cache_clear()
    verified_stamp.write({"prefix": str(prefix), "stamp": stamp, "verification": verification}, False)


def stands(prefix, stamp):
    fingerprint._state.cache_clear()
    return standing(stamp, {"verified": json.dumps(fingerprint.standing_stamps(str(prefix)))}) is not None


@pytest.fixture
def stamp(tmp_path):
    (tmp_path / "builds/one/lib").mkdir(parents=True)
    (tmp_path / "builds/one/lib/libcudnn.so.9").write_text("cuDNN")
    os.utime(tmp_path / "builds/one/lib/libcudnn.so.9", (0, 0))
    (tmp_path / "envs").mkdir()
    (tmp_path / "envs/torch").symlink_to("../builds/one")
    write(tmp_path, stamp_of(tmp_path))
    assert stands(tmp_path, stamp_of(tmp_path))
    return stamp_of(tmp_path)


def test_the_probe_brings_it_back_though_the_environment_was_used(tmp_path, stamp):
    (tmp_path / "envs/torch/lib/__pycache__").mkdir()
    evidence = split_sections(*probe_this_machine(str(tmp_path), stamp_evidence()))
    assert standing(stamp, evidence)["verification"] == VERIFIED


@pytest.mark.parametrize(
    "change",
    [
        "rm envs/torch/lib/libcudnn.so.9",
        "printf other > envs/torch/lib/libcudnn.so.9",
        "chmod 0 envs/torch/lib/libcudnn.so.9",
        "touch envs/torch/lib/added.pth",
        "mv builds/one builds/two; ln -sfn ../builds/two envs/torch",
        "rm envs/torch",
        "for stamp in cache/verified/*/*; do echo '[' > $stamp; done",
    ],
)
def test_a_change_on_disk_voids_it(tmp_path, stamp, change):
    subprocess.run(change, shell=True, cwd=tmp_path, check=True)
    assert not stands(tmp_path, stamp)


def deny(path, user):
    """As `setfacl -m u:USER:-` does, where that leaves the mode as it was."""
    mode, nobody = path.stat().st_mode, 0xFFFFFFFF
    owner, group, others = mode >> 6 & 7, mode >> 3 & 7, mode & 7
    entries = ((1, owner, nobody), (2, 0, user), (4, group, nobody), (16, group, nobody), (32, others, nobody))
    os.setxattr(path, ACL, struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *each) for each in entries))
    assert path.stat().st_mode == mode


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root gives files away.")
@pytest.mark.parametrize("name", ["lib/libcudnn.so.9", "lib/large.so", "lib", "", "../../tools/ready"])
def test_another_owner_group_or_access_list_voids_it(tmp_path, stamp, name):
    (tmp_path / "envs/torch/lib/large.so").write_bytes(bytes(LEAST_SHARED_BYTES))
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/ready").touch()
    for change in (
        lambda path: os.chown(path, 1234, -1),
        lambda path: os.chown(path, -1, 1234),
        lambda path: deny(path, 1235),
        lambda path: deny(path, 1236),
        lambda path: os.removexattr(path, ACL),
        lambda path: path.chmod(0o700),
    ):
        write(tmp_path, stamp)
        assert stands(tmp_path, stamp)
        time.sleep(0.01)  # a tick of the ctime's clock
        change(tmp_path / "envs/torch" / name)
        assert not stands(tmp_path, stamp)


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root changes its groups.")
def test_a_change_of_the_users_groups_voids_it(tmp_path, stamp):
    before = os.getgroups()
    os.setgroups([*before, 1234])
    try:
        assert not stands(tmp_path, stamp)
    finally:
        os.setgroups(before)
    assert stands(tmp_path, stamp)


@pytest.mark.skipif(subprocess.getstatusoutput("unshare --mount true")[0] != 0, reason="It needs a mount namespace.")
@pytest.mark.parametrize(("option", "standing_ones"), [("exec", 1), ("noexec", 0)])
def test_a_refusal_that_no_files_metadata_shows_voids_it(tmp_path, stamp, option, standing_ones):
    (tmp_path / "envs/torch/python").touch(0o755)
    write(tmp_path, stamp)
    script = f'mount --bind -o {option} "$1" "$1" && "$2" -I "$3" "$1"'
    command = ["unshare", "--mount", "sh", "-c", script, "sh", tmp_path, sys.executable, fingerprint.__file__]
    assert len(json.loads(subprocess.check_output(command))) == standing_ones


def test_hard_links_made_elsewhere_do_not_and_the_usual_ones_cost_no_second_walk(tmp_path, stamp):
    (large := tmp_path / "envs/torch/lib/large.so").write_bytes(bytes(LEAST_SHARED_BYTES))
    (python := tmp_path / "envs/torch/python").touch(0o755)
    write(tmp_path, stamp)
    time.sleep(0.01)
    os.link(large, tmp_path / "cached")
    python.chmod(python.stat().st_mode)
    assert stands(tmp_path, stamp) and fingerprint._state.cache_info().currsize == len(set(stamp["watched"]))
    os.link(tmp_path / "envs/torch/lib/libcudnn.so.9", tmp_path / "snapshot")
    assert stands(tmp_path, stamp)


@pytest.mark.parametrize(
    "other",
    [
        {"driver": "580.105.08"},
        {"gpus": ("5090",)},
        {"gpus": ("4090", "4090")},
        {"variables": {**VARIABLES, "conda_environments": ["another lock"]}},
    ],
)
def test_another_driver_gpu_or_plan_voids_it(tmp_path, stamp, other):
    assert not stands(tmp_path, stamp_of(tmp_path, **other))


def test_a_library_path_age_and_a_failed_verdict_each_void_it(tmp_path, stamp, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("LD_LIBRARY_PATH", "/opt/old-cuda")
        assert not stands(tmp_path, stamp)
    with monkeypatch.context() as patch:
        later = time.time() + fingerprint.MOST_AGE_SECONDS + 1
        patch.setattr(time, "time", lambda: later)
        assert not stands(tmp_path, stamp)
    assert stands(tmp_path, stamp)
    write(tmp_path, {}, {"verdict": "failed"})
    assert not stands(tmp_path, stamp)


def test_a_hook_voids_it_when_added_and_when_edited_through_its_link(tmp_path, stamp):
    (tmp_path / "hook.sh").write_text("export A=1")
    (tmp_path / "envs/torch/etc/conda/activate.d").mkdir(parents=True)
    (tmp_path / "envs/torch/etc/conda/activate.d/mine.sh").symlink_to(tmp_path / "hook.sh")
    assert not stands(tmp_path, stamp)
    write(tmp_path, stamp)
    (tmp_path / "hook.sh").write_text("export JAX_PLATFORMS=cuda")
    assert not stands(tmp_path, stamp)


@pytest.mark.parametrize("name", ["CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "NVIDIA_VISIBLE_DEVICES"])
def test_a_run_on_some_gpus_does_not_stand_for_others(tmp_path, stamp, monkeypatch, name):
    monkeypatch.setenv(name, "0")
    write(tmp_path, stamp)
    assert stands(tmp_path, stamp)
    monkeypatch.setenv(name, "1")
    assert not stands(tmp_path, stamp)


def test_a_busy_gpu_earns_none(tmp_path):
    busy = {"name": "torch", "verdict": "staged", "frameworks": [], "checks": []}
    busy["problems"] = [{"code": "gpu-busy", "message": "GPU 0 is in use.", "fix": ""}]
    write(tmp_path, stamp_of(tmp_path), {"verdict": "staged", "environments": [busy]})
    assert not stands(tmp_path, stamp_of(tmp_path))


def test_a_login_leaves_no_trace_in_it(tmp_path, stamp):
    assert stamp_of(tmp_path, variables={**VARIABLES, "conda_credentials": {"mirror": "secret"}}) == stamp


def test_system_steps_stand_for_themselves_and_for_a_plan_that_has_none_left(tmp_path):
    with_steps, other = (
        stamp_of(tmp_path, toolkit="runfile", variables={**VARIABLES, "cudnn_install": {"version": version}})
        for version in ("9.10", "9.11")
    )
    none_left = {key: value for key, value in other.items() if key != "steps"}
    write(tmp_path, with_steps)
    assert [stands(tmp_path, each) for each in (with_steps, none_left, other)] == [True, True, False]
    write(tmp_path, none_left)
    assert not stands(tmp_path, with_steps)


def test_what_no_file_shows_gets_none(tmp_path):
    assert stamp_of(tmp_path, containers="docker") is None
    assert stamp_of(tmp_path, driver=None, install_driver=True) is None


@pytest.mark.parametrize(
    ("hook", "is_stamped"),
    [
        ('# mine\nexport HF_HOME=/data/hf\n\nPATH="$HOME/my bin:$PATH" # first\nunset A B\n', True),
        ("@set \"A=C:\\a\"\r\n$env:B = 'two words'\r\n", True),
        (". ~/settings.sh", False),
        ("[ -f ~/a ] && source ~/a", False),
        ("module load cuda", False),
        ('export A="$(cat ~/a)"', False),
        ("export A=`cat ~/a`", False),
        ("A=1; . ~/a", False),
        ("A=1 . ~/a", False),
        ("call settings.bat", False),
    ],
)
def test_a_hook_that_may_read_other_files_is_verified_every_time(tmp_path, stamp, hook, is_stamped):
    (folder := tmp_path / "envs/torch/etc/conda/activate.d").mkdir(parents=True)
    (folder / "mine.sh").write_text(hook)
    write(tmp_path, stamp)
    assert stands(tmp_path, stamp) == is_stamped
