"""Holds the addresses that a project names to --sources. A server of no known vendor's is the project's own."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import replace

from gpuplay.matrix.addons import SOURCE
from gpuplay.problems import Problem, ProblemError
from gpuplay.text import redact
from gpuplay.wants.model import EnvironmentWants

_DOMAINS = {
    "pytorch": r"pytorch\.org",
    "paddle": r"paddlepaddle\.org(\.cn)?|paddle[\w-]*\.([\w-]+\.)?bcebos\.com",
    "nvidia": r"nvidia\.(com|cn)",
    SOURCE: r"data\.pyg\.org|pytorch-geometric\.com|download\.openmmlab\.com|dl\.fbaipublicfiles\.com",
}


def left_out(text: str, sources: Collection[str] | None) -> str | None:
    """The source whose server an address or a requirement names, unless it is among `sources`."""
    server = re.search(r"://(?:[^/\s]*@)?([\w.-]+)", text)
    if sources is None or not server:
        return None
    name = server[1].lower().rstrip(".")
    barred = (source for source in _DOMAINS if source not in sources)
    return next((source for source in barred if re.fullmatch(rf"(.+\.)?({_DOMAINS[source]})", name)), None)


def within_sources(wanted: EnvironmentWants, sources: Collection[str] | None) -> EnvironmentWants:
    """An index is passed over, unless a package may come from nowhere else."""
    barred = {each: source for each in (*wanted.indexes, *wanted.find_links) if (source := left_out(each, sources))}
    indexes, links = (
        tuple(each for each in some if each not in barred) for some in (wanted.indexes, wanted.find_links)
    )
    needed = [*wanted.packages, *wanted.constraints, *wanted.pip.overrides]
    if wanted.pip.off_pypi:
        needed += wanted.indexes[:1] or (() if links else barred)
    for each in needed:
        if source := left_out(each, sources):
            message = f"{redact(each)} needs the source {source}, which --sources leaves out."
            raise ProblemError(Problem("source-unavailable", message, f"Add {source} to --sources."))
    notes = (f"{redact(each)} is not asked, since --sources leaves out {source}." for each, source in barred.items())
    return replace(wanted, indexes=indexes, find_links=links, notes=(*wanted.notes, *notes))
