"""The module and the role, with real child processes and a "torch" that misbehaves as it is imported."""

import ast
import json
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import pytest
from ansible_collections.gpuplay.stack.plugins.action.verify import FILES, packed_checks
from ansible_collections.gpuplay.stack.plugins.module_utils.core.step import StepError
from ansible_collections.gpuplay.stack.plugins.module_utils.environments import verify_start
from ansible_collections.gpuplay.stack.plugins.module_utils.environments.verify import verify

from gpuplay.doctor.checks import with_cause

GPU = {"name": "RTX 4090", "compute_capability": "8.9"}
ROLE = {"import_role": {"name": "gpuplay.stack.verify"}}


def make_environment(folder: Path, torch: str | None = None) -> dict:
    venv.create(folder, symlinks=True)
    if torch is not None:
        (next(folder.glob("lib/*/site-packages")) / "torch.py").write_text(torch)
    return {"name": folder.name, "python": str(folder / "bin/python")}


def run(*environments: dict, check_mode: bool = False, **more) -> dict:
    parameters = {"goal": "staged", "gpus": [GPU], "visible_gpus": [], "max_cuda": "", "timeout": 60}
    return verify({**parameters, "environments": environments, "checks": packed_checks(), **more}, check_mode)


def problems(result: dict) -> list[dict]:
    assert result["verification"]["verdict"] == "failed"
    return list(map(with_cause, result["verification"]["environments"][0]["problems"]))


@pytest.mark.parametrize(
    ("torch", "code", "words"),
    [
        (None, "library-missing", "none of torch"),
        ("import os; os.abort()", "check-failed", "crashed with SIGABRT"),
        ("import os; os.kill(os.getpid(), 4)", "cpu-no-avx", "SIGILL"),
        ("import os; os._exit(0)", "check-failed", "ended early"),
        ("raise ImportError('libcudnn.so.9: cannot open shared object file')", "library-missing", "libcudnn.so.9"),
        ("raise ImportError('undefined symbol: _dl_sym, version GLIBC_PRIVATE')", "glibc-mismatch", "_dl_sym"),
    ],
)
def test_a_bad_import_is_a_finding(tmp_path: Path, torch: str | None, code: str, words: str) -> None:
    (problem,) = problems(run(make_environment(tmp_path, torch)))
    assert problem["code"] == code
    assert words in problem["message"]


def test_a_hang_is_a_finding(tmp_path: Path) -> None:
    (problem,) = problems(run(make_environment(tmp_path, "import time; time.sleep(600)"), timeout=2))
    assert "did not finish in 2 s" in problem["message"]


def test_an_expected_framework_must_be_there(tmp_path: Path) -> None:
    (problem,) = problems(run({**make_environment(tmp_path), "frameworks": [{"name": "jax", "version": "0.6.2"}]}))
    assert (problem["code"], "No module named 'jax'" in problem["message"]) == ("library-missing", True)


@pytest.mark.parametrize("python", ["/no/such/python", "/bin/true", "/bin/false"])
def test_what_is_no_python_earns_nothing(python: str) -> None:
    assert problems(run({"name": "x", "python": python}))[0]["code"] == "python-mismatch"


def test_a_python_that_may_not_be_run_is_not_mended_by_another_up(tmp_path: Path) -> None:
    (tmp_path / "python").touch()
    (problem,) = problems(run({"name": "x", "python": str(tmp_path / "python"), "managed": True}))
    assert "noexec" in problem["fix"]


