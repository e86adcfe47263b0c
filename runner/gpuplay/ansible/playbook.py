"""Runs one of the collection's playbooks through ansible-runner, leaving nothing on disk."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import re
import shlex
import signal
import sys
import sysconfig
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from gpuplay.ansible.config import AnsibleConfig, config_variables, read_ansible_config
from gpuplay.ansible.inventory.plugins import check_refusal, reading_variables
from gpuplay.ansible.plan_files import write_variables
from gpuplay.ansible.ssh import ssh_variables
from gpuplay.collection import collection_root

LOCAL_HOST = "localhost"
WINDOWS_SIDE = "windows"
_SECONDS_TO_STOP = 3
_NO_VAULT_PASSWORD = "gpuplay-was-given-none"  # Ansible would not start with an empty one, though no file needs it


class TaskResult(TypedDict, total=False):
    """What gpuplay reads of a module's answer. A host may have put anything where the type is `object`."""

    changed: bool
    failed: bool
    pending: bool
    reprobe: bool
    published: bool
    notes: list[object]
    problem: object
    verification: object
    results: list[TaskResult]  # of a loop


class EventData(TypedDict, total=False):
    host: str
    task: str
    res: TaskResult
    duration: float | None
    ignore_errors: bool | None
    # The closing counts, by host.
    processed: dict[str, int]
    dark: dict[str, int]
    failures: dict[str, int]


class Event(TypedDict, total=False):
    """What gpuplay reads of one from ansible-runner."""

    event: str
    event_data: EventData
    stdout: str
    pid: int


@dataclass(frozen=True)
class Connection:
    """How the hosts are reached."""

    inventory: str | None = None  # None for this machine
    limit: str | None = None
    become_password: str | None = field(default=None, repr=False)
    windows_side: bool = False  # of this WSL distro, in place of this machine
    password: str | None = field(default=None, repr=False)
    vault_password: str | None = field(default=None, repr=False)
    vault_password_file: Path | None = None
    vault_passwords: Mapping[str, str] = field(default_factory=dict, repr=False)  # by their vault ids


@contextlib.contextmanager
def private_folder() -> Iterator[Path]:
    """In memory where the machine allows it, since plans can hold a mirror's password."""
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="gpuplay-", dir=memory) as folder:
        yield Path(folder)


def _variables(folder: Path, connection: Connection, config: AnsibleConfig) -> dict[str, str]:
    link = folder / "collections/ansible_collections/gpuplay/stack"
    link.parent.mkdir(parents=True)
    link.symlink_to(collection_root())
    return {
        "PATH": os.pathsep.join((sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath))),
        "PYTHONWARNINGS": "ignore",
        "GPUPLAY_RUNNER_LOCK": str(folder / "running"),
        "MAX_EVENT_RES": str(64 << 20),
        "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",  # or macOS ends a worker that looks up its proxy settings
        **config_variables(config, folder),
        **ssh_variables(config, folder),
        **reading_variables(config, folder, connection.inventory or ""),
        # Or a command that changes nothing on this machine would still leave an empty ~/.ansible.
        **({"ANSIBLE_HOME": str(folder / "home")} if connection.inventory is None else {}),
        # Ansible refuses to start in a locale that is not UTF-8 or not installed.
        **({"LC_ALL": "C.UTF-8"} if sysconfig.get_platform().startswith("linux") else {}),
    }


def _arguments(connection: Connection, folder: Path, hosts: list[str] | None, config: AnsibleConfig) -> list[str]:
    inventory = connection.inventory
    if inventory is None:
        inventory = str(folder / "this-machine.ini")
        host, plugin = (WINDOWS_SIDE, "gpuplay.stack.interop") if connection.windows_side else (LOCAL_HOST, "local")
        Path(inventory).write_text(f"{host} ansible_connection={plugin}\n")
    # This machine has no vault, and with one password given, Ansible starts though the file of another is missing.
    asks_for_vault = connection.vault_password is not None or (not connection.inventory and config.names_a_vault_file)
    limit = connection.limit
    if hosts is not None:
        (folder / "hosts").write_text("".join(f"{host}\n" for host in hosts), encoding="utf-8")
        limit = f"@{folder / 'hosts'}"
    return [
        f"--inventory={inventory}",
        f"--extra-vars=@{folder / 'variables.yml'}",
        *([f"--limit={limit}"] if limit else []),
        *(["--ask-become-pass"] if connection.become_password is not None else []),
        *(["--ask-pass"] if connection.password is not None else []),
        *(["--ask-vault-pass"] if asks_for_vault else []),
        *([f"--vault-password-file={connection.vault_password_file}"] if connection.vault_password_file else []),
    ]


