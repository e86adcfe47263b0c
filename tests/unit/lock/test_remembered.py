"""What an environment remembers, and `add`, `remove` and `lock --env`, with the real solvers.

In place of the playbook, the record and the packages' folders are written as it would leave them.
"""

import json
import shutil
from pathlib import Path

import pytest

from gpuplay.workflows import up
from support.command import ROOT, gpuplay
from support.small_stack import LINUX

FIRST = "-f sources.yml --gpu 4090 --driver 580"


class Machine:
    def __init__(self, prefix):
        self.prefix = prefix

    def __call__(self, line, status=0):
        run = gpuplay(f"{line} --json --prefix {self.prefix}", *["--yes"] * (not line.startswith("plan")))
        assert run.status == status, run
        return run

    def record(self, name="torch"):
        return json.loads((self.prefix / f"records/environments/{name}.json").read_text())

    def versions(self, name="torch"):
        return {file["project"]: file["version"] for file in self.record(name)["wheels"]}

    def by_hand(self, project, version, name="torch", installer="pip"):
        (folder := self.prefix / f"envs/{name}/lib/python3.12/site-packages/{project}-{version}.dist-info").mkdir()
        (folder / "INSTALLER").write_text(installer)
        return folder

    def apply(self, hosts, supplies, *_):
        for host in (host for host in hosts if host.status == "ok"):
            for each in supplies[host.name](host)["conda_environments"]:
                self.last, name = each, each["name"]
                record = {**each["record"], **{key: each[key] for key in ("digest", "conda", "wheels")}, "format": 1}
                for folder in ("records/environments", "envs", f"builds/{name}/{each['digest']}"):
                    (self.prefix / folder).mkdir(parents=True, exist_ok=True)
                (self.prefix / f"records/environments/{name}.json").write_text(json.dumps(record))
                (link := self.prefix / "envs" / name).unlink(missing_ok=True)
                link.symlink_to(self.prefix / f"builds/{name}/{each['digest']}")
                shutil.rmtree(link / "lib", ignore_errors=True)
                (link / "lib/python3.12/site-packages").mkdir(parents=True)
                for file in each["wheels"]:
                    self.by_hand(file["project"], file["version"], name)
        return []


@pytest.fixture
def machine(stack, tmp_path_factory, monkeypatch):
    for name, requires in {"six": [], "attrs": [], "rich": ["attrs"], "toml": [], "ipykernel": []}.items():
        stack.publish(name, "1.0", requires)
    machine = Machine(tmp_path_factory.mktemp("p"))
    monkeypatch.setattr(up, "_apply", lambda *arguments: machine.apply(*arguments))
    return machine


def project(text):
    Path("paper/src").mkdir(parents=True, exist_ok=True)
    Path("paper/requirements.txt").write_text(text)


def test_a_project_keeps_its_packages_until_its_file_drops_them(machine, monkeypatch):
    project("torch\nsix\ntoml\n")
    machine(f"up paper {FIRST} --check true --jupyter")
    machine("up --with attrs")
    first = machine.record("paper")
    assert {"six", "toml", "attrs"} <= machine.versions("paper").keys()
    machine("up")
    assert machine.record("paper") == first
    assert (first["checks"]["command"], first["wants"]["origins"]["typed"]["settings"]["jupyter"]) == ("true", True)
    assert "requirements.txt" in machine("remove six", 2).err
    assert "--forget jupyter" in machine("remove ipykernel", 2).err

    machine("up torch -f sources.yml --gpu 4090 --driver 580 --env other")
    assert "other, paper" in machine("add six", 2).err
    project("torch\nsix\n")
    monkeypatch.chdir("paper/src")
    machine("up --forget check")
    assert machine.versions("paper").keys() & {"six", "toml", "attrs"} == {"six", "attrs"}
    assert "command" not in machine.record("paper")["checks"]

    monkeypatch.chdir("../..")
    shutil.rmtree("paper")
    assert machine("plan --env paper").environment["name"] == "paper"
    machine("add toml --env paper")
    assert {"six", "toml", "attrs"} <= machine.versions("paper").keys()


