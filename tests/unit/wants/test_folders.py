"""What is found in a project's folder, and how the command takes one."""

import os
import subprocess
from pathlib import Path

import pytest

from gpuplay.problems import InputError
from support.command import gpuplay
from support.paper import PEP_621, SETUP, wanted

pytestmark = pytest.mark.usefixtures("inside")


@pytest.mark.parametrize(
    ("listed", "code", "framework"),
    [
        ("shapely", ["import paddle", "from paddle import nn", "import torch"], "paddle"),
        ("flax", ["import numpy"], "jax"),
        ("numpy", ["import tensorflow as tf\ntf.Session()"], "tensorflow<2"),
        ("tensorflow>=1.11", ["import tensorflow as tf\ntf.contrib.tpu"], "tensorflow>=1.11,<2"),
        ("tensorflow", ["import tensorflow.compat.v1 as tf\ntf.Session()"], "tensorflow"),
        ("torch", ["import jax"], "torch"),
    ],
)
@pytest.mark.parametrize("given", ["paper", "paper/requirements.txt"])
def test_the_framework_comes_from_the_project(listed, code, framework, given):
    files = {"README.md": "", "requirements.txt": listed, **{f"src/m{n}.py": text for n, text in enumerate(code)}}
    assert list(map(str, wanted(files, given=given).wants)) == [framework]


def test_a_project_with_no_list_gets_only_well_known_imports():
    found = wanted({"train.py": "import os, sys\nimport torch\nimport cv2\nimport model\nimport apex", "model.py": ""})
    assert found.packages == ("opencv-python-headless",)
    assert "if you need it: apex." in found.notes[0]


def test_the_list_that_names_the_framework_is_taken():
    found = wanted({"requirements.txt": "six", "environment.yml": "dependencies: [pytorch=2.1, scipy]"})
    assert (found.files, found.conda_packages) == (("paper/environment.yml",), ("scipy",))


def test_an_extension_below_the_project_is_one_of_its_packages():
    extension = f"{SETUP}from torch.utils.cpp_extension import CUDAExtension\nsetup(name='ops')"
    found = wanted({"requirements.txt": "torch\nops", "models/ops/setup.py": extension})
    assert [(each.name, each.editable, each.compiles) for each in found.local] == [("ops", False, True)]
    assert (found.compiles, found.packages) == (True, ())


