"""Plans one environment, keeping to what the host already has while that serves."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace

from ansible_collections.gpuplay.stack.plugins.module_utils.contract.environments import Choice as RecordedChoice
from ansible_collections.gpuplay.stack.plugins.module_utils.contract.environments import EnvironmentRecord
from ansible_collections.gpuplay.stack.plugins.module_utils.core.paths import link_path

from gpuplay.facts.model import Facts
from gpuplay.resolve.environments import building, explain, locked, naming, servers, tied
from gpuplay.resolve.environments.alternatives import with_alternatives
from gpuplay.resolve.environments.by_hand import carrying_notes, installed_by_hand, rerun_notes
from gpuplay.resolve.environments.choose import (
    Choice,
    Refusal,
    choose,
    combine,
    in_order,
    judged,
    pins_of,
    toolkit_problem,
    usable,
    within_reach,
)
from gpuplay.resolve.environments.days import at_releases, later, of_the_day, release_day, unless_current
from gpuplay.resolve.environments.packages import (
    OF_CONDAS_PIP,
    asked_here,
    choose_nvcc,
    constraints,
    last_patch,
    nvcc_specs,
    packages,
    shared_libraries,
)
from gpuplay.resolve.environments.relaxing import relaxed
from gpuplay.resolve.environments.rules import label
from gpuplay.resolve.environments.specifiers import split
from gpuplay.resolve.environments.target import SYSTEM_TOOLKITS, Target
from gpuplay.resolve.model import Amendment, EnvironmentPlan, RefusalError, Settled
from gpuplay.text import redact
from gpuplay.versions import cut
from gpuplay.wants.merge import name_of
from gpuplay.wants.model import FRAMEWORKS, EnvironmentWants, HostWants, Want
from gpuplay.wants.project_wants import GUESSED_TORCH


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


def wants_digest(wanted: EnvironmentWants) -> str:
    """Hosts store this: what goes into it may grow only in ways that leave it the same for the same wants."""
    wants = [(want.framework, want.specifier, want.cuda) for want in in_order(wanted.wants)]
    day = filter(None, [wanted.as_of])
    return _digest(wants, wanted.python, wanted.cuda, wanted.cudnn, wanted.python_hint, wanted.cuda_hint, *day)


def record_of(plan: EnvironmentPlan) -> RecordedChoice:
    """What a host keeps of a plan, beside the lock."""
    record: RecordedChoice = {
        "wants_digest": plan.wants_digest,
        "frameworks": [{"name": b.framework, "version": b.version, "cuda": b.cuda} for b in plan.builds],
        "python": plan.python,
        "cuda": plan.cuda,
        "cudnn": plan.cudnn,
        "nvcc": plan.nvcc,
        "extras": list(plan.extras),
    }
    if plan.as_of:
        record["as_of"] = plan.as_of
    if plan.relaxed:
        record["relaxed"] = list(plan.relaxed)
    if plan.wanted.prebuilt:
        record["prebuilt"] = list(plan.wanted.prebuilt)
    return record


def _settled_in(record: EnvironmentRecord) -> Settled:
    frameworks = tuple(each["name"] for each in record["frameworks"] if each["name"] in FRAMEWORKS)
    freed = {each["name"]: each["to"] for each in record.get("relaxed", ())}
    prebuilt, compiles = tuple(record.get("prebuilt", ())), any("has_cuda" in file for file in record.get("wheels", ()))
    return Settled(record.get("as_of"), "", frameworks, freed=freed, prebuilt=prebuilt, compiles=compiles)


def _recorded_choice(record: EnvironmentRecord, wanted: EnvironmentWants, target: Target) -> Choice | None:
    if toolkit_problem(wanted, target):
        return None
    if wanted.pythons and record["python"] not in map(cut, wanted.pythons):
        return None
    had = {(each["name"], each["version"], each["cuda"]) for each in record["frameworks"]}
    same = replace(wanted, python=record["python"])
    builds = [
        next((b for b in usable(want, same, target) if (b.framework, b.version, b.cuda) in had), None)
        for want in in_order(wanted.wants)
    ]
    if not all(builds):
        return None
    pins = replace(pins_of(wanted, target), kept_cuda=record.get("cuda"), kept_cudnn=record.get("cudnn"))
    together = combine(tuple(build for build in builds if build), same, target, pins)
    return together if isinstance(together, Choice) else None


def replacement_notes(plan: EnvironmentPlan, record: EnvironmentRecord, facts: Facts) -> Iterator[str]:
    had = ", ".join(f"{each['name']} {each['version']}" for each in record["frameworks"])
    this = "If any of its packages differs, this" if record_of(plan).items() <= record.items() else "This"
    yield f"{this} replaces the environment {plan.name} ({had}) once the new one has passed; --env NAME keeps both."
    if day := record.get("rolled_back"):
        yield f"A rollback put the present build in use on {day}. It does not meet these wants, so this moves off it."
    yield from carrying_notes(plan.name, record, facts)
    if dropped := [extra for extra in record["extras"] if extra not in plan.extras]:
        yield f"These were asked for last time, and are not now: {', '.join(dropped)}."


def name_on_host(wanted: EnvironmentWants, facts: Facts, wants: HostWants) -> str:
    known = wants.recalled_for(wanted.name).on_host
    return known or naming.name_on_host(wanted, wants, facts.records, wants_digest(wanted))


def _refusal(refused: Refusal, wanted: EnvironmentWants, target: Target, wants: HostWants) -> RefusalError:
    problems = with_alternatives(refused.problems, wanted, target, may_hide_cards=not wants.only_gpus)
    tried = (each for want in wanted.wants for each in judged(want, wanted, target))
    return RefusalError(problems, tuple(each for each in tried if each.problems))


def _with_frameworks(wanted: EnvironmentWants, frameworks: tuple[str, ...]) -> EnvironmentWants:
    named = {want.framework: want for want in wanted.wants}
    if not frameworks or named.keys() == set(frameworks):
        return wanted
    notes = tuple(note for note in wanted.notes if note != GUESSED_TORCH)
    return replace(wanted, wants=tuple(named.get(name, Want(name)) for name in frameworks), guessed=False, notes=notes)


def _moved(aimed: Choice, wanted: EnvironmentWants, target: Target, settled: Settled) -> Choice | Refusal:
    """From the resolver's own choice to the Python and the releases that the lock asks for."""
    own = {build.framework: build.version for build in aimed.builds}
    if settled.python in (None, aimed.python) and settled.releases.items() <= own.items():
        return aimed
    wanted = replace(wanted, python=settled.python)
    if settled.releases:
        return at_releases(wanted, target, dict(settled.releases))
    nearest = at_releases(wanted, target, own)
    if isinstance(nearest, Choice) or isinstance(nearest := choose(wanted, target), Refusal) or not settled.day:
        return nearest
    return of_the_day(nearest, wanted, target, settled.day)


