"""How a step shares its host with another run, and how it ends when the controller goes."""

import os
import select
import signal
import subprocess
import sys
from pathlib import Path

from support.background import wait_until

UTILS = "ansible_collections.gpuplay.stack.plugins.module_utils"


def start(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_a_step_waits_for_another_runs_step_even_one_that_is_killed(tmp_path):
    (tmp_path / ".gpuplay").touch()
    code = (
        f"import sys; from {UTILS}.core.step import outcome\n"
        "outcome(lambda *_: print('my turn', flush=True) or sys.stdin.read(), {'prefix': sys.argv[1]}, False)"
    )
    with start(code, tmp_path) as first:
        assert first.stdout.readline() == "my turn\n"
        with start(code, tmp_path) as second:
            try:
                opened = Path(f"/proc/{second.pid}/fd").iterdir
                wait_until(lambda: ".gpuplay" in {Path(os.path.realpath(each)).name for each in opened()}, opened, 30)
                assert select.select([second.stdout], [], [], 0.3)[0] == []
            finally:
                first.kill()
            assert second.stdout.readline() == "my turn\n"


def test_a_step_and_its_detached_children_end_with_the_controller():
    code = (
        f"import subprocess; from {UTILS}.core.controller_watch import end_with_the_controller\n"
        "end_with_the_controller()\n"
        "child = subprocess.Popen(['sleep', '60'], start_new_session=True, stdout=subprocess.DEVNULL)\n"
        "print(child.pid, flush=True); child.wait()"
    )
    with start(code) as step:
        child = int(step.stdout.readline())
        assert is_running(child)
        step.stdout.close()
        assert step.wait() == 1
    wait_until(lambda: not is_running(child), lambda: "the child ends", 30)


def test_a_check_ends_with_the_step_though_its_parent_went_first_and_leaves_no_folder(tmp_path):
    python, started = tmp_path / "python", tmp_path / "started"
    python.write_text(
        f"#!/bin/sh\nsetsid sleep 60 &\necho $$ $! $PWD >{started}.new; mv {started}.new {started}\nwait\n"
    )
    python.chmod(0o755)
    code = (
        f"import sys; from {UTILS}.core.controller_watch import end_with_the_controller\n"
        f"from {UTILS}.environments.verify import verify\n"
        "end_with_the_controller()\n"
        "empty_zip = 'UEsFBgAAAAAAAAAAAAAAAAAAAAAAAA=='\n"
        "given = dict(checks=empty_zip, goal='cpu', gpus=[], visible_gpus=[], max_cuda=None, timeout=60)\n"
        "verify(dict(given, environments=[{'name': 'torch', 'python': sys.argv[1]}]), False)"
    )
    with start(code, python) as step:
        wait_until(started.exists, lambda: "the check starts", 30)
        parent, check, folder = started.read_text().split()
        os.kill(int(parent), signal.SIGKILL)
        wait_until(lambda: not is_running(parent), lambda: "its parent ends", 30)
        assert is_running(check) and Path(folder).exists()
        step.terminate()
        assert step.wait() == 1
    wait_until(lambda: not is_running(check), lambda: "the check ends", 10)
    assert not Path(folder).parent.exists()