def test_the_day_is_that_of_the_last_change_to_code():
    wanted({"train.py": "import torch", "README.md": ""})
    git = ["git", "-C", "paper", "-c", "user.name=t", "-c", "user.email=t@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    for name, day in (("train.py", "2021-03-04"), ("README.md", "2025-01-01")):
        subprocess.run([*git, "add", name], check=True)
        subprocess.run(
            [*git, "commit", "-qm.", name], env={**os.environ, "GIT_COMMITTER_DATE": f"{day}T12:00"}, check=True
        )
    assert wanted({}).last_commit == "2021-03-04"


@pytest.mark.parametrize(
    ("files", "extras", "cause"),
    [
        ({"README.md": ""}, (), "has no pyproject.toml"),
        ({"pyproject.toml": "[project\n"}, (), "pyproject.toml: .*line 1"),
        ({"pyproject.toml": "project = 3"}, (), "not as its standard has it"),
        ({"pyproject.toml": PEP_621}, ("trian",), "Did you mean train?"),
        ({"Pipfile": "[packages]\ntorch = 2"}, (), "not as pipenv has it"),
        ({"setup.py": "print 'old'"}, (), "not a script for Python 3"),
        ({"requirements.txt": "./gone"}, (), "there is no ./gone"),
        ({"requ-cu118.txt": "torch", "requ-cu128.txt": "torch"}, (), "Name one with -r"),
    ],
)
def test_a_bad_project_names_the_cause(files, extras, cause):
    with pytest.raises(InputError, match=cause):
        wanted(files, *extras)


def test_an_empty_submodule_says_how_to_get_it():
    Path("paper/submodules/ops").mkdir(parents=True)
    with pytest.raises(InputError, match="git submodule update"):
        wanted({"requirements.txt": "submodules/ops"})


def test_the_command_takes_a_folder_and_says_what_it_read():
    wanted({"pyproject.toml": PEP_621})
    found = gpuplay("plan paper --extra train --os debian12 --gpu 4090 --driver 580 --json").environment
    assert (found["name"], found["python"], found["packages"]) == ("paper", "3.11", ["tqdm", "wandb"])
    assert found["reasons"][-1] == "Read paper/pyproject.toml."


@pytest.mark.parametrize("given", ["--with ./paper/part[fast]", "-f paper/gpuplay.yml"])
def test_a_folder_after_with_is_installed_with_what_it_needs(given):
    script = f"{SETUP}setup(name='ops', install_requires=['torch==2.5.1', 'six'], extras_require={{'fast': ['rich']}})"
    wanted({"part/setup.py": script, "gpuplay.yml": "with:\n- ./part[fast]", "requirements.txt": "torch"})
    found = gpuplay(f"plan {given} --os debian12 --gpu 4090 --driver 580 --json").environment
    assert (found["name"], found["frameworks"][0]["version"], found["packages"]) == ("torch", "2.5.1", ["rich", "six"])
    assert f"Installs ops from {os.path.abspath('paper/part')}, editable." in found["notes"]


@pytest.mark.parametrize(("given", "cause"), [("./gone", "there is no folder"), ("./paper", "is no package")])
def test_a_path_after_with_that_is_no_package(given, cause):
    wanted({"requirements.txt": "torch"})
    run = gpuplay(f"plan torch --with {given} --os debian12 --gpu 4090")
    assert run.status == 2 and cause in run.err


def test_a_constraint_is_not_shown_as_a_package():
    wanted({"requirements.txt": "torch\nsix\n-c limits.txt", "limits.txt": "scipy<1.12"})
    assert "  with six\n  only scipy<1.12, if needed\n" in gpuplay("plan paper --os debian12 --gpu 4090").out


@pytest.mark.parametrize(("code", "built"), [("import torch", []), ("def f():\n    from boxes import _C", ["boxes"])])
def test_an_extension_that_nothing_imports_is_named_and_not_built(code, built):
    script = f'{SETUP}setup(name="boxes", ext_modules=[CUDAExtension("boxes._C", [])])'
    files = {"other/setup.py": script, "other/boxes/__init__.py": "import boxes._C"}
    found = wanted({"requirements.txt": "torch", "train.py": code, **files})
    assert [each.name for each in found.local] == built
    assert any(note.startswith("Not built") for note in found.notes) != bool(built)


@pytest.mark.parametrize(("second", "names"), [("tests", ["paper"]), ("segment", [])])
def test_a_folder_that_setuptools_would_not_build_gets_only_its_packages(second, names):
    text = '[build-system]\nrequires = ["setuptools"]\n[project]\nname = "paper"\ndependencies = ["six"]'
    found = wanted({"pyproject.toml": text, "models/a.py": "", f"{second}/b.py": ""})
    assert ([each.name for each in found.local], found.packages) == (names, ("six",))


def test_well_known_imports_that_the_list_lacks_are_named():
    found = wanted({"requirements.txt": "torch\nopencv-python\n", "bpe.py": "import regex\nimport cv2\nimport torch\n"})
    assert [note for note in found.notes if "also imports regex." in note] and "regex" not in found.packages


@pytest.mark.parametrize(("line", "is_added"), [("tensorflow>=1.9", True), ("tensorflow==2.12.0", False)])
def test_keras_2_comes_where_the_code_takes_it_from_tf_keras(line, is_added):
    found = wanted({"requirements.txt": line, "model.py": "if new:\n    import tf_keras\n"})
    assert any(each.startswith("tf-keras") for each in found.packages) == is_added
