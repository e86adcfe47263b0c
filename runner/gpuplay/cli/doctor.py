"""gpuplay doctor"""

from __future__ import annotations

import sys
from typing import Any

import click

from gpuplay.cli import options as option
from gpuplay.cli.options import Options, request_of
from gpuplay.cli.output import finish
from gpuplay.problems import InputError
from gpuplay.report.diagnosis import diagnosis_text
from gpuplay.report.model import HostResult
from gpuplay.workflows.explaining import explain_log

_FOR_HOSTS = ("hosts", "limit", "interpreter", "file", "env", "prefix", "gpu", "driver", "only_gpu", "cpu", "allow_cpu")


def _from_log(options: Options) -> HostResult:
    of_slurm = (name for name in options if name.startswith("slurm"))
    if given := [name for name in (*_FOR_HOSTS, *of_slurm) if options[name] and not options["examine"]]:
        flag = {"interpreter": "python"}.get(given[0], given[0]).replace("_", "-")
        raise InputError(f"--log contacts no host, so --{flag} does not go with it. Add --examine.")
    if options["log"] == "-" and sys.stdin.isatty():
        click.echo("Paste the output, then press Ctrl-D.", err=True)
    return explain_log(options["log"])


@click.command(epilog="Example: python train.py 2>&1 | gpuplay doctor --log -")
@option.hosts
@click.option(
    "--log",
    type=option.PATH_AS_TEXT,
    metavar="FILE",
    help="Explain pasted output, and contact no host. - is the standard input.",
)
@click.option("--examine", is_flag=True, help="With --log: also run the checks that tell its causes apart, here.")
@click.option(
    "--python",
    "interpreter",
    type=option.PATH_AS_TEXT,
    metavar="PATH",
    help="Examine this environment, not the active one.",
)
@option.wants_file
@option.settings("env", "prefix", "gpu", "driver", "only_gpu", "cpu", "allow_cpu")
@option.slurm
@option.reports
@option.json_output
def doctor(**options: Any) -> None:
    """Find what is broken, and say how to mend it. Changes nothing."""
    hosts = [] if options["log"] is None else [_from_log(options)]
    if options["examine"] or not hosts:
        from gpuplay.workflows.examining import examine

        hosts = examine(request_of(options), options["interpreter"], hosts[0].problems if hosts else ())
    finish(options, hosts, lambda: diagnosis_text(hosts))
