"""Where a run's files come from: a fresh solve, a lock or a bundle."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gpuplay.facts.model import Facts
from gpuplay.problems import InputError, Problem, ProblemError
from gpuplay.resolve.host import plan_host
from gpuplay.resolve.model import Plan, RefusalError
from gpuplay.resolve.system.model import VendorFile
from gpuplay.text import read_text
from gpuplay.wants.folders import folder_of
from gpuplay.workflows.host import Host, ready
from gpuplay.workflows.locked_wants import as_locked, recall_beside_a_lock
from gpuplay.workflows.request import LOCK_FILE, Pins
from gpuplay.workflows.rounds import ServesGuests, plan_hosts

if TYPE_CHECKING:
    from ansible_collections.gpuplay.stack.plugins.module_utils.contract.files import LockedFile
    from ansible_collections.gpuplay.stack.plugins.module_utils.contract.variables import InstallVariables

    from gpuplay.ansible.locking import Locker
    from gpuplay.lock.bundle_file import Bundle
    from gpuplay.lock.lock_file import Kind
    from gpuplay.lock.model import HostLock


def read_lock(path: Path) -> list[Kind]:
    from gpuplay.lock.lock_file import parse_lock

    if not path.exists():
        raise InputError(f"There is no lock {path}. `gpuplay lock` writes one.")
    return parse_lock(read_text(path), str(path))


def refuse_apt(plan: Plan, with_compiler: bool = True) -> None:
    from gpuplay.lock.installers import apt_packages

    if packages := apt_packages(plan, with_compiler):
        message = f"These come from the package manager, and no bundle holds them: {', '.join(packages)}."
        fix = "Install them first, or use --toolkit conda, or --toolkit runfile with --toolkit-scope prefix."
        raise ProblemError(Problem("source-unavailable", message, fix))


class Supply:
    """Plans the hosts. Calling it gives one host's variables; nothing is fetched or solved before that."""

    def __init__(self, pins: Pins, upgrade: bool, hosts: list[Host], whole: bool = False) -> None:
        self._hosts, self._whole = hosts, whole
        self._bundle: Bundle | None = None
        self._kinds: list[Kind] = []
        self._kind_of: dict[str, Kind] = {}
        if pins.bundle and pins.lock_file:
            raise InputError("A bundle holds a lock of its own. Give --bundle or --lock-file.")
        self._pinned = bool(pins)
        if self._pinned and upgrade:
            raise InputError("--upgrade cannot change what is locked. Run `gpuplay lock --upgrade` first.")
        if pins.bundle:
            from gpuplay.lock import bundle_file

            self._bundle = bundle_file.Bundle(pins.bundle)
            self._kinds = self._bundle.kinds
        elif self._pinned:
            from gpuplay.lock.matching import lying_in

            path = pins.lock_file or LOCK_FILE
            self._kinds = [lying_in(folder_of(path), kind) for kind in read_lock(path)]
        for host in ready(hosts) if self._pinned else ():
            recall_beside_a_lock(host, [each.wanted for kind in self._kinds for each in kind.environments])
        plan_hosts(hosts, *([self._plan_locked] if self._pinned else []))

    def _plan_locked(self, host: Host, facts: Facts, serves_guests: ServesGuests) -> Plan:
        from gpuplay.lock.matching import plan_locked

        assert host.wants
        self._kind_of[host.name], host.wants, plan = plan_locked(
            self._kinds, host.name, facts, host.wants, lambda posed, wants: plan_host(posed, wants, serves_guests)
        )
        if absent := [
            each.name for env in plan.environments for each in env.wanted.local if not os.path.isabs(each.path)
        ]:
            message = f"The project's own files are in no lock or bundle, and it needs them for {', '.join(absent)}."
            pin = "--bundle FILE" if self._bundle else "--locked"
            raise ProblemError(
                Problem("lock-mismatch", message, f"Name the project as well, as in `gpuplay up . {pin}`.")
            )
        locks = self._kind_of[host.name].packages.environments
        for lock in (
            locks[each.lock_name] for each in plan.environments if host.said and host.said.settings.get("jupyter")
        ):
            if "ipykernel" not in {file.get("project") or file["package"] for file in (*lock.conda, *lock.wheels)}:
                message = "--jupyter needs ipykernel, which the lock lacks."
                raise ProblemError(Problem("lock-mismatch", message, "Run `gpuplay lock --with ipykernel` first."))
        if self._bundle:
            refuse_apt(plan)
        if host.said:
            host.wants = as_locked(host.said, host.wants, [each.name for each in plan.environments], facts)
        return plan

    @cached_property
    def _locker(self) -> Locker:
        from gpuplay.ansible.locking import Locker

        return Locker()

    @cached_property
    def _solving(self) -> dict[str, Callable[[], tuple[Plan, HostLock]]]:
        """For all hosts at once, so that different plans are solved side by side."""
        from gpuplay.lock.mirrors import host_mirrors

        return {
            host.name: self._locker.start(host.plan, host.facts, host.wants, host_mirrors(host.settings), self._whole)
            for host in self._hosts
            if host.status == "ok" and host.plan and host.facts and host.wants
        }

    def settle(self) -> None:
        """Locks ahead of the confirmation where the packages, or a project's day, may still change the plan."""
        from gpuplay.report.progress import Progress

        progress = Progress()
        for host in () if self._pinned else ready(self._hosts):
            environments = host.plan.environments if host.plan else ()
            if any((each.extras or each.amends or each.asked.project) and not each.kept for each in environments):
                try:
                    with progress.shown():
                        progress.step(host.name, "Lock the packages")
                        host.plan = self._solving[host.name]()[0]
                except ProblemError as error:
                    host.stop("refused" if isinstance(error, RefusalError) else "failed", error.problems)
                    host.changed = False
                progress.step(host.name, "")

    def _locked(self, kind: Kind, plan: Plan, facts: Facts) -> HostLock:
        from gpuplay.ansible.locking import lacks_tools

        lock = kind.packages
        return replace(
            lock,
            environments={each.lock_name: lock.environments[each.lock_name] for each in plan.environments},
            tools=lock.tools if self._whole or lacks_tools(facts) else [],
            compiler=lock.compiler if plan.system.compiler and plan.system.compiler.specs else [],
        )

    def _unpacked(self, bundle: Bundle, kind: Kind, plan: Plan, lock: HostLock) -> Plan:
        """The files go into the controller's cache, from where the relay hands them on."""
        from gpuplay.ansible.controller_files import unpack
        from gpuplay.lock.installers import with_installers
        from gpuplay.lock.matching import locked_installer

        def from_bundle(file: VendorFile) -> VendorFile:
            locked: LockedFile = locked_installer(file, kind)
            return replace(file, urls=(), path=str(unpack(bundle, [locked])[0]))

        unpack(bundle, [file for file in lock.files if "vcs" not in file])
        return with_installers(plan, from_bundle)

    def __call__(self, host: Host) -> InstallVariables:
        from gpuplay.ansible.locking import locked_variables
        from gpuplay.ansible.source_variables import relay_variables, source_variables
        from gpuplay.lock.mirrors import host_mirrors

        assert host.plan and host.facts and host.wants
        if kind := self._kind_of.get(host.name):
            lock = self._locked(kind, host.plan, host.facts)
        else:
            host.plan, lock = self._solving[host.name]()
        plan, wants = host.plan, host.wants
        if self._bundle and kind:
            plan = self._unpacked(self._bundle, kind, plan, lock)
            wants, sources = replace(wants, relay="always"), source_variables(plan, None, {})
        else:
            sources = self._locker.host_sources(plan, lock, wants, host_mirrors(host.settings))
        relay = relay_variables(wants, sum(each.plan is not None for each in self._hosts))
        variables = locked_variables(plan, host.facts, wants, lock)
        if self._bundle:
            from gpuplay.ansible.controller_files import unpack_built

            unpack_built(self._bundle, [each for env in variables["conda_environments"] for each in env["built"]])
        return {**variables, **sources, **relay}