def test_a_wheel_that_goes_is_not_kept_by_a_conda_package_of_its_name(machine, stack):
    stack.publish("tzdata", "2026.6")
    stack.publish_conda("tzdata", "2026c")
    stack.publish_conda("python", "3.12.2", ["tzdata"])
    machine(f"up torch {FIRST} --with tzdata")
    assert "tzdata" in [file["package"] for file in machine.record()["conda"]]
    said = machine("remove tzdata").err
    assert "Removes tzdata." in said and "Keeps" not in said


def test_add_and_remove_move_nothing_else(machine, stack):
    machine(f"up torch {FIRST} --with six --with attrs")
    before = machine.versions()
    stack.publish("numpy", "2.1.0", tag=LINUX)
    for name in ("six", "attrs"):
        stack.publish(name, "2.0")
    machine("add rich")
    assert machine.versions() == {**before, "rich": "1.0"}
    assert "Keeps, since other packages need it: attrs" in machine("remove attrs").err
    assert "other packages need it" in machine("remove attrs", 2).err
    assert "gpuplay down --env torch" in machine("remove pytorch", 2).err
    assert "Did you mean rich?" in machine("remove rihc", 2).err
    machine("remove rich")
    assert machine.versions() == {name: version for name, version in before.items() if name != "attrs"}
    machine("up --upgrade")
    assert (machine.versions()["six"], machine.versions()["numpy"]) == ("2.0", "2.1.0")


def test_an_edit_of_the_projects_pin_beats_an_earlier_add(machine, stack):
    for version in ("2.0", "3.0"):
        stack.publish("six", version)
    project("torch\nsix==1.0\n")
    machine(f"up paper {FIRST}")
    machine("add six==2.0")
    assert "six==2.0 stands in place of the project's six==1.0" in machine("plan").out
    project("torch\nsix==1.0\ntoml\n")
    machine("up")
    assert machine.versions("paper")["six"] == "2.0"
    project("torch\nsix==3.0\n")
    machine("up")
    assert machine.versions("paper")["six"] == "3.0"


def test_an_edit_of_the_projects_framework_beats_an_earlier_word(machine):
    project("torch==2.5.1\n")
    machine(f"up paper torch==2.16 {FIRST}")
    assert machine("plan").builds["torch"][0] == "2.16.0"
    project("torch==2.6.0\n")
    assert machine("plan").builds["torch"][0] == "2.6.0"


def test_a_locked_clone_of_another_name_has_one_environment(machine, tmp_path_factory):
    project("torch\n")
    machine(f"up paper {FIRST} --with six")
    machine("lock --env paper -o paper/gpuplay.lock")
    shutil.copytree("paper", "clone")
    machine.prefix = tmp_path_factory.mktemp("p")
    machine(f"up --lock-file clone/gpuplay.lock {FIRST}")
    Path("clone/requirements.txt").write_text("torch\ntoml\n")
    assert "keeps to the lock" in machine("plan").out
    machine("up clone")
    assert {"six", "toml"} <= machine.versions("paper").keys()
    machine("up clone")
    assert [each.name for each in (machine.prefix / "envs").iterdir()] == ["paper"]


def test_add_never_moves_the_framework(machine, stack):
    machine(f"up torch {FIRST}")
    before = machine.record()
    stack.publish("old", "1.0", ["torch<2.16"])
    run = gpuplay(f"add old --json --yes --prefix {machine.prefix}")
    assert run.status and run.host["problems"] and machine.record() == before
    assert "is a framework" in machine("add torch==2.6", 2).err


def test_one_of_two_frameworks_can_go(machine, stack):
    for version in ("0.6.2", "0.12.1"):
        stack.publish("jax", version)
    stack.publish("tensorflow-cpu", "2.20.0", tag=LINUX)
    machine("up jax==0.6.2 tensorflow==2.20 --cpu -f sources.yml --env both")
    machine("up jax --env both")
    assert (machine.versions("both")["jax"], machine.versions("both")["tensorflow-cpu"]) == ("0.6.2", "2.20.0")
    machine("remove tensorflow")
    assert machine.versions("both").keys() & {"jax", "tensorflow-cpu"} == {"jax"}
    machine("up jax --upgrade --env both")
    assert machine.versions("both")["jax"] == "0.12.1"


def test_a_check_stays_in_the_folder_where_it_was_given(machine, monkeypatch, tmp_path):
    machine(f"up torch {FIRST} --check 'python test.py'")
    monkeypatch.chdir(machine.prefix)
    machine("add six")
    assert machine.record()["checks"]["folders"] == [str(tmp_path)]


