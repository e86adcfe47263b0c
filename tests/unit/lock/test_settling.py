"""The packages have their say in the choice: the real uv and rattler, against a loopback index."""

import json
from pathlib import Path

import pytest

from gpuplay.lock.day import Span, day_of
from support.addon_packages import planned
from support.command import gpuplay
from support.package_server import source_package

HOST = "-f sources.yml --sources pypi,conda-forge --toolkit none --os ubuntu22.04 --driver 580"
TORCHES = {"2.14.0": "0.29.0", "2.8.0": "0.23.0", "2.1.2": "0.16.2", "2.0.1": "0.15.2"}


@pytest.fixture
def index(stack):
    for python in ("3.9.1", "3.10.1", "3.11.1"):
        stack.publish_conda("python", python, ["__glibc"])
    for torch, vision in TORCHES.items():
        stack.publish("torch", torch)
        stack.publish("torchvision", vision, [f"torch=={torch}"])
    stack.publish("numpy", "1.26.0")
    stack.publish("setuptools", "69.0.0")
    return stack


def dated(index, name, days, **requires):
    """As PyPI's JSON, which has the dates. `requires` is by version, as in v1_0."""
    files = []
    for version, day in days.items():
        file, _ = index.publish(name, version, requires.get(f"v{version.replace('.', '_')}", ()))
        files.append({"filename": file, "url": f"/files/{file}", "hashes": {}, "upload-time": f"{day}T12:00:00Z"})
    index.pages[f"/simple/{name}/"] = json.dumps(
        {"meta": {"api-version": "1.1"}, "name": name, "files": files}
    ).encode()


def lock(line, *project, gpu="4090"):
    Path("needs.txt").write_text("\n".join(project))
    run = gpuplay(f"lock {line} {'-r needs.txt' * bool(project)} {HOST} --gpu {gpu} --json")
    assert run.status == 0, run
    wheels = json.loads(Path("gpuplay.lock").read_text())["kinds"][0]["environments"][0]["wheels"]
    return run.environment, {file["project"]: file["version"] for file in wheels}


def assert_kept(environment, line, gpu="4090"):
    """With the index gone, and with or without the wants."""
    for command in (f"plan --locked {line}", "plan --locked", f"lock {line}"):
        again = gpuplay(f"{command} {HOST} --gpu {gpu} --json")
        assert again.status == 0, again
        for key in ("frameworks", "python", "as_of", "relaxed"):
            assert again.environment[key] == environment[key]


def test_a_package_chooses_the_release_and_the_python(index):
    index.publish("loader", "0.6.1", ["torch==2.0.1"])
    line = "torch>=2.0.1 --with loader==0.6.1"
    assert "Only the lock can settle" in gpuplay(f"plan {line} {HOST} --gpu 4090").out
    assert not index.requests
    environment, versions = lock(line)
    assert (versions["torch"], versions["torchvision"], environment["python"]) == ("2.0.1", "0.15.2", "3.11")
    assert environment["frameworks"][0]["version"] == "2.0.1"
    index.pages.clear()
    assert_kept(environment, line)


def test_the_newest_package_wins_over_the_newest_torch_and_no_source_is_taken(index):
    index.link("server", *source_package("server", "0.1"))
    index.publish("server", "0.2", ["torch>=2"])
    index.publish("server", "9.0", ["torch==2.14.0"])
    assert lock("--with server")[1].items() >= {"server": "9.0", "torch": "2.14.0"}.items()
    environment, versions = lock("torch==2.16 --with server")
    assert versions["server"] == "0.2"
    assert any(reason.startswith("server is 0.2: no later release, up to 9.0") for reason in environment["reasons"])
    (problem,) = gpuplay(f"lock torch==2.16 --with server!=0.2 {HOST} --gpu 4090 --json").host["problems"]
    assert problem == {
        "code": "package-conflict",
        "message": "The packages do not solve with torch==2.16. They do with torch 2.14.0, as server 9.0.",
        "fix": "Ask for torch==2.14.0, or for no version.",
    }


