"""Unpacks files into micromamba's and uv's caches while others download, so that installing is only linking."""

from __future__ import annotations

import contextlib
import re
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable

from ..contract.files import LockedFile
from ..core.folders import delete_tree
from ..core.paths import cached, tool_environment, uv_program
from ..core.step import WINDOWS, attempt
from .installing import explicit_list
from .vouching import TRIAL_SITE, prove_trial, trial_folder

# Below this, starting uv once more costs more than it saves.
LEAST_WHEEL_BYTES = 10_000_000


def _unpack_wheel(prefix: Path, file: LockedFile) -> None:
    variables = tool_environment(prefix)
    tagged = re.search(r"-cp3(\d+)-", file["name"])
    command = [str(uv_program(prefix)), "pip", "install", "--no-config", "--no-deps", "--offline"]
    command += ["--python", sys.executable, *(["--python-version", f"3.{tagged[1]}"] if tagged else [])]
    delete_tree(trial := trial_folder(prefix, file))
    status, _ = attempt([*command, "--target", trial / TRIAL_SITE, cached(prefix, file)], variables)
    (delete_tree if status or WINDOWS else prove_trial)(trial)


def _unpack_conda(prefix: Path, micromamba: str, files: list[LockedFile]) -> None:
    variables = tool_environment(prefix)
    with explicit_list(prefix, files) as listing:
        command = [micromamba, "create", "--yes", "--quiet", "--download-only", "--file", str(listing)]
        attempt([*command, "--prefix", listing.with_name("unused")], variables)


@contextlib.contextmanager
def unpacking(prefix: Path, conda: str | None) -> Iterator[Callable[[LockedFile], None]]:
    """Gives what to call with each file that has arrived. A failure is left for the install to meet and explain."""
    waiting: list[LockedFile] = []
    taking = threading.Lock()

    def unpack_waiting() -> None:
        with taking:
            batch = waiting[:]
            del waiting[: len(batch)]
            if batch and conda:
                _unpack_conda(prefix, conda, batch)

    def arrived(file: LockedFile) -> None:
        if "subdir" not in file:
            if file["name"].endswith(".whl") and (file.get("size") or 0) >= LEAST_WHEEL_BYTES:
                pool.submit(_unpack_wheel, prefix, file)
        elif conda and Path(conda).stem == "micromamba":  # conda itself lays its cache out otherwise
            waiting.append(file)
            pool.submit(unpack_waiting)

    with ThreadPoolExecutor(2) as pool:
        try:
            yield arrived
        except BaseException:
            pool.shutdown(cancel_futures=True)
            raise
