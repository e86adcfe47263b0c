"""Solves the frameworks, the Python and the packages as one, and locks what it settles on.

An open solve, in which the packages come first and a framework may be any release that runs, tells the release. So it
takes a few solves for each Python that is tried, however many releases there are.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from ansible_collections.gpuplay.stack.plugins.module_utils.contract.files import LockedFile

from gpuplay.lock import amending, conda, wheels
from gpuplay.lock.addresses import Addresses
from gpuplay.lock.conflicts import held_by_framework
from gpuplay.lock.day import YEAR, Day, day_of, span_of, specifiers_of
from gpuplay.lock.environment import lock_environment, python_request, resolve_wheels
from gpuplay.lock.indexes import SourceError
from gpuplay.lock.model import Lock, Platform
from gpuplay.lock.releases import Calendar, Release
from gpuplay.matrix.builds import builds
from gpuplay.problems import ProblemError
from gpuplay.resolve.environments.choose import usable
from gpuplay.resolve.environments.days import later, release_day
from gpuplay.resolve.environments.relaxing import pinned
from gpuplay.resolve.environments.rules import pythons_for
from gpuplay.resolve.environments.specifiers import admits, split
from gpuplay.resolve.environments.tied import is_tied
from gpuplay.resolve.model import Amendment, EnvironmentPlan, Settled
from gpuplay.versions import cut, numbers
from gpuplay.wants.model import FRAMEWORKS, Want
from gpuplay.wants.project import COMPANIONS
from gpuplay.wants.values import SPELLINGS

# The plan for what has been settled so far, and where its files are. It raises ProblemError if there is none.
Replan = Callable[[Settled], tuple[EnvironmentPlan, Addresses]]
_ON_PYPI = {"torch": "torch", "tensorflow": "tensorflow", "paddle": "paddlepaddle", "jax": "jax"}
_TODAY = "9000-01-01"
_MOST_PYTHONS = 5


def _versions(files: Sequence[LockedFile]) -> dict[str, str]:
    return {file["project"]: file["version"] or "" for file in files}


class _Search:
    def __init__(self, plan: EnvironmentPlan, platform: Platform, addresses: Addresses, replan: Replan) -> None:
        self._platform, self._addresses, self._replan = platform, addresses, replan
        request = python_request(plan, platform, addresses)[0]
        mirrors = plan.indexes[:1] if plan.pip.off_pypi else request.indexes
        self._calendar = Calendar(
            mirrors,
            request.more_indexes,
            request.trusted_hosts,
            lambda names: conda.first_days(names, platform, addresses.channels),
        )
        self._request = request
        self._days: dict[object, Day] = {}

    def _own(self, plan: EnvironmentPlan) -> dict[str, str]:
        """The user's own packages, each with all that limits it."""
        request = python_request(plan, self._platform, self._addresses)[0] if plan.conda_extras else None
        lines = (*plan.listed, *(group[0] for group in (request.either if request else ())))
        limits = specifiers_of((*lines, *plan.constraints))
        own = {name: limits[name] for name in specifiers_of(lines) if name in limits and name not in COMPANIONS}
        self._calendar.read(own)
        return own

    def _day_of(self, plan: EnvironmentPlan) -> Day:
        key = (plan.as_of, plan.python, plan.builds)
        tags = wheels.ranks_of(replace(self._request, python=plan.python))
        return self._days.setdefault(key, Day(plan.as_of or _TODAY, self._calendar, plan.python, tags, plan.builds))

    def dated(self, plan: EnvironmentPlan) -> Settled:
        """Only a project has a day, and what --with adds to it says nothing of that."""
        asked = plan.asked
        if asked.as_of or not asked.project:
            return Settled(day=asked.as_of)
        lines = specifiers_of((*asked.packages, *(group[0] for group in self._request.either)))
        lines = {name: specifier for name, specifier in lines.items() if name not in asked.added}
        self._calendar.read(lines)
        days = {name: [(str(each.version), each.day) for each in self._calendar.releases(name)] for name in lines}
        for want in asked.wants:
            lines[want.framework] = want.specifier
            released = {build.version: release_day(build) for build in reversed(builds(want.framework))}
            days[want.framework] = [pair for pair in released.items() if pair[1] < _TODAY]
        spans = [span for name in lines if (span := span_of(name, lines[name], days[name]))]
        day, evidence = day_of(spans, asked.last_commit)
        return Settled(day=day, evidence=evidence)

    def _lacks_wheels(self, name: str, specifier: str, day: Day, as_of: str | None) -> bool:
        """Whether its releases of the last year before the day have wheels, and none of them for this Python."""
        releases = self._calendar.releases(name, specifier)
        last = max((each.day for each in releases if each.day <= (as_of or _TODAY)), default="")
        recent = [each for each in releases if not last or later(last, -YEAR) <= each.day <= later(last, YEAR)]
        return any(each.tags for each in recent) and not any(map(day.has_wheel, recent))

    def _by_python(self, settled: Settled) -> list[EnvironmentPlan]:
        """Those with wheels for most of the packages first, and among them the nearest to the resolver's own."""
        first = self._replan(settled)[0]
        wanted, own = first.wanted, self._own(first)
        running = usable(wanted.wants[0], wanted, first.target)
        others = () if wanted.python else {python for build in running for python in pythons_for(build, wanted)}

        def rank(python: str) -> tuple[int, int, int]:
            day = self._day_of(replace(first, python=python))
            lacking = sum(self._lacks_wheels(name, specifier, day, first.as_of) for name, specifier in own.items())
            distance = numbers(python)[1] - numbers(first.python)[1]
            is_the_projects = python == first.python == wanted.python_hint and not first.relaxed
            return 0 if is_the_projects else lacking, abs(distance), distance

        plans = []
        for python in sorted({first.python, *others}, key=rank)[:_MOST_PYTHONS]:
            with suppress(ProblemError):
                plans.append(first if python == first.python else self._replan(replace(settled, python=python))[0])
        return plans or [first]

    def _expected(self, plan: EnvironmentPlan) -> dict[str, Release]:
        day = self._day_of(plan)
        return {name: found for name, limit in self._own(plan).items() if (found := day.newest(name, limit))}

    def _limits(self, plan: EnvironmentPlan) -> wheels.Limits:
        """A package that has a wheel is never followed back to its source packages, whose code would run."""
        day, options = self._day_of(plan), plan.pip
        meant = {*options.no_binary, *dict(options.hashes)}
        binary = tuple(name for name, each in self._expected(plan).items() if day.has_wheel(each) and name not in meant)
        return wheels.Limits(binary, day if plan.as_of else None)

    def _behind(self, plan: EnvironmentPlan, got: dict[str, str], days: int) -> Iterator[tuple[str, Release]]:
        """The user's packages that are so much older than they could be. With no dates, any other series counts."""
        for name, best in self._expected(plan).items():
            for had in self._calendar.releases(name, f"=={got[name]}") if got.get(name) else ():
                is_old = (
                    had.day < later(best.day, -days) if best.day else had.version.release[:2] < best.version.release[:2]
                )
                if is_old and had.version < best.version:
                    yield name, best

    def _open_solve(self, plan: EnvironmentPlan, is_capped: bool) -> dict[str, str]:
        wanted, ranges = replace(plan.wanted, python=plan.python), []
        for want in wanted.wants:
            planned = next(build.version for build in plan.builds if build.framework == want.framework)
            running = {build.version for build in usable(want, wanted, plan.target)} | {planned}
            running = {each for each in running if not is_capped or numbers(each) <= numbers(planned)}
            low, high = min(running, key=numbers), max(running, key=numbers)
            gaps = {b.version for b in builds(want.framework) if numbers(low) < numbers(b.version) < numbers(high)}
            holes = "".join(f",!={version}" for version in sorted(gaps - running))
            ranges.append(f"{_ON_PYPI[want.framework]}>={low},<={high}{holes}")
        # What stands in for a framework that nobody named must not hide the one that the packages bring.
        frameworks = () if wanted.guessed else tuple(split(line)[0] for line in ranges)
        limits = (*ranges, *(line for line in wanted.constraints if split(line)[0] not in COMPANIONS))
        # As they were typed: which build of one that is tied to CUDA fits is not known yet.
        names = {split(line)[0] for line in plan.listed} - set(COMPANIONS)
        listed = tuple(line for line in wanted.packages if split(line)[0] in names)
        opened = replace(
            plan, builds=(), requirements=(*listed, *frameworks, "numpy"), constraints=limits, dated=_TODAY
        )
        return _versions(resolve_wheels(opened, self._platform, self._addresses, self._limits(plan)))

    def _candidates(self, settled: Settled) -> Iterator[tuple[EnvironmentPlan, dict[str, str]]]:
        """Each with its open solve. One with an ancient release waits until the others have had their try."""
        ancient = []
        for plan in self._by_python(settled):
            wanted = replace(plan.wanted, python=plan.python)
            newest = {b.version for want in wanted.wants for b in list(usable(want, wanted, plan.target))[:1]}
            for is_capped in (True,) if newest <= {build.version for build in plan.builds} else (True, False):
                try:
                    got = self._open_solve(plan, is_capped)
                except wheels.ConflictError:
                    continue
                shared = {split(line)[0] for build in plan.builds for line in (*build.requires, *build.needs)}
                if old := {name for name, _ in self._behind(plan, got, 2 * YEAR)} - shared:
                    ancient.append((len(old), plan, got))
                else:
                    yield plan, got
            if len(ancient) > 2:
                break
        yield from ((plan, got) for _, plan, got in sorted(ancient, key=lambda each: each[0]))

    def _lock_as(self, plan: EnvironmentPlan, addresses: Addresses, opened: Mapping[str, str]) -> Lock:
        """With the user's packages no older than in the open solve, which may also know a later torchvision."""
        limits = self._limits(plan)
        free = (name for name in self._own(plan) if name in opened and not is_tied(name))
        floors = (f"{name}>={opened[name].partition('+')[0]}" for name in free if opened[name])
        plan = replace(plan, constraints=(*plan.constraints, *floors))
        asked = specifiers_of((*plan.wanted.packages, *plan.wanted.constraints, *plan.wanted.conda_packages))
        opened = {name: version for name, version in opened.items() if not asked.get(name)}
        pins = {line: re.fullmatch(r"(torchvision|torchaudio)==([\d.]+)", line) for line in plan.requirements}
        patched = tuple(
            f"{pin[1]}=={opened[pin[1]]}" if pin and cut(opened.get(pin[1], "")) == cut(pin[2]) else line
            for line, pin in pins.items()
        )
        return lock_environment(replace(plan, requirements=patched), self._platform, addresses, limits)

    def _locked(self, settled: Settled, opened: Mapping[str, str] | None = None) -> tuple[Settled, Lock]:
        plan, addresses = self._replan(settled)
        lock = self._lock_as(plan, addresses, opened or {})
        got = _versions(lock.wheels)
        reasons = tuple(
            f"{name} is {got[name]}: no later release, up to {best.version}, solves with the other packages, "
            f"{' and '.join(f'{b.framework} {b.version}' for b in plan.builds)} and Python {plan.python}."
            for name, best in self._behind(plan, got, YEAR // 2)
        )
        moved = {each["name"]: got.get(each["name"]) for each in plan.relaxed}
        return replace(settled, is_final=True, reasons=reasons, freed=moved), lock

    def _with_brought(
        self, settled: Settled, plan: EnvironmentPlan, got: dict[str, str]
    ) -> tuple[Settled, Lock] | None:
        """A framework that only the packages' dependencies name gets its GPU build too, if they solve with one."""
        brought, had = {SPELLINGS[name] for name in got if name in SPELLINGS}, {b.framework for b in plan.builds}
        if settled.frameworks or brought <= had:
            return None
        frameworks = brought if plan.wanted.guessed else brought | had
        try:
            return self.settle(replace(settled, frameworks=tuple(each for each in FRAMEWORKS if each in frameworks)))
        except SourceError:
            raise
        except ProblemError:
            if plan.wanted.guessed and not brought & had:
                raise
        return None

    def _solved(self, settled: Settled) -> tuple[Settled, Lock]:
        tried: dict[object, ProblemError] = {}
        first = self._replan(settled)[0]
        for plan, got in self._candidates(settled) if first.listed or first.conda_extras else ():
            if found := self._with_brought(settled, plan, got):
                return found
            releases = {b.framework: got.get(_ON_PYPI[b.framework], b.version).partition("+")[0] for b in plan.builds}
            if (key := (plan.python, *releases.values())) not in tried:
                try:
                    return self._locked(replace(settled, python=plan.python, releases=releases), got)
                except ProblemError as error:
                    if error.problems[0].code == "source-unavailable" and not isinstance(error, wheels.ConflictError):
                        raise
                    tried[key] = error
        if tried:
            raise next(iter(tried.values()))
        # An index may lack the frameworks under PyPI's names. If not, this names the conflict in the plan's terms.
        plan = self._by_python(settled)[0]
        try:
            return self._locked(replace(settled, python=plan.python))
        except wheels.ConflictError as error:
            raise self._explained(error, plan) from None

    def _explained(self, error: wheels.ConflictError, plan: EnvironmentPlan) -> wheels.ConflictError:
        """By a solve without the frameworks' pins, where those are the cause."""
        asked = {want.framework: want for want in plan.wanted.wants if want.specifier}
        named = [name for name in self._own(plan) if error.names(name) or f" {name} depend" in error.said]
        if not (asked and named and error.problems[0].code == "package-conflict"):
            return error
        free = replace(plan.wanted, wants=tuple(Want(want.framework) for want in plan.wanted.wants))
        with suppress(ProblemError):
            got = self._open_solve(replace(plan, wanted=free), is_capped=False)
            releases = {name: got[_ON_PYPI[name]].partition("+")[0] for name in asked if _ON_PYPI[name] in got}
            if needed := {name: each for name, each in releases.items() if not admits(asked[name].specifier, each)}:
                pins, packages = [str(asked[name]) for name in needed], {n: got[n] for n in named if n in got}
                return wheels.ConflictError(held_by_framework(packages, pins, needed), error.said)
        return error

    def amended(self, amends: Amendment) -> tuple[Settled, Lock] | None:
        """None where the frameworks or conda's packages may have to change."""
        plan, addresses = self._replan(amends.settled)
        if not plan.amends:
            return None
        try:
            lock = amending.amended(plan, self._platform, addresses, self._limits(plan))
        except wheels.ConflictError as error:
            if error.problems[0].code == "source-unavailable":
                raise
            return None
        if lock is None:
            return None
        return replace(amends.settled, is_final=True, reasons=tuple(amending.changes(plan, lock))), lock

    def settle(self, settled: Settled) -> tuple[Settled, Lock]:
        """After a framework has been moved, a pin gives way if it has no wheel left, or a solve fails on it."""
        if not self._replan(settled)[0].relaxed:
            return self._solved(settled)
        plan = self._by_python(settled)[0]
        day, own = self._day_of(plan), self._own(plan)
        freed = [name for name in pinned(plan.wanted) if self._lacks_wheels(name, own.get(name, ""), day, None)]
        settled = replace(settled, python=plan.python)
        while True:
            settled = replace(settled, freed={**settled.freed, **dict.fromkeys(freed)})
            try:
                return self._locked(settled)
            except wheels.ConflictError as error:
                left = pinned(self._replan(settled)[0].wanted)
                blamed = [name for name in left if name not in settled.freed and error.names(name)]
                if not (freed := blamed[-1:]):
                    raise


def settle(plan: EnvironmentPlan, platform: Platform, addresses: Addresses, replan: Replan) -> tuple[Settled, Lock]:
    search = _Search(plan, platform, addresses, replan)
    if plan.amends and (found := search.amended(plan.amends)):
        return found
    amending.require_secrets(plan)
    return search.settle(search.dated(plan))