def _answers(connection: Connection) -> dict[str, str]:
    """No one sees a prompt, so an unknown host key, a locked key or a script that asks fails instead of hanging."""
    return {
        r"BECOME password.*:\s*$": connection.become_password or "",
        r"SSH password:\s*$": connection.password or "",
        **{rf"Vault password \({re.escape(name)}\):\s*$": each for name, each in connection.vault_passwords.items()},
        r"Vault password( \(.*\))?:\s*$": connection.vault_password or _NO_VAULT_PASSWORD,
        r"\(yes/no.*\)\?\s*$": "no",
        r"(passphrase for key.*|'s password):\s*$": "",
        r"[:?>\]] ?\Z": "\x04",  # the end of input
    }


def _write_settings(folder: Path) -> None:
    """As a file, since RunnerConfig drops its `settings` where there is none. The timeout is for seeing Ctrl-C."""
    (folder / "env").mkdir()
    (folder / "env/settings").write_text(json.dumps({"pexpect_timeout": 0.2, "suppress_output_file": True}))


@contextlib.contextmanager
def _interruptible(stop: Callable[[], None]) -> Iterator[None]:
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = [signal.signal(number, lambda number, frame: stop()) for number in signals]
    try:
        yield
    finally:
        for number, handler in zip(signals, before, strict=True):
            signal.signal(number, handler)


def run_playbook(
    name: str,
    connection: Connection,
    variables: Mapping[str, object],
    on_event: Callable[[Event], None],
    hosts: list[str] | None = None,
) -> None:
    """On Ctrl-C, raises KeyboardInterrupt once Ansible has stopped."""
    from ansible_runner import Runner, RunnerConfig

    stopping = threading.Event()
    ansible: dict[str, float] = {}

    def handle(event: Event) -> bool:
        if "pid" in event:
            ansible.setdefault("pid", event["pid"])
        on_event(event)
        return False  # or ansible-runner writes the event to disk

    def should_kill() -> bool:
        if not stopping.is_set():
            return False
        if "pid" not in ansible:  # before its first event, Ansible has no workers
            return True
        # They lead sessions of their own, and only Ansible itself can end them.
        if "asked" not in ansible:
            ansible["asked"] = time.monotonic()
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(ansible["pid"]), signal.SIGTERM)
        return time.monotonic() - ansible["asked"] > _SECONDS_TO_STOP

    with private_folder() as folder, (folder / "running").open("w") as running:
        fcntl.flock(running, fcntl.LOCK_EX)  # Ansible outlives a runner that is killed, and learns of it by this
        # An inventory's ansible_become would beat each task's own word. A task that does become needs root.
        write_variables(folder / "variables.yml", {**variables, "ansible_become": None, "ansible_become_user": "root"})
        _write_settings(folder)
        users = read_ansible_config()
        config = RunnerConfig(
            private_data_dir=str(folder),
            project_dir=os.getcwd(),  # for the user's ansible.cfg, and the inventory's relative paths
            playbook=str(folder / f"collections/ansible_collections/gpuplay/stack/playbooks/{name}.yml"),
            cmdline=shlex.join(_arguments(connection, folder, hosts, users)),
            envvars=_variables(folder, connection, users),
            passwords=_answers(connection),
            fact_cache_type="memory",
            suppress_env_files=True,
            quiet=True,
        )
        config.prepare()
        config.command[:1] = [sys.executable, str(Path(__file__).with_name("ansible_playbook.py"))]
        if "ANSIBLE_HOST_KEY_CHECKING" not in os.environ:
            config.env.pop("ANSIBLE_HOST_KEY_CHECKING", None)  # ansible-runner turns it off

        def forget_environment(status: dict[str, Any], runner_config: Any) -> None:
            Path(config.artifact_dir, "command").unlink(missing_ok=True)

        with _interruptible(stopping.set):
            Runner(config, cancel_callback=should_kill, event_handler=handle, status_handler=forget_environment).run()
        check_refusal(folder)
    if stopping.is_set():
        raise KeyboardInterrupt