def test_the_plan_that_is_confirmed_has_the_day_of_a_project_with_no_packages(index):
    Path("needs.txt").write_text("torch==2.1.2")
    assert "Only the lock can settle" in gpuplay(f"plan -r needs.txt {HOST} --gpu 4090").out
    addresses = json.loads(Path("sources.yml").read_text())["addresses"]
    host, supply = planned(requirements="needs.txt", addresses=addresses, sources="pypi,conda-forge", toolkit="none")
    supply.settle()
    (shown,) = host.plan.environments
    supply(host)
    assert shown.as_of and host.plan.environments == (shown,)


def test_a_framework_that_a_package_brings_gets_its_gpu_build(index):
    index.publish("layers", "1.0", ["jax"])
    index.publish("jax", "0.12.1", ['jax-cuda13-plugin; extra == "cuda13"'])
    index.publish("jax-cuda13-plugin", "0.12.1")
    environment, versions = lock("", "torch", "layers")
    assert [each["name"] for each in environment["frameworks"]] == ["torch", "jax"]
    assert "jax-cuda13-plugin" in versions
    environment, versions = lock("--upgrade", "layers")
    assert ("jax-cuda13-plugin" in versions, "torch" in versions) == (True, False)
    assert not any("gets torch" in note for note in environment["notes"])
    assert_kept(environment, "-r needs.txt")


@pytest.fixture
def old_project(index):
    dated(index, "models", {"4.34": "2023-10-03", "4.35": "2023-11-02", "5.0": "2026-01-26"})
    dated(index, "tuner", {"0.7": "2023-12-06", "0.8": "2023-12-20", "1.0": "2025-06-01"}, v0_8=["table"])
    dated(index, "table", {"14": "2023-11-01", "21": "2025-07-01"})
    return "torch>=1.13.1", "models<4.35", "tuner>=0.7"


def test_a_project_gets_the_packages_of_its_day(old_project):
    environment, versions = lock("", *old_project)
    assert environment["as_of"] == "2024-01-05"
    assert versions.items() >= {"torch": "2.1.2", "tuner": "0.8", "table": "14", "setuptools": "69.0.0"}.items()
    assert_kept(environment, "-r needs.txt")
    environment, versions = lock("--as-of 2025-08-30", *old_project)
    assert (environment["as_of"], versions["torch"], versions["tuner"]) == ("2025-08-30", "2.8.0", "1.0")


@pytest.mark.parametrize(
    ("line", "numpy"), [("audio==0.8", "1.23.5"), ("audio", "1.26.0"), ("audio==0.10", "1.26.0"), ("text==1", "1.26.0")]
)
def test_a_pin_that_was_left_behind_gets_a_numpy_that_it_knows(index, line, numpy):
    dated(index, "numpy", {"1.23.5": "2022-11-20", "1.26.0": "2023-09-16"})
    days = {"0.8": "2021-05-26", "0.10": "2023-02-20", "0.11": "2023-08-16"}
    dated(index, "audio", days, v0_8=["numpy"], v0_10=["numpy"], v0_11=["numpy"])
    dated(index, "text", {"1": "2020-01-01", "2": "2023-01-01"})
    assert lock("--as-of 2024-01-05", "torch", line)[1]["numpy"] == numpy


@pytest.mark.parametrize(("day", "numpy"), [("2023-12-20", "1.25.2"), ("2024-01-20", "1.26.2")])
def test_a_new_series_of_numpy_counts_once_others_have_met_it(index, day, numpy):
    days = {"1.25.0": "2023-06-17", "1.25.2": "2023-07-31", "1.26.0": "2023-11-16", "1.26.2": "2023-12-12"}
    dated(index, "numpy", days)
    assert lock(f"--as-of {day}", "torch")[1]["numpy"] == numpy


@pytest.mark.parametrize("name", ["tqdm", "protobuf"])
def test_a_pin_that_tells_no_age_leaves_a_project_current(index, name):
    dated(index, name, {"3.0": "2023-01-01", "3.1": "2023-06-01", "4.0": "2024-01-01"})
    environment, versions = lock("", "torch", f"{name}<4")
    assert (environment["as_of"], versions["torch"], versions[name]) == (None, "2.16.0", "3.1")


