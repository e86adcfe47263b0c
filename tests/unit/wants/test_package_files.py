"""What a pyproject.toml, setup.py, setup.cfg or Pipfile asks for."""

import os
from pathlib import Path
from textwrap import dedent

import pytest

from gpuplay.wants.markers import applies, without_marker
from support.paper import PEP_621, SETUP, wanted

pytestmark = pytest.mark.usefixtures("inside")
PINS = '["torch==2.1.0", "scipy"]'
NAMED = '[project]\nname = "paper"\n'


@pytest.mark.parametrize(
    ("extras", "more"), [((), ()), (("Train",), ("wandb",)), (("all", "dev"), ("wandb", "rich", "pytest", "ruff"))]
)
def test_a_pyproject_with_its_optional_groups(extras, more):
    found = wanted({"pyproject.toml": PEP_621}, *extras)
    assert (list(map(str, found.wants)), found.packages) == (["torch==2.5.1"], ("tqdm", *more))
    assert [python.rpartition(".")[0] for python in found.pythons] == ["3.9", "3.10", "3.11"]
    assert [(each.name, each.path, each.editable) for each in found.local] == [
        ("paper", os.path.abspath("paper"), True)
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_pyproject_as_windows_saves_it(encoding):
    assert wanted({"pyproject.toml": dedent(PEP_621).replace("\n", "\r\n").encode(encoding)}).packages == ("tqdm",)


def test_poetry():
    text = """
        [tool.poetry]
        name = "paper"
        package-mode = false
        [tool.poetry.dependencies]
        python = "~3.10"
        torch = {version = "^2.1", source = "cu118"}
        numpy = [{version = "~1.24", python = "<3.11"}, {version = "^2", python = ">=3.11"}]
        einops = "^0.6 || ^0.8"
        clip = {git = "https://git.example/clip.git", rev = "v1"}
        wandb = {version = "*", optional = true}
        [tool.poetry.extras]
        log = ["wandb"]
        [tool.poetry.group.dev.dependencies]
        pytest = "7.4.0"
        [[tool.poetry.source]]
        name = "cu118"
        url = "https://download.pytorch.org/whl/cu118"
        priority = "explicit"
    """
    found = wanted({"pyproject.toml": text}, "log", "dev")
    assert (set(found.wants[0].specifier.split(",")), found.cuda_hint) == ({">=2.1", "<3.0"}, "11.8")
    assert (found.pythons, found.local, found.indexes) == (("3.10.99",), (), ())
    assert found.packages == (
        'numpy>=1.24,<1.25 ; python_version < "3.11"',
        'numpy>=2,<3 ; python_version >= "3.11"',
        "einops>=0.8,<0.9",
        "clip @ git+https://git.example/clip.git@v1",
        "wandb",
        "pytest==7.4.0",
    )


def test_uvs_sources():
    text = """
        [project]
        name = "paper"
        dependencies = ["torch", "clip", "ours>=1", "client"]
        [tool.uv.sources]
        torch = {index = "cu126"}
        clip = {git = "https://git.example/clip", tag = "v1"}
        ours = {index = "lab"}
        client = {workspace = true}
        [tool.uv.workspace]
        members = ["packages/*"]
        [[tool.uv.index]]
        name = "cu126"
        url = "https://download.pytorch.org/whl/cu126"
        explicit = true
        [[tool.uv.index]]
        name = "lab"
        url = "https://lab.example/simple"
        explicit = true
    """
    member = '[project]\nname = "client"\ndependencies = ["six"]\n[build-system]\nrequires = ["hatchling"]'
    found = wanted({"pyproject.toml": text, "packages/one/pyproject.toml": member})
    assert found.packages == ("clip @ git+https://git.example/clip@v1", "ours>=1", "six")
    assert (found.cuda_hint, found.indexes, found.pip.off_pypi) == (
        "12.6",
        ("https://lab.example/simple",),
        ("ours>=1",),
    )
    assert [(each.name, each.editable) for each in found.local] == [("client", True)]


@pytest.mark.parametrize(
    ("script", "packages", "is_read"),
    [
        ("setup(name='p', install_requires=['six', 'tqdm>=4'])", ("six", "tqdm>=4"), True),
        ("a = ['six']\na += ['rich']\na.append('tqdm')\nsetup(install_requires=a)", ("six", "rich", "tqdm"), True),
        ("a = ['six']\nif gpu():\n    a.append('cupy')\nsetup(install_requires=a)", ("six",), False),
        (
            "with open('deps/run.txt') as f:\n    a = f.read().splitlines()\nsetup(install_requires=a)",
            ("scipy",),
            False,
        ),
        ("def needs():\n    return open(join('deps', 'run.txt'))\nsetup(install_requires=needs())", ("scipy",), False),
        (
            "_all = ['six>=1', 'black']\nd = {name(x): x for x in _all}\nsetup(install_requires=[d['six']])",
            ("six>=1",),
            False,
        ),
        ("def main():\n    setup(install_requires='six\\nrich')\nmain()", ("six", "rich"), True),
    ],
)
def test_a_setup_py_is_read_and_never_run(script, packages, is_read):
    found = wanted({"setup.py": f"{SETUP}open('ran', 'w')\n{script}", "deps/run.txt": "scipy"})
    assert (found.packages, found.local[0].is_read) == (packages, is_read)
    assert not list(Path().rglob("ran"))


@pytest.mark.parametrize(
    ("script", "on_linux", "on_windows"),
    [
        ("if sys.platform == 'win32':\n    a.append('w')\nelse:\n    a += ['l']", "l", "w"),
        ("if sys.platform.startswith('linux') and platform.machine() == 'x86_64':\n    a.append('l')", "l", ""),
        ("WIN = os.name == 'nt'\nif not WIN:\n    a.extend(['l'])", "l", ""),
        ("if platform.system() in ('Darwin', 'Windows'):\n    a = ['six', 'w']", "", "w"),
        ("if 'darwin' in sys.platform:\n    a += ['m']\nelif os.name != 'nt':\n    a += ['l']", "l", ""),
        ("a += ['l'] if sys.platform == 'linux' else []", "l", ""),
        ("if sys.version_info > (3, 10):\n    a.append('new')", "new", "new"),
        ("if sys.version_info[:2] > (3, 10) or sys.version_info[0] == 2:\n    a.append('other')", "", ""),
        ("if sys.version_info.major > 2:\n    a.append('l; os_name == \"posix\"')", "l", ""),
        ("if os.getenv('LITE', '0') == '0':\n    a.append('x')\nelse:\n    a.append('y')", "x", "x"),
        ("try:\n    import cv2\nexcept ImportError:\n    a.append('x')", "x", "x"),
        ("try:\n    import argparse\nexcept ImportError:\n    a.append('x')", "", ""),
    ],
)
def test_a_setup_pys_conditions_are_judged_for_the_host(script, on_linux, on_windows):
    found = wanted({"setup.py": f"{SETUP}a = ['six']\n{script}\nsetup(install_requires=a)"})
    for platform, more in (("linux-x86_64", on_linux), ("windows-x86_64", on_windows)):
        names = [name for name, marker in map(without_marker, found.packages) if applies(marker, platform, "3.10")]
        assert names == ["six", *more.split()]
    assert found.local[0].is_read


@pytest.mark.parametrize("given", ["paper", "paper/Pipfile"])
def test_a_pipfile(given):
    text = """
        [[source]]
        name = "lab"
        url = "https://example.org/simple"
        [packages]
        torch = "==2.1.0"
        tqdm = "*"
        ray = {version = ">=2", extras = ["tune"], sys_platform = "== 'linux'"}
        ops = {git = "https://example.org/ops.git", ref = "v1"}
        e1839a8 = {path = "part", editable = true}
        [dev-packages]
        pytest = "*"
        [requires]
        python_version = "3.10"
    """
    found = wanted({"Pipfile": text, "part/setup.py": f"{SETUP}setup(name='part')"}, given=given)
    assert (list(map(str, found.wants)), found.python_hint) == (["torch==2.1.0"], "3.10")
    assert found.packages == (
        "tqdm",
        "ray[tune]>=2 ; (sys_platform == 'linux')",
        "ops @ git+https://example.org/ops.git@v1",
    )
    assert ([each.name for each in found.local], found.indexes) == (["part"], ("https://example.org/simple",))
    assert "[dev-packages]" in found.notes[-1]


def test_a_setup_cfg():
    text = """
        [metadata]
        name = paper
        [options]
        install_requires =
            jax>=0.4  # why
            six; python_version < "4"
        [options.extras_require]
        plot = matplotlib
    """
    found = wanted({"setup.cfg": text}, "plot", given="paper/setup.cfg")
    assert (str(found.wants[0]), found.packages) == ("jax>=0.4", ('six; python_version < "4"', "matplotlib"))


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": f"{SETUP}given = dict(install_requires={PINS})\nsetup(**given)"},
        {"setup.py": f"{SETUP}def needs():\n    return {PINS}\nsetup(install_requires=needs())"},
        {"setup.py": f"{SETUP}def needs():\n    own = {PINS}\n    return own\nsetup(install_requires=needs())"},
        {"setup.py": f'{SETUP}setup(install_requires="""\ntorch==2.1.0\nscipy\n""".strip().split())'},
        {"setup.cfg": "[options]\ninstall-requires =\n    torch==2.1.0\n    scipy"},
        {"pyproject.toml": f'[tool.flit.metadata]\nmodule = "paper"\nrequires = {PINS}'},
        {"pyproject.toml": '[tool.poetry.group.main.dependencies]\ntorch = "2.1.0"\nscipy = "*"'},
        {
            "pyproject.toml": f'{NAMED}dynamic = ["dependencies"]\n'
            '[tool.hatch.metadata.hooks.requirements_txt]\nfiles = ["deps/core.txt"]',
            "deps/core.txt": "torch==2.1.0\nscipy",
        },
        *(
            {
                "pyproject.toml": f'{NAMED}dependencies = ["part @ {root}/part"]',
                "part/pyproject.toml": f'[project]\nname = "part"\ndependencies = {PINS}',
            }
            for root in ("file:///${PROJECT_ROOT}", "{root:uri}")
        ),
    ],
)
def test_the_rarer_ways_to_list_requirements(files):
    found = wanted(files)
    assert (list(map(str, found.wants)), found.packages) == (["torch==2.1.0"], ("scipy",))


