"""Writes a project named paper in the current folder, and reads what it wants."""

from pathlib import Path
from textwrap import dedent

from gpuplay.facts.described import describe_os
from gpuplay.wants.discovery import read_project
from gpuplay.wants.merge import host_wants

SETUP = "from setuptools import setup\n"
PEP_621 = """
    [build-system]
    requires = ["hatchling"]
    [project]
    name = "Paper"
    requires-python = ">=3.9,<3.12"
    dependencies = ["torch==2.5.1", "tqdm"]
    [project.optional-dependencies]
    train = ["wandb"]
    all = ["paper[train]", "rich"]
    broken = ["not a requirement"]
    [dependency-groups]
    test = ["pytest"]
    dev = [{include-group = "test"}, "ruff"]
"""


def wanted(files, *extras, given="paper"):
    for name, text in files.items():
        Path("paper", name).parent.mkdir(parents=True, exist_ok=True)
        Path("paper", name).write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
    layer = {"projects": (read_project(Path(given)),), "extra": extras}
    return host_wants([], [layer], describe_os("debian12")).environments[0]