def plan_environment(
    given: EnvironmentWants, target: Target, facts: Facts, wants: HostWants, settled: Settled | None = None
) -> EnvironmentPlan:
    name, digest, extras = name_on_host(given, facts, wants), wants_digest(given), naming.extras_of(given)
    record = facts.records.get(f"environments/{name}", {})
    project, usual_name = naming.owner(record, given, wants)
    condas, wheels = record.get("conda", ()), record.get("wheels", ())  # a lock that poses as the record has neither
    if "extras" in record:
        record = {**record, "extras": sorted(locked.as_now(record["extras"], extras, wheels))}
    recalled = wants.recalled_for(given.name)
    if recalled.is_as_before:
        record = {**record, "wants_digest": digest}
    if recalled.has_lost_a_framework:
        staying = {want.framework for want in given.wants}
        record = {**record, "frameworks": [each for each in record["frameworks"] if each["name"] in staying]}
    is_rerun = not wants.upgrade and record.get("wants_digest") == digest
    is_same = is_rerun and record["extras"] == list(extras)
    offline = Settled(given.as_of or unless_current(given.last_commit), "its last change of code")
    # A framework that only a package brought may have to go with it.
    has_brought = len(record.get("frameworks", ())) > len(given.wants) and not {*record["extras"]} <= {*extras}
    is_amended = is_rerun and recalled.adds_only and not (has_brought or recalled.has_lost_a_framework)
    settled = settled or (_settled_in(record) if is_same or is_amended else offline)
    asked = _with_frameworks(given, settled.frameworks)
    asked, freed = relaxed(asked, target, settled.freed) if given.relax else (asked, {})
    wanted = servers.within_sources(within_reach(asked, target), target.sources)
    if isinstance(newest := choose(wanted, target), Refusal):
        raise _refusal(newest, wanted, target, wants)
    untied = wanted.untied or is_same
    recorded = _recorded_choice(record, replace(wanted, untied=untied), target) if is_rerun else None
    if (
        recorded
        and settled.day
        and not (is_same or is_amended)
        and max(map(release_day, recorded.builds)) > later(settled.day, 365)
    ):
        recorded = None  # the files now tell of a much older project
    aimed = recorded or (of_the_day(newest, wanted, target, settled.day) if settled.day else newest)
    if isinstance(aimed, Refusal):
        raise RefusalError(aimed.problems, ())
    if isinstance(choice := _moved(aimed, wanted, target, settled), Refusal):
        raise RefusalError(choice.problems, ())
    recorded = recorded if choice == recorded else None
    wanted = replace(wanted, prebuilt=settled.prebuilt, compiles=wanted.compiles or settled.compiles)
    rejected = explain.rejections(choice, wanted, target) if choice.builds == newest.builds else ()
    if recorded and choice.builds != newest.builds:
        kept, offered = (", ".join(map(label, each.builds)) for each in (choice, newest))
        way_on = "locks it anew" if settled.day or extras else f"gives {offered}"
        reasons: tuple[str, ...] = (f"{kept}: installed already, and kept. --upgrade {way_on}.",)
    else:
        usual = explain.reasons(choice, wanted, target, rejected) if choice.builds == newest.builds else ()
        reasons = (*usual, *explain.settled_reasons(choice, aimed, newest, settled))
    brought = [each.framework for each in wanted.wants if each.framework not in {w.framework for w in given.wants}]
    reasons += (*(f"The packages depend on {each}, so it gets its own build." for each in brought), *settled.reasons)
    versions = {**settled.freed, **{build.framework: build.version for build in choice.builds}}
    for companion, pin in (split(line) for build in choice.builds for line in build.companions):
        versions[companion] = versions.get(companion) or re.sub(r"^=+|[+ ].*|\.\*", "", pin)
    lines = asked_here(choice, wanted)
    nvcc, nvcc_note = choose_nvcc(choice, wanted, target, record.get("nvcc") if recorded else None)
    conda_specs, requirements = packages(choice, wanted)
    for_nvcc = nvcc_specs(nvcc) if nvcc else ()
    tools = (*building.local_tools(wanted), *building.for_cpp_extension(wanted, choice.builds, bool(nvcc)))
    gxx = () if nvcc or target.toolkit in SYSTEM_TOOLKITS else building.conda_compiler(wanted, target.platform)
    is_bare = target.toolkit == "auto" and not (nvcc or gxx or facts.gcc)
    conda_specs += tuple(building.for_torch_compile(choice.builds, target.platform) if is_bare else ())
    # conda holds all of an environment's CUDA packages to one version.
    nvcc_apart = choice.libraries.provider == "conda" and nvcc != choice.libraries.cuda
    name_note = naming.naming_note(name, given, wants, facts.records)
    plan = EnvironmentPlan(
        name=name,
        lock_name=wanted.name,
        project=project,
        usual_name=usual_name,
        path=str(link_path(facts.prefix_path, name)),
        python=choice.python,
        last_patch=last_patch(choice, wanted),
        builds=choice.builds,
        cuda=choice.libraries.cuda,
        cudnn=choice.libraries.cudnn,
        nvcc=nvcc,
        conda_specs=(*conda_specs, *gxx, *(() if nvcc_apart else for_nvcc)),
        nvcc_specs=for_nvcc if nvcc_apart else (),
        conda_extras=wanted.conda_packages,
        requirements=(*requirements, *tools, *(("setuptools",) if settled.day else ())),
        constraints=constraints(choice, wanted),
        pip=wanted.pip,
        extras=extras,
        libraries=choice.libraries.provider,
        dated=max(map(release_day, choice.builds)),
        indexes=wanted.indexes,
        find_links=wanted.find_links,
        channels=wanted.channels,
        wants_digest=digest,
        kept=False,
        reasons=(*reasons, *[f"Read {', '.join(wanted.files)}."] * bool(wanted.files)),
        notes=(
            *wanted.notes,
            *explain.choice_notes(choice, asked, wanted, target),
            *tied.notes(lines, choice.builds[0]),
            *explain.day_notes(
                settled, given, is_open=not (settled.is_final or (recorded and (is_same or is_amended)))
            ),
            *building.notes(wanted),
            *filter(None, [nvcc_note, name_note]),
        ),
        rejected=rejected,
        as_of=settled.day,
        relaxed=tuple(
            {"name": name, "from": pin, "to": versions.get(name)}
            for name, pin in freed.items()
            if versions.get(name) != pin
        ),
        listed=tuple(tied.fitted(line, choice.builds[0]) for line in lines),
        shares_libraries=bool(shared_libraries(choice, wanted)),
        asked=given,
        wanted=wanted,
        target=target,
    )
    if "digest" not in record:
        return plan
    needed = {split(line)[0] for line in (*building.local_tools(wanted), *gxx)}
    has_tools = needed <= {*record.get("projects", needed)} and not recalled.has_lost_a_framework
    if recorded and has_tools and record_of(plan).items() <= record.items() and locked.all_meet(wheels, wanted.pip):
        notes = rerun_notes(name, record, facts) if "checks" in record else ()  # a lock may pose as the record
        notes = carrying_notes(name, record, facts, recalled.dropped) if recalled.dropped else notes
        return replace(plan, kept=True, notes=(*plan.notes, *notes))
    if is_rerun:
        had = {file["package"]: file.get("version") for file in condas if file["package"] in OF_CONDAS_PIP}
        had |= {**{file["project"]: file.get("version") for file in wheels}, **installed_by_hand(name, record, facts)}
        plan = replace(plan, preferred=tuple((project, version) for project, version in had.items() if version))
    stack = {key: value for key, value in record_of(plan).items() if key not in ("extras", "prebuilt")}
    if is_amended and recorded and "conda" in record and stack.items() <= record.items():
        addresses = tuple(line for line in given.packages if "://" in line and redact(line) not in record["extras"])
        unasked = tuple(sorted({*map(name_of, record["extras"])} - {*map(name_of, extras)}))
        amends = Amendment(_settled_in(record), record["conda"], record["wheels"], addresses, unasked)
        plan = replace(plan, amends=amends)
        return replace(plan, notes=(*plan.notes, *carrying_notes(name, record, facts, recalled.dropped)))
    return replace(plan, notes=(*plan.notes, *replacement_notes(plan, record, facts)))