def test_leaves_nothing_behind(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    litter = "import os, tempfile; tempfile.mkdtemp(); os.mkdir(os.path.expanduser('~/.cache')); raise OSError('done')"
    environment = make_environment(tmp_path / "env", litter)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    before = set(tmp_path.rglob("*"))
    assert "done" in problems(run(environment))[0]["message"]
    assert set(tmp_path.rglob("*")) == before


def test_check_mode_skips_only_what_is_not_there(tmp_path: Path) -> None:
    absent = {"name": "absent", "python": str(tmp_path / "absent")}
    assert run(absent, check_mode=True)["skipped"]
    result = run(absent, make_environment(tmp_path / "present"), check_mode=True)
    assert [each["name"] for each in result["verification"]["environments"]] == ["present"]


def test_only_the_visible_gpus_are_checked(tmp_path: Path) -> None:
    result = run(make_environment(tmp_path, ""), gpus=[GPU] * 3, visible_gpus=[2])
    assert {check["gpu"] for check in result["verification"]["environments"][0]["checks"]} == {None, 2}


@pytest.mark.parametrize(
    ("more", "words"),
    [({"visible_gpus": [1]}, "no GPU 1"), ({"gpus": [{"name": "x"}]}, "compute_capability"), ({}, "no environment")],
)
def test_bad_input_is_named(more: dict, words: str) -> None:
    with pytest.raises(StepError, match=words):
        run(**more)


def test_the_scripts_keep_to_the_syntax_of_python_3_6() -> None:
    scripts = [*FILES.rglob("*.py"), Path(verify_start.__file__)]
    assert len(scripts) > 10
    for script in scripts:
        tree = ast.parse(script.read_text(), feature_version=(3, 6))
        imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
        assert not imported & {"__future__", "dataclasses"}, script


def playbook(tmp_path: Path, hosts: str, variables: dict, tasks: list, *more: str) -> subprocess.CompletedProcess:
    play = {"hosts": hosts, "gather_facts": False, "vars": variables, "tasks": tasks}
    (tmp_path / "play.yml").write_text(json.dumps([play]))
    return subprocess.run(
        [sys.executable, "-m", "ansible", "playbook", str(tmp_path / "play.yml"), *more],
        env={**os.environ, "ANSIBLE_HOME": str(tmp_path), "ANSIBLE_REMOTE_TEMP": str(tmp_path), "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("strict", [True, False])
def test_the_role_keeps_a_hosts_text_as_text(tmp_path: Path, strict: bool) -> None:
    environment = make_environment(tmp_path / "env", "raise ImportError('{{ 6 * 7 }}')")
    variables = {"verify_goal": "cpu", "verify_environments": [environment], "verify_strict": strict}
    tasks = [ROLE, {"debug": {"var": "verify_results.verdict"}}]
    if not strict:
        tasks.append({"debug": {"msg": "{{ verify_results.environments[0].problems }}"}})
    done = playbook(tmp_path, "localhost", variables, tasks)
    assert done.returncode == (2 if strict else 0), done.stdout + done.stderr
    assert "ImportError: {{ 6 * 7 }}" in done.stdout
    assert "changed=0" in done.stdout


def test_only_an_install_leaves_bytecode(tmp_path: Path) -> None:
    environment = make_environment(tmp_path, "")
    run(environment, goal="proven")
    assert not list(tmp_path.rglob("*.pyc"))
    run(environment, installing=True)
    assert [path.name.split(".")[0] for path in tmp_path.rglob("*.pyc")] == ["torch"]


def test_an_editable_project_gets_no_bytecode(tmp_path: Path) -> None:
    environment = make_environment(tmp_path / "env", "")
    site = next(tmp_path.glob("env/lib/*/site-packages"))
    files = {
        site / "paper-1.dist-info/METADATA": "Name: paper\nVersion: 1\n",
        site / "paper-1.dist-info/RECORD": "_editable_paper.pth,,\n",
        site / "_editable_paper.pth": f"{tmp_path}/paper\n",
        site / "helper.py": "",
        tmp_path / "paper/paper.py": "import helper",
    }
    for path, text in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    run({**environment, "packages": ["paper"]}, installing=True)
    assert {path.name.split(".")[0] for path in tmp_path.rglob("*.pyc")} == {"torch", "helper"}


def test_a_host_needs_no_python_but_the_one_to_check(tmp_path: Path) -> None:
    """No module runs on either host, so the Python may be older than Ansible allows, or not there at all."""
    pythons = {
        "there": make_environment(tmp_path / "it's 环境", "raise ImportError('ran')")["python"],
        "absent": "/no/py",
    }
    hosts = {
        name: {"ansible_connection": "local", "ansible_python_interpreter": each} for name, each in pythons.items()
    }
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    variables = {
        "verify_goal": "cpu",
        "verify_environments": [{"name": "x", "python": "{{ ansible_python_interpreter }}"}],
    }
    done = playbook(tmp_path, "all", variables, [ROLE], "-i", str(tmp_path / "hosts.json"))
    assert "Importing torch failed: ImportError: ran" in done.stdout, done.stdout
    assert "/no/py could not run the checks" in done.stdout
