"""--sources holds for the vendors' servers that a project or pip's settings name."""

import pytest

from gpuplay.lock.addresses import addresses_for
from gpuplay.lock.mirrors import Mirrors
from gpuplay.wants.model import HostWants
from gpuplay.wants.wants_file import project_at
from gpuplay.workflows.plan import plan
from gpuplay.workflows.request import Pins, Request

USUAL = ("pypi", "conda-forge")
OURS = "https://nvidia.com.lab.example/nvidia.com/simple"


@pytest.fixture
def planned(tmp_path):
    def host(lines, sources):
        (file := tmp_path / "requirements.txt").write_text(f"jax\nsix\n{lines}\n")
        typed = {"projects": (project_at(file),), "cpu": True, **({"sources": sources} if sources else {})}
        return plan(Request(None, None, command_line=typed, os="debian12"), Pins())[0]

    return host


@pytest.mark.parametrize(
    ("option", "address", "source"),
    [
        ("--extra-index-url", "https://pypi.nvidia.com", "nvidia"),
        ("--extra-index-url", "https://li:secret@PyPI.ngc.nvidia.com:443/simple", "nvidia"),
        ("-f", "https://www.paddlepaddle.org.cn/whl/paddlenlp.html", "paddle"),
        ("-f", "https://data.pyg.org/whl/torch-2.6.0+cpu.html", "addons"),
    ],
)
def test_a_vendors_index_is_passed_over_and_a_private_one_stays(planned, option, address, source):
    lines = f"-i {OURS}\n{option} {address}"
    (narrow,) = planned(lines, USUAL).plan.environments
    assert (narrow.indexes, narrow.find_links) == ((OURS,), ())
    assert f"--sources leaves out {source}" in str(narrow.notes) and "secret" not in str(narrow.notes)
    for sources in (None, (*USUAL, source)):
        (wide,) = planned(lines, sources).plan.environments
        assert (*wide.indexes, *wide.find_links) == (OURS, address)


@pytest.mark.parametrize(
    ("lines", "source"),
    [
        ("-i https://pypi.nvidia.com", "nvidia"),
        ("--no-index\n-f https://developer.download.nvidia.com/compute/redist/", "nvidia"),
        ("a @ https://download.pytorch.org/whl/a-1.0-py3-none-any.whl", "pytorch"),
    ],
)
def test_what_only_that_server_may_give_is_refused(planned, lines, source):
    (problem,) = planned(lines, USUAL).problems
    assert (problem.code, problem.fix) == ("source-unavailable", f"Add {source} to --sources.")
    assert planned(lines, (*USUAL, source)).status == "ok"


def test_pips_extra_indexes():
    settings = [Mirrors(None, (OURS, "https://pypi.ngc.nvidia.com", "https://download.pytorch.org/whl/cpu"))]
    assert addresses_for(HostWants(sources=USUAL), settings, ()).extra_indexes == (OURS,)
    assert addresses_for(HostWants(), settings, ()).extra_indexes == settings[0].extra_indexes