@pytest.mark.parametrize(
    "table", ['[tool.uv]\ndev-dependencies = ["ruff"]', '[tool.pdm.dev-dependencies]\ndev = ["ruff"]']
)
def test_the_tools_own_groups(table):
    assert wanted({"pyproject.toml": f"{NAMED}dependencies = {PINS}\n{table}"}, "dev").packages == ("scipy", "ruff")


def test_a_pdm_source_is_an_index():
    source = '[[tool.pdm.source]]\nname = "lab"\nurl = "https://lab.example/simple"'
    found = wanted({"pyproject.toml": f"{NAMED}dependencies = {PINS}\n{source}"})
    assert found.indexes == ("https://lab.example/simple",)


def test_a_package_under_src_is_installed_with_no_build_system():
    found = wanted({"pyproject.toml": f"{NAMED}dependencies = {PINS}", "src/paper/__init__.py": ""})
    assert [each.name for each in found.local] == ["paper"]


def test_a_listed_folder_is_installed_with_no_build_system():
    found = wanted({"requirements.txt": "torch\n./part", "part/pyproject.toml": '[project]\nname = "part"'})
    assert [each.name for each in found.local] == ["part"]


def test_uvs_constraints_and_overrides_count_only_at_the_top():
    limits = '[tool.uv]\nconstraint-dependencies = ["numpy<2"]\noverride-dependencies = ["protobuf>=4", "torch<2.2"]'
    top = wanted({"pyproject.toml": f'{NAMED}dependencies = ["torch"]\n{limits}'})
    assert (list(map(str, top.wants)), top.packages) == (["torch<2.2"], ())
    assert (top.constraints, top.pip.overrides) == (("numpy<2", "protobuf>=4"), ("protobuf>=4",))
    below = wanted({"pyproject.toml": "", "requirements.txt": "./part", "part/pyproject.toml": NAMED + limits})
    assert (below.constraints, below.pip.overrides) == ((), ())