def test_the_gpu_comes_before_the_day(index, old_project):
    dated(index, "symbols", {"1.12": "2023-05-01", "1.13": "2024-07-01", "2.0": "2026-11-01"})
    del index.pages["/simple/torch/"]
    index.publish("torch", "2.8.0", ["symbols>=1.13"])
    versions = lock("", *old_project, gpu="5090")[1]
    assert versions.items() >= {"torch": "2.8.0", "symbols": "1.13", "tuner": "0.8"}.items()


def test_a_mirror_without_dates_borrows_those_of_conda_forge(index):
    for name, days in {"models": {"4.34": 1696e9, "4.35": 1699e9}, "tuner": {"0.7": 1702e9, "1.0": 1750e9}}.items():
        for version, timestamp in days.items():
            index.publish(name, version)
            index.publish_conda(name, version, ["python"], "noarch", timestamp=int(timestamp))
    environment, versions = lock("", "torch", "models<4.35", "tuner")
    assert (environment["as_of"], versions["tuner"]) == ("2024-01-07", "0.7")


@pytest.mark.parametrize(
    ("spans", "last_commit", "day"),
    [
        ([Span("2020-01-01")], None, None),
        ([Span("2020-01-01")], "2021-03-04", "2021-03-04"),
        ([Span("2021-01-01", "2021-06-01")], None, "2021-05-31"),
        ([Span("2021-01-01", "2021-06-01")] * 2, "2024-05-05", "2021-05-31"),  # it was only touched up since
        ([Span("2021-01-01", "2021-02-01"), Span("2025-01-01")], None, None),  # a pin that is meant
        ([Span("2021-01-01", "2021-02-01"), Span("2015-01-01")], "2999-01-01", None),
    ],
)
def test_the_evidence_for_a_day(spans, last_commit, day):
    assert day_of(spans, last_commit)[0] == day


def test_relax_moves_only_what_it_must(index):
    index.publish("kept", "1.0")
    index.publish("kept", "2.0")
    index.publish("strict", "1.0", ["torch<1.13"])
    index.publish("strict", "1.1")
    index.publish("compiled", "1.0", tag="cp37-cp37m-manylinux2014_x86_64")
    index.publish("compiled", "1.2", tag="cp39-cp39-manylinux2014_x86_64")
    project = ("torch==1.12.1", "torchvision==0.13.1", "kept==1.0", "strict==1.0", "compiled==1.0")
    environment, versions = lock("--relax --python 3.9", *project, gpu="5090")
    moves = {each["name"]: (each["from"], each["to"]) for each in environment["relaxed"]}
    assert moves == {
        "torch": ("1.12.1", "2.8.0"),
        "torchvision": ("0.13.1", "0.23.0"),
        "strict": ("1.0", "1.1"),
        "compiled": ("1.0", "1.2"),
    }
    assert versions["kept"] == "1.0"
    assert_kept(environment, "--relax --python 3.9 -r needs.txt", gpu="5090")


def test_an_old_file_with_an_unreadable_name_is_passed_over(index):
    index.link("tool", "tool-0.1-py36+-none-any.whl", b"")
    index.publish("tool", "1.0")
    lock("", "torch==2.8.0", "tool")
    assert "tool-1.0-py3-none-any.whl" in Path("gpuplay.lock").read_text()


def test_an_override_voids_a_packages_own_limit(index):
    index.publish("proto", "3.0")
    index.publish("proto", "4.0")
    index.publish("codec", "1.0", ["proto<4"])
    Path("paper").mkdir()
    Path("paper/pyproject.toml").write_text(
        '[project]\nname = "paper"\ndependencies = ["torch==2.8.0", "codec"]\n'
        '[tool.uv]\noverride-dependencies = ["proto>=4"]'
    )
    assert lock("paper")[1]["proto"] == "4.0"
    assert lock("paper --with proto==3.0")[1]["proto"] == "3.0"


def test_a_day_that_the_oldest_releases_force_is_not_called_the_last_commit():
    day, evidence = day_of([Span("2024-12-17")], "2022-05-23")
    assert (day, evidence) == ("2024-12-17", "the oldest releases that it can get (its code is of 2022-05-23)")
