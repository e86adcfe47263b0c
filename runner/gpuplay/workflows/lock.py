"""Writes down every file and its hash for each kind of host."""

from __future__ import annotations

from pathlib import Path

from gpuplay.lock.kinds import others
from gpuplay.lock.lock_file import lock_text, merged, parse_lock
from gpuplay.problems import InputError, ProblemError
from gpuplay.report.files import why_unwritable, write_whole
from gpuplay.report.model import HostResult, Written
from gpuplay.workflows.finding import find_hosts
from gpuplay.workflows.host import ready, results
from gpuplay.workflows.installed import ORIGINS, take_installed_wants
from gpuplay.workflows.pinning import Pinner
from gpuplay.workflows.request import Request
from gpuplay.workflows.supply import read_lock


def require_writable(path: Path) -> None:
    if reason := why_unwritable(path):
        raise InputError(f"Cannot write {path}: {reason}.")


def write_lock(request: Request, path: Path, add: bool) -> tuple[list[HostResult], Written | None]:
    require_writable(path)
    earlier = read_lock(path) if path.is_file() and path.stat().st_size else []
    hosts, installed = find_hosts(request, more=ORIGINS), set[str]()
    for host in ready(hosts):
        try:
            installed |= {host.name} if take_installed_wants(host, bool(earlier)) else set()
        except ProblemError as error:
            host.stop("refused", error.problems)
    new = list(Pinner(request, earlier, installed=installed).pin(hosts).values())
    if not new:
        return results(hosts), None
    keeps_others = add or request.limit or len(new) < len(hosts)
    left = others(earlier, new)
    kinds = merged([*new, *(left if keeps_others else ())])
    text = lock_text(kinds)
    parse_lock(text, "The new lock")  # an index's odd file name must not give a lock that nothing reads
    changed = not earlier or text != lock_text(earlier)
    try:
        if changed:
            write_whole(path, text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return results(hosts), Written(path, kinds, changed, dropped=() if keeps_others else left)
