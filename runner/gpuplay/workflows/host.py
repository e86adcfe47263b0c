"""One host on its way through a command."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING

from gpuplay.facts.model import Facts
from gpuplay.problems import Problem
from gpuplay.report.model import Diagnosis, HostResult
from gpuplay.wants.model import HostWants
from gpuplay.workflows.slurm_advice import under_slurm

if TYPE_CHECKING:
    from ansible_collections.gpuplay.stack.plugins.module_utils.contract.verification import Verification

    from gpuplay.resolve.model import Plan, Rejection
    from gpuplay.resolve.removal import Removal
    from gpuplay.wants.memory import Said


@dataclass
class Host:
    name: str
    status: str = "ok"
    problems: tuple[Problem, ...] = ()
    facts: Facts | None = None
    wants: HostWants | None = None
    plan: Plan | None = None
    rejected: tuple[Rejection, ...] = ()
    removal: Removal | None = None
    diagnosis: Diagnosis | None = None
    changed: bool | None = None
    verdict: str | None = None
    verification: Verification | None = None
    verified_at: str | None = None
    remarks: tuple[str, ...] = ()

    # These go into no result. The host's own pip and conda settings can hold passwords.
    has_become_password: bool = False
    origin: str = ""  # the environment that it copies. Until the install, `facts` pose as having that one
    own_facts: Facts | None = None
    said: Said | None = field(default=None, repr=False)
    settings: dict[str, str] = field(default_factory=dict, repr=False)
    evidence: dict[str, str] = field(default_factory=dict, repr=False)  # the probe's other sections

    def stop(self, status: str, problems: Iterable[Problem]) -> None:
        self.status, self.problems = status, (*self.problems, *problems)

    def require_sudo(self, will_ask: bool) -> None:
        if self.facts and self.facts.system.sudo == "password" and not (will_ask or self.has_become_password):
            self.stop("refused", [Problem("sudo-missing", "This needs sudo, which asks for a password.", "Add -K.")])


def ready(hosts: Iterable[Host]) -> list[Host]:
    return [host for host in hosts if host.status == "ok"]


def results(hosts: Iterable[Host]) -> list[HostResult]:
    frozen = (HostResult(**{each.name: getattr(host, each.name) for each in fields(HostResult)}) for host in hosts)
    return list(map(under_slurm, frozen))
