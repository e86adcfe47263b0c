"""gpuplay rollback"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import click

from gpuplay.cli import options as option
from gpuplay.cli.options import request_of
from gpuplay.cli.output import confirmation, finish
from gpuplay.report.environments import Listed, rollback_text, rolled_back_text, shelf_json
from gpuplay.report.model import HostResult


@click.command(epilog="Example: gpuplay rollback --env torch")
@option.hosts
@option.wants_file
@option.settings("env", "prefix")
@option.yes
@option.json_output
def rollback(**options: Any) -> None:
    """Go back to the previous build, with no network. A second rollback goes forward again."""
    from gpuplay.workflows.rollback import rollback as run

    def confirm(hosts: Sequence[HostResult], due: Mapping[str, Listed]) -> bool:
        return confirmation(options, lambda hosts: rollback_text(hosts, due), "Roll back on")(hosts, len(due))

    found, shelf = run(request_of(options), confirm)
    hosts = [replace(host, facts=None) for host in found]  # not all of them were read
    finish(options, hosts, lambda: rolled_back_text(hosts, shelf), shelf_json(shelf))
