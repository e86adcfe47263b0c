"""Says why a choice was made, and what it cost."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from gpuplay.matrix.builds import Build, builds
from gpuplay.matrix.cuda import cudas
from gpuplay.matrix.gpus import architectures
from gpuplay.problems import Problem
from gpuplay.resolve.environments.choose import (
    Choice,
    choose,
    combine,
    followed_cuda,
    in_order,
    judged,
    pins_of,
    usable,
)
from gpuplay.resolve.environments.days import release_day
from gpuplay.resolve.environments.rules import label, needs_driver_jit
from gpuplay.resolve.environments.specifiers import admits
from gpuplay.resolve.environments.target import Target, names
from gpuplay.resolve.model import Rejection, Settled
from gpuplay.versions import cut, major, numbers
from gpuplay.wants.model import EnvironmentWants, Want


def _pairs(choice: Choice, wanted: EnvironmentWants) -> Iterator[tuple[Want, Build]]:
    return zip(in_order(wanted.wants), choice.builds, strict=True)


def rejections(choice: Choice, wanted: EnvironmentWants, target: Target) -> tuple[Rejection, ...]:
    """Every build that would have been preferred, with what ruled it out."""
    found = []
    for want, chosen in _pairs(choice, wanted):
        for each in takewhile(lambda each, chosen=chosen: each.build != chosen, judged(want, wanted, target)):  # type: ignore[misc]
            others = tuple(each.build if build == chosen else build for build in choice.builds)
            together = None if each.problems else combine(others, wanted, target, pins_of(wanted, target))
            if problems := each.problems or ((together,) if isinstance(together, Problem) else ()):
                found.append(Rejection(each.build, problems))
    return tuple(found)


def _reason(
    want: Want, chosen: Build, wanted: EnvironmentWants, target: Target, rejected: tuple[Rejection, ...]
) -> str:
    scope = str(want) if want.specifier else "release"
    if followed_cuda(want, wanted) == chosen.cuda is not None:
        scope += f" for CUDA {chosen.cuda}"
    serves = f"that runs on the {names(target.cards)}" if target.cards else "that has a CPU build"
    if chosen.companions and not target.cards:
        serves += " with torchvision"
    reason = f"{chosen.framework} {chosen.version} is the newest {scope} {serves}."
    if re.fullmatch(r"==[\d.]+", want.specifier):
        reason = f"{label(chosen)} is the build of {want} {serves}." if target.cards else f"{want} was asked for."
    newer = [
        each
        for each in rejected
        if each.build.framework == want.framework and numbers(each.build.version) > numbers(chosen.version)
    ]
    if len(wanted.wants) > 1 and any(problem.code == "package-conflict" for each in newer for problem in each.problems):
        return f"{reason[:-1]} and can share the environment."
    if newer:
        # Of the newest release, the build that came nearest to working.
        held = min(newer, key=lambda each: ([-number for number in numbers(each.build.version)], len(each.problems)))
        next_up = min(newer, key=lambda each: (numbers(each.build.version), len(each.problems)))
        causes = {each.problems[0].code: each.problems[0].message for each in (next_up, held)}
        return f"{reason} Held back: {' '.join(reversed(causes.values()))}"
    elsewhere = (build for build in builds(want.framework) if build.cuda and admits(want.specifier, build.version))
    later = [build for build in elsewhere if numbers(build.version) > numbers(chosen.version)]
    if target.cards and later and all(build.platform != target.platform for build in later):
        way_on = "; WSL 2 runs later ones" if target.windows else ""
        return f"{reason} The tables hold no later GPU build for {target.platform}{way_on}."
    return reason


def reasons(
    choice: Choice, wanted: EnvironmentWants, target: Target, rejected: tuple[Rejection, ...]
) -> tuple[str, ...]:
    return tuple(_reason(want, build, wanted, target, rejected) for want, build in _pairs(choice, wanted))


def _build_notes(want: Want, build: Build, choice: Choice, wanted: EnvironmentWants, target: Target) -> Iterator[str]:
    alone = next(usable(want, wanted, target), build)
    if len(choice.builds) > 1 and choice == choose(wanted, target) and numbers(alone.version) > numbers(build.version):
        yield (
            f"Sharing one environment holds {build.framework} at {build.version}; --separate gives it {alone.version}."
        )
    if build.framework == "torch" and not build.companions:
        yield f"{label(build)} has no matching torchvision."
    if build.cuda is None:
        return
    followed = followed_cuda(want, wanted)
    # JAX has one build for each major version, and TensorFlow takes libraries later than its own.
    served = (build.cuda, cut(build.cuda, 1), choice.libraries.cuda if build.libraries == "wheels" else None)
    if followed and cut(followed, 1 if build.framework == "jax" else 2) not in served:
        failed = (each for each in judged(want, wanted, target) if each.build.cuda == followed and each.problems)
        cause = next((each.problems[0].message for each in failed), f"{want} has no build for CUDA {followed}.")
        yield f"{cause} It gets its CUDA {build.cuda} build."
    if by_ptx := [card for card in target.cards if needs_driver_jit(build, card)]:
        yield f"{label(build)} reaches the {names(by_ptx)} through PTX: its first run compiles for some minutes."
    if build.archs_basis == "inferred":
        yield f"The GPUs that {label(build)} has code for are inferred; verification reads them from the binaries."
    cudnn = choice.libraries.cudnn
    if build.libraries == "external" and build.cudnn and cudnn and cut(cudnn) != cut(build.cudnn):
        yield f"{label(build)} was built with cuDNN {build.cudnn}; {cudnn} is the nearest that serves."


def _span(versions: Sequence[str]) -> str:
    return " to ".join(dict.fromkeys((min(versions, key=numbers), max(versions, key=numbers))))


def choice_notes(choice: Choice, asked: EnvironmentWants, wanted: EnvironmentWants, target: Target) -> Iterator[str]:
    """`wanted` is what was `asked`, less the ranges that gave way."""
    for want, build in _pairs(choice, wanted):
        yield from _build_notes(want, build, choice, wanted, target)
    allowed = [cut(python) for python in asked.pythons]
    aimed = [asked.python_hint] if asked.python_hint and (asked.python_hint in allowed or not allowed) else allowed
    if aimed and choice.python not in aimed and not asked.python:
        yield f"No build that works here has the project's Python {_span(aimed)}, so it gets {choice.python}."
        yield "The project's other pins may have no wheels for that Python. If one fails to install, loosen it."
    if asked.cudas and not wanted.cudas and target.cards:
        yield f"No build that works here has the project's CUDA {_span(asked.cudas)}, so it gets another."


def settled_reasons(choice: Choice, aimed: Choice, newest: Choice, settled: Settled) -> Iterator[str]:
    """`aimed` is the resolver's own choice for the day, from which the packages may have moved it."""
    what = " and ".join(map(label, choice.builds))
    if choice.builds != aimed.builds:
        yield f"{what}: the packages solve with that. Without them it would be {', '.join(map(label, aimed.builds))}."
    elif settled.day and any(release_day(build) > settled.day for build in choice.builds):
        late = [build for build in choice.builds if release_day(build) > settled.day]
        if all(build.version == builds(build.framework)[-1].version for build in late):
            what = " and ".join(map(label, late))
            yield f"{what}: gpuplay has no release from the project's day, so its code may need porting."
        elif len(choice.builds) > 1:
            yield f"{what}: the nearest to the project's day that run here and can share an environment."
        else:
            yield f"{what}: the oldest that runs here, since the GPU's needs come before the project's day."
    elif choice.builds != newest.builds:
        yield f"{what}: the newest of the project's day that runs here."
    if choice.python != aimed.python:
        yield f"Python is {choice.python}: the packages solve, or have wheels, with that rather than {aimed.python}."


def day_notes(settled: Settled, wanted: EnvironmentWants, is_open: bool) -> Iterator[str]:
    if settled.day and wanted.as_of:
        yield f"Loose pins get the packages of {settled.day}, as --as-of says."
    elif settled.day:
        by = f", by {settled.evidence}" if settled.evidence else ""
        yield f"Loose pins get the packages of {settled.day}, the project's day{by}. --as-of sets another."
    is_undated = wanted.project and not wanted.as_of
    if is_open and (wanted.packages or wanted.conda_packages):
        day = "the project's day, " if is_undated else ""
        yield f"Only the lock can settle {day}the packages, and whether they need another release or Python."
    elif is_open and is_undated:
        yield "Only the lock can settle the project's day, and whether that needs another release or Python."


def host_notes(target: Target) -> Iterator[str]:
    newest = cudas()[-1]
    if target.cards and target.driver and major(target.driver) > major(newest.driver_branch) + 4:
        yield f"Driver {target.driver} is newer than the tables. It is taken to run all up to CUDA {newest.version}."
    if unknown := [card for card in target.cards if card.cc not in {known.cc for known in architectures()}]:
        yield f"The {names(unknown)} is not in the tables. The plan rests on CUDA's compatibility rules alone."