def test_a_package_of_the_users_own_goes_in_a_new_build_that_stays(machine):
    machine(f"up torch {FIRST}")
    first = machine.record()["digest"]
    machine.by_hand("six", "1.0")
    machine("remove six")
    second = machine.record()["digest"]
    assert (machine.last["dropped"], second != first) == (["six"], True)
    machine("up")
    assert machine.record()["digest"] == second


def test_a_lock_gives_a_student_the_additions(machine, stack, tmp_path_factory):
    project("torch\nsix\n")
    machine(f"up paper {FIRST}")
    machine("add toml")
    machine.by_hand("attrs", "1.0", "paper")
    machine.by_hand("a_conda_packages_other_name", "1.0", "paper", "conda")
    machine.by_hand("pip", "26.0", "paper")
    stack.publish("pip", "26.0")
    stack.publish("attrs", "2.0")
    machine("lock --env paper -o paper/gpuplay.lock")
    expected = {**machine.versions("paper"), "attrs": "1.0", "pip": "26.0"}

    (machine.by_hand("mine", "0.1", "paper") / "direct_url.json").write_text('{"url": "file:///home/li/mine"}')
    assert machine("lock --env paper -o other.lock", 3).codes == ["lock-mismatch"]
    assert "There are: paper" in machine("lock --env papre -o other.lock", 2).err

    machine.prefix = tmp_path_factory.mktemp("p")
    student = "--lock-file paper/gpuplay.lock -f sources.yml --driver 580 --gpu"
    assert machine(f"up {student} 'GTX 1080'", 3).codes[0] == "lock-mismatch"
    for line in (f"up {student} 3060", f"up paper {student} 3060", "up --env paper"):
        machine(line)
        assert machine.versions("paper") == expected


def test_an_optional_group_is_remembered_and_locked(machine, tmp_path_factory):
    project("torch\n")
    Path("paper/pyproject.toml").write_text(
        '[project]\nname = "paper"\nversion = "1"\ndependencies = ["torch"]\noptional-dependencies.plot = ["six"]\n'
        "[tool.uv]\npackage = false\n"
    )
    machine(f"up paper --extra plot {FIRST}")
    assert "optional group plot" in machine("remove six", 2).err
    machine("lock --env paper")
    machine("up --forget extra")
    assert "six" not in machine.versions("paper")
    machine.prefix = tmp_path_factory.mktemp("p")
    machine(f"up paper --locked {FIRST}")
    assert "six" in machine.versions("paper")


def test_no_secret_is_recorded_and_its_package_stays(machine, stack):
    stack.publish("private", "1.0", ["six"])
    address = stack.url.replace("://", "://li:hunter2hunter2@")
    machine(f"up torch {FIRST} --with 'private @ {address}/files/private-1.0-py3-none-any.whl'")
    machine("add toml")
    assert {"private", "six", "toml"} <= machine.versions().keys()
    assert "hunter2" not in json.dumps(machine.record())
    assert "No secret is recorded" in machine("up --upgrade", 1).host["problems"][0]["message"]


@pytest.mark.parametrize("path", sorted((ROOT / "tests/unit/stored/0.2.0").glob("record-of-*")), ids=lambda p: p.name)
def test_what_an_earlier_release_made_stays_with_no_wants_given(machine, path):
    record = json.loads(path.read_text())
    (machine.prefix / "records/environments").mkdir(parents=True)
    shutil.copy(path, machine.prefix / f"records/environments/{record['checks']['name']}.json")
    machine("up -f sources.yml")
    assert machine.last["digest"] == record["digest"]


@pytest.mark.parametrize("named", ["", "."])
def test_plan_names_a_locked_clone_as_up_does(machine, monkeypatch, named):
    project("torch\n")
    shutil.copy("sources.yml", "paper")
    assert gpuplay(f"lock paper {FIRST} -o paper/gpuplay.lock").status == 0
    names = set()
    for folder in (Path("paper").absolute(), shutil.copytree("paper", Path("clone").absolute())):
        monkeypatch.chdir(folder)
        runs = [machine(f"{command} {named} --locked {FIRST}") for command in ("plan", "up", "plan")]
        assert {run.environment["name"] for run in runs} == {machine.last["name"]}
        names.add(machine.last["name"])
    assert len(names) == 2
