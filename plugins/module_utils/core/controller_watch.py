"""Ends a step, with all that it started, once no controller is listening. SSH alone would leave it running."""

from __future__ import annotations

import contextlib
import os
import select
import shutil
import signal
import sys
import threading
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
_scratch_folders: list[str] = []


def _descendants(pid: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parent = int(status.read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(status.parent.name))
    found = list(children.get(pid, ()))
    for each in found:
        found += children.get(each, ())
    return found


def _stop_descendants() -> set[int]:
    """Or one could start another between the listing and its end."""
    stopped: set[int] = set()
    while running := set(_descendants(os.getpid())) - stopped:
        for pid in running:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGSTOP)
        stopped |= running
    return stopped


def _end(*_: object) -> None:
    _stop_descendants()
    # Before they are killed, or the step would wake and take their end for a failure.
    for folder in _scratch_folders:
        shutil.rmtree(folder, ignore_errors=True)
    for pid in _stop_descendants():
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGKILL)
    os._exit(1)


def _watch() -> None:
    output = select.poll()
    output.register(sys.stdout.fileno(), 0)  # for no event, so that it reports only a broken pipe
    output.poll()
    _end()


def _adopt_orphans() -> None:
    """A signal to the whole group ends the programs in between, and their children would be out of sight."""
    with contextlib.suppress(ImportError):  # a Python that was built without libffi
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def delete_if_ended(folder: str) -> None:
    """No `finally` runs when a step is ended."""
    _scratch_folders.append(folder)


def end_with_the_controller() -> None:
    """Only for steps that can be cut anywhere. apt and the vendors' installers have to finish."""
    if sys.platform == "linux":
        _adopt_orphans()
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, _end)
        threading.Thread(target=_watch, daemon=True).start()
