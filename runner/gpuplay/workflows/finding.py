"""Finds the hosts, and reads their facts and wants."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from gpuplay.facts.described import describe_os, describe_smi, with_described
from gpuplay.facts.model import Facts
from gpuplay.facts.probe import (
    DEFAULT_PREFIX,
    NO_MORE,
    MoreEvidence,
    probe_this_machine,
    split_sections,
    unpack_windows_output,
)
from gpuplay.problems import InputError, Problem, ProblemError
from gpuplay.text import redact
from gpuplay.wants.layer import Layer
from gpuplay.wants.memory import Said
from gpuplay.wants.merge import host_settings, host_wants, merged
from gpuplay.wants.model import HostWants
from gpuplay.workflows.host import Host, ready
from gpuplay.workflows.request import Request

Found = tuple[Host, Layer]  # with its inventory variables
Recall = Callable[[Said, Facts], HostWants]
BAD_INPUT = "bad-input"


def _described(request: Request) -> Iterator[Host]:
    if request.smi:
        yield Host("described", facts=describe_smi(request.smi, request.os))
    elif request.facts is None:
        yield Host("described", facts=describe_os(request.os or ""))
    else:
        from gpuplay.facts.saved import load_facts

        saved = load_facts(request.facts)
        patterns = (request.limit or "*").split(",")
        if not (names := [name for name in saved if any(fnmatchcase(name, pattern) for pattern in patterns)]):
            raise InputError(f"--limit {request.limit} matches no host of {request.facts}.")
        for name, facts in ((name, saved[name]) for name in names):
            if isinstance(facts, tuple):
                yield Host(name, "unreachable" if facts[0].code == "unreachable" else "failed", facts)
            else:
                yield Host(name, facts=facts)


def from_evidence(name: str, output: str, errors: str, connection: str = "local") -> Host:
    from gpuplay.facts.linux import parse_linux
    from gpuplay.facts.windows import parse_windows

    try:
        sections = split_sections(unpack_windows_output(output), errors)
        settings = {key: text for key, text in sections.items() if key.startswith("settings ")}
        evidence = {key: text for key, text in sections.items() if key not in settings}
        from_wsl = connection == "gpuplay.stack.interop"
        facts = parse_windows(sections, from_wsl) if "windows" in sections else parse_linux(sections)
        return Host(name, facts=facts, settings=settings, evidence=evidence)
    except ProblemError as error:
        return Host(name, "failed", error.problems)
    except ValueError as error:
        return Host(name, "failed", (Problem("facts-unreadable", f"The probe's output makes no sense: {error}"),))


def _with_bad_input(name: str, error: InputError) -> Host:
    return Host(name, "refused", (Problem(BAD_INPUT, redact(str(error)), "Correct it, and run the command again."),))


def _probed(
    request: Request, prefix: str | None, default_prefix: str | None, only: list[str] | None, more: MoreEvidence
) -> Iterator[Found]:
    if not request.is_remote:
        yield from_evidence("localhost", *probe_this_machine(prefix or default_prefix or DEFAULT_PREFIX, more)), {}
        return
    from gpuplay.ansible.probing import probe_inventory

    for name, probed in probe_inventory(request.connection(), prefix, default_prefix, only, more).items():
        if isinstance(probed.variables, InputError):
            yield _with_bad_input(name, probed.variables), {}
        elif isinstance(answer := probed.answer, Problem):
            yield Host(name, probed.status, (answer,)), probed.variables
        else:
            host = from_evidence(name, answer["evidence"], answer["errors"], answer["connection"])
            yield replace(host, has_become_password=answer["has_become_password"]), probed.variables


def take_wants(
    host: Host, files: Sequence[Layer], stronger: list[Layer], described: bool, recall: Recall | None = None
) -> None:
    if host.facts is None:
        return
    host.said = Said(files, merged(stronger[:-1]) if any(stronger[:-1]) else {}, stronger[-1])
    wants = host.wants = recall(host.said, host.facts) if recall else host_wants(files, stronger, host.facts)
    if wants.driver and not wants.gpus and not described:
        raise InputError(
            "--driver describes the driver of a GPU that --gpu names. "
            "To install one, use --install-driver, with --driver-branch if you like."
        )
    host.facts = with_described(host.facts, wants.gpus, wants.driver)
    if described and wants.prefix:
        host.facts = replace(host.facts, prefix=wants.prefix)


def _require_a_partition(typed: Layer, hosts: Sequence[Host]) -> None:
    """Only the hosts can tell: an inventory or an environment's memory may name it."""
    given = [name for name in typed if name.startswith("slurm_")]
    if given and hosts and all(host.wants and not host.wants.slurm for host in hosts):
        raise InputError(f"--{given[0].replace('_', '-')} is for Slurm's jobs, and needs --slurm PARTITION.")


def find_hosts(
    request: Request, only: list[str] | None = None, more: MoreEvidence = NO_MORE, recall: Recall | None = None
) -> list[Host]:
    """Each with its facts and wants, or with the problem that kept them from being read."""
    files, command_line, described = request.files, request.command_line, request.is_described
    default_prefix = host_settings(files).prefix
    found = (
        [(host, Layer()) for host in _described(request)]
        if described
        else list(_probed(request, command_line.get("prefix"), default_prefix, only, more))
    )
    hosts = []
    for host, inventory in found:
        if request.hosts:
            is_a_file = os.path.exists(request.hosts)
            inventory["origin"] = os.path.abspath(request.hosts) if is_a_file else request.hosts
        try:
            take_wants(host, files, [inventory, command_line], described, recall)
        except InputError as error:
            if not request.hosts:
                raise
            host = _with_bad_input(host.name, error)
        hosts.append(host)
    bad = [host for host in hosts if host.problems and host.problems[0].code == BAD_INPUT]
    if bad and not ready(hosts):
        raise InputError(f"{bad[0].name}: {bad[0].problems[0].message}")
    if only is None:
        _require_a_partition(command_line, hosts)
    logins = [host for host in ready(hosts) if host.wants and host.wants.slurm]
    if logins and request.runs_jobs and not described:
        from gpuplay.workflows.cluster import reach_nodes

        reach_nodes(logins, request)
    return hosts
