"""A real ansible-playbook on this machine: how it is stopped, and what it writes."""

import contextlib
import os
import signal
import sys
from pathlib import Path

import pytest
import yaml

from gpuplay.ansible import playbook
from support.background import wait_until


@pytest.fixture
def play(tmp_path, monkeypatch):
    root = tmp_path / "collection"
    (root / "playbooks").mkdir(parents=True)
    (root / "plugins").symlink_to(playbook.collection_root() / "plugins")
    monkeypatch.setattr(playbook, "collection_root", lambda: root)

    def run(tasks, on_event=lambda event: None, inventory=None):
        plays = [{"hosts": "all", "gather_facts": False, "tasks": tasks}]
        (root / "playbooks/play.yml").write_text(yaml.safe_dump(plays))
        variables = {"ansible_python_interpreter": sys.executable, "ansible_remote_tmp": str(tmp_path / "tmp")}
        playbook.run_playbook("play", playbook.Connection(inventory), variables, on_event)

    return run


def has_ended(pid_file):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return not Path(f"/proc/{pid_file.read_text().strip()}/cmdline").read_bytes()
    return True


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_a_signal_ends_the_running_task_and_starts_no_other(play, tmp_path, name):
    pid, finished, later = (tmp_path / each for each in ("pid", "finished", "later"))
    tasks = [
        {"ansible.builtin.shell": f"echo $$ >{pid}; kill -{name} {os.getpid()}; sleep 1.5; touch {finished}"},
        {"ansible.builtin.shell": f"touch {later}"},
    ]
    before = signal.getsignal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        play(tasks)

    wait_until(lambda: has_ended(pid), lambda: "the task ends")
    assert (finished.exists(), later.exists()) == (False, False)
    assert signal.getsignal(signal.SIGINT) is before


def test_ctrl_c_while_ansible_starts_runs_no_task(play, tmp_path):
    inventory, ran = tmp_path / "inventory", tmp_path / "ran"
    hosts = '{"lab": {"hosts": ["gpu1"]}, "_meta": {"hostvars": {"gpu1": {"ansible_connection": "local"}}}}'
    inventory.write_text(f"#!/bin/sh\nkill -INT {os.getpid()}\nsleep 1\necho '{hosts}'\n")
    inventory.chmod(0o755)

    with pytest.raises(KeyboardInterrupt):
        play([{"ansible.builtin.shell": f"touch {ran}"}], inventory=str(inventory))

    assert not ran.exists()


def test_what_ansible_prints_is_written_to_no_file(play, tmp_path, monkeypatch):
    folder, events = tmp_path / "private", []
    folder.mkdir()
    monkeypatch.setattr(playbook, "private_folder", lambda: contextlib.nullcontext(folder))  # as a killed run leaves it

    play([{"ansible.builtin.debug": {"msg": "{{ 'hunter' ~ 2 }}"}}], events.append)

    assert any("hunter2" in event.get("stdout", "") for event in events)
    assert [file for file in folder.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()] == []
