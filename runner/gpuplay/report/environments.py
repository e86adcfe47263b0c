"""What `list` and `rollback` say of environments, as text and as JSON."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ansible_collections.gpuplay.stack.plugins.module_utils.contract.builds import ListedBuild
from ansible_collections.gpuplay.stack.plugins.module_utils.contract.environments import EnvironmentRecord

from gpuplay.report.model import HostResult
from gpuplay.report.text import about, grouped, item, plain, problem_lines, style, table
from gpuplay.wants.merge import name_of

_HEADER = ("Environment", "Frameworks", "Verdict", "Size", "Last used", "Project")
_LAST_SECOND = 1e10
_MOST_NAMED = 6  # packages in a line


@dataclass(frozen=True)
class Listed:
    name: str
    path: str
    record: EnvironmentRecord
    builds: Sequence[ListedBuild]  # the one in use, and then the earlier ones
    outdated: Sequence[tuple[str, ...]]  # for each, what has changed since its verdict


Shelf = dict[str, list[Listed]]  # by host


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(min(max(0, seconds), _LAST_SECOND)))


def _day(seconds: float | None) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(min(max(0, seconds), _LAST_SECOND))) if seconds else "-"


def size_text(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def _frameworks(build: ListedBuild) -> str:
    named = (
        f"{each['name']} {each['version']}" + (f" (CUDA {each['cuda']})" if each["cuda"] else "")
        for each in build["frameworks"]
    )
    return ", ".join(named) or "-"


def _verdict(build: ListedBuild, outdated: tuple[str, ...]) -> str:
    if not (verdict := build["verdict"]):
        return "unknown" if build["size"] else "gone"
    where = f" on {verdict['other_host']}" if verdict["other_host"] else ""
    return f"{verdict['verdict']} {_day(verdict['time'])}{where}{', outdated' if outdated else ''}"


def _rows(listed: Listed) -> Iterator[tuple[str, ...]]:
    for number, (build, outdated) in enumerate(zip(listed.builds, listed.outdated, strict=True)):
        name, project = ("  earlier", "") if number else (listed.name, listed.record.get("project") or "-")
        used = _day(build["last_used"])
        yield name, _frameworks(build), _verdict(build, outdated), size_text(build["size"]), used, project


def _warnings(listed: Listed) -> Iterator[str]:
    fix = f"Run `gpuplay verify --env {listed.name}`."
    if not listed.builds[0]["size"]:
        yield item("!", f"The build of {listed.name} is gone. `gpuplay up --env {listed.name}` makes it again.", "red")
    elif not listed.builds[0]["verdict"]:
        yield item("note", f"No verdict was kept for {listed.name}. {fix}")
    elif outdated := listed.outdated[0]:
        yield item("note", f"The verdict of {listed.name} is outdated: {'; '.join(outdated)}. {fix}", "yellow")


def _differences(shelf: Shelf) -> Iterator[str]:
    for name in sorted({each.name for listed in shelf.values() for each in listed}):
        kinds: defaultdict[str, list[str]] = defaultdict(list)
        for host, listed in shelf.items():
            found = next((each for each in listed if each.name == name), None)
            kinds[_kind(found) if found else "absent"].append(host)
        if len(kinds) > 1:
            yield f"  {plain(name)}"
            yield from table(("Build", "Hosts"), ((kind, ", ".join(hosts)) for kind, hosts in kinds.items()), "    ")


def _kind(listed: Listed) -> str:
    build = listed.builds[0]
    verdict = build["verdict"]["verdict"] if build["verdict"] else "unknown"
    return f"{_frameworks(build)}, lock {build['digest']}, {verdict}{', outdated' if listed.outdated[0] else ''}"


def list_text(hosts: Sequence[HostResult], shelf: Shelf) -> str:
    def lines(host: HostResult) -> Iterator[str]:
        listed = shelf.get(host.name, [])
        yield about(host) if host.status == "ok" else host.status
        if listed:
            yield from table(_HEADER, (row for each in listed for row in _rows(each)), "  ")
        elif host.status == "ok" and host.facts:
            yield f"  There is no environment under {plain(host.facts.prefix)}. `gpuplay up` makes one."
        yield from (line for each in listed for line in _warnings(each))
        yield from problem_lines(host.problems)

    differences = list(_differences(shelf))
    summary = [style("Where hosts differ", bold=True), *differences] if differences else []
    return "\n".join([*grouped(hosts, lines), *summary]).rstrip("\n")


def _described(listed: Listed, number: int) -> str:
    build = listed.builds[number]
    return f"{_frameworks(build)}, lock {build['digest']} (verdict: {_verdict(build, listed.outdated[number])})"


def _package_changes(listed: Listed) -> Iterator[str]:
    """Those that were asked for come first, since a long list is cut."""
    now, then = (build["versions"] for build in listed.builds[:2])
    if not (now and then):
        return
    asked = {"python", *map(name_of, listed.record["extras"]), *(f["name"] for f in listed.builds[0]["frameworks"])}
    names = sorted({*now, *then}, key=lambda name: (name.removesuffix(" (conda)") not in asked, name))
    lists = {
        "Moves": [f"{n} from {now[n]} to {then[n]}" for n in names if n in now and then.get(n, now[n]) != now[n]],
        "Adds": [f"{name} {then[name]}".strip() for name in names if name not in now],
        "Removes": [name for name in names if name not in then],
    }
    for verb, items in lists.items():
        more = f", and {len(items) - _MOST_NAMED} more" if items[_MOST_NAMED:] else ""
        yield from [f"{verb} {', '.join(items[:_MOST_NAMED])}{more}."] * bool(items)


def rollback_text(hosts: Sequence[HostResult], due: Mapping[str, Listed]) -> str:
    def lines(host: HostResult) -> Iterator[str]:
        listed = due.get(host.name)
        yield plain(listed.name) if listed else host.status
        if listed:
            yield from (item("now", _described(listed, 0)), item("then", _described(listed, 1), "yellow"))
            yield from (item("", change) for change in _package_changes(listed))
        yield from problem_lines(host.problems)

    return "\n".join(grouped(hosts, lines)).rstrip("\n")


def rolled_back_text(hosts: Sequence[HostResult], shelf: Shelf) -> str:
    def lines(host: HostResult) -> Iterator[str]:
        for listed in shelf.get(host.name, ()):
            yield plain(f"{listed.name} is now {_described(listed, 0)}")
            yield from (*_warnings(listed), item("note", "Another rollback undoes this one."))
        yield from [host.status] * (host.name not in shelf)
        yield from (*(item("note", remark) for remark in host.remarks), *problem_lines(host.problems))

    return "\n".join(grouped(hosts, lines)).rstrip("\n")


def _build_json(build: ListedBuild, outdated: tuple[str, ...]) -> dict[str, object]:
    verdict = build["verdict"]
    return {
        "build": build["digest"],
        "path": build["path"],
        "frameworks": build["frameworks"],
        "verdict": verdict and verdict["verdict"],
        "verified_at": verdict and moment(verdict["time"]),
        "verified_on": verdict and verdict["other_host"],
        "outdated": outdated,
        "size_bytes": build["size"],
        "last_used": moment(build["last_used"]) if build["last_used"] else None,
    }


def _json(listed: Listed) -> dict[str, object]:
    now, *earlier = map(_build_json, listed.builds, listed.outdated)
    return {
        "name": listed.name,
        **now,
        "path": listed.path,
        **{key: listed.record.get(key) for key in ("project", "as_of", "python", "cuda", "cudnn", "nvcc")},
        "relaxed": listed.record.get("relaxed", []),
        "packages": listed.record["extras"],
        "earlier_builds": earlier,
    }


def shelf_json(shelf: Shelf) -> dict[str, dict[str, object]]:
    """What each host's entry in the document gains."""
    return {host: {"environments": list(map(_json, listed))} for host, listed in shelf.items()}
