"""`proven` on hardware, and then real faults. The tests follow one machine's life."""

import shutil
import subprocess
from pathlib import Path

import pytest
from ansible_collections.gpuplay.stack.plugins.action.verify import packed_checks
from ansible_collections.gpuplay.stack.plugins.module_utils.environments.verify import verify

KERNELS = ("torch.matmul", "torch.convolution", "torch.backward")
TRAIN = "import torch; torch.nn.Conv2d(3, 8, 3).to('{0}')(torch.ones(2, 3, 8, 8, device='{0}')).sum().backward()"


def on_gpu(environment, names):
    checks = environment["checks"]
    return {check["name"]: check["status"] for check in checks if check["gpu"] is not None and check["name"] in names}


def expected(bench, names):
    return dict.fromkeys(names, "passed" if bench.verdict == "proven" else "not-run")


def test_facts_name_the_gpu_as_nvidia_smi_does(bench, facts):
    query = ["nvidia-smi", "--query-gpu=name,uuid,compute_cap", "--format=csv,noheader"]
    said = subprocess.run(query, env=bench.environ(), capture_output=True, text=True, check=True).stdout.splitlines()
    for gpu, line in zip(facts["gpus"], said, strict=True):
        assert {gpu["name"], gpu["uuid"], gpu["compute_capability"]} <= set(line.split(", "))


def test_verify_proves_the_machines_own_python(bench):
    run = bench.prove(f"verify --python={bench.torch}")
    assert (run.status, run.host["verdict"]) == (0, bench.verdict), run
    assert on_gpu(run.host["verification"]["environments"][0], KERNELS) == expected(bench, KERNELS)


def test_up_proves_what_it_installs(bench, installed):
    assert on_gpu(installed.host["verification"]["environments"][0], KERNELS) == expected(bench, KERNELS)
    script = f'. {installed.environment["path"]}/bin/activate && python -c "$0"'
    device = "cuda" if bench.verdict == "proven" else "cpu"
    subprocess.run(["bash", "-euc", script, TRAIN.format(device)], env=bench.environ(), check=True)


def test_a_rerun_changes_nothing(bench, up, installed):
    run = bench.prove(up)
    assert (run.host["verdict"], run.host["changed"], "verified_at" in run.host) == (bench.verdict, False, True), run


def test_doctor_finds_nothing_with_the_gpu_named_by_its_uuid(bench, facts, installed):
    (number,) = {check["gpu"] for check in installed.host["verification"]["environments"][0]["checks"]} - {None}
    run = bench.prove("doctor --env job", CUDA_VISIBLE_DEVICES=facts["gpus"][number]["uuid"][:16])
    assert (run.status, run.codes, run.host["verdict"]) == (0, [], bench.verdict), run


@pytest.mark.parametrize("value", ["", "99"])
def test_hidden_devices_stay_hidden(bench, up, installed, value):
    build = Path(installed.environment["path"]).resolve()
    if bench.proving and not value:  # a rehearsal's --gpu lapses at the first up without it, which changes the record
        bench.gpuplay(up, CUDA_VISIBLE_DEVICES=value)
    run = bench.gpuplay("verify" if value else up, CUDA_VISIBLE_DEVICES=value)
    assert (run.status, run.codes, run.host["verdict"]) == (1, ["no-gpu"], "failed"), run
    assert (run.host["changed"], Path(installed.environment["path"]).resolve()) == (False, build)


@pytest.mark.parametrize("command", ["verify", "doctor"])
def test_a_stub_is_not_taken_for_the_driver(bench, installed, stub, command):
    run = bench.gpuplay(f"{command} --env job", **stub)
    assert run.status == 1, run
    assert "library-shadowed" in run.codes


def test_a_full_gpu_is_busy_which_neither_rebuilds_nor_holds_back_a_new_build(bench, up, installed, other_job):
    def state(line):
        run = bench.gpuplay(line, CUDA_CACHE_DISABLE="1")  # under another variable, no earlier proof stands
        assert (run.status, run.codes, run.host["verdict"]) == (5, ["gpu-busy"], "staged"), run
        return Path(installed.environment["path"]).resolve(), run.host["changed"]

    first = Path(installed.environment["path"]).resolve()
    assert state("verify") == state(up) == (first, False)
    assert state(f"{up} --with iniconfig")[0] != first
    assert other_job.poll() is None


def test_once_it_is_free_it_is_proven_again_and_so_are_the_samples(bench, facts, installed, monkeypatch):
    """With the machine's own nvcc, where it has one."""
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    for name, value in bench.variables.items():
        monkeypatch.setenv(name, value)
    environment = {"name": "job", "python": f"{installed.environment['path']}/bin/python", "nvcc": nvcc}
    arguments = {"goal": bench.verdict, "gpus": facts["gpus"], "visible_gpus": [], "max_cuda": "", "timeout": 120}
    result = verify({**arguments, "environments": [environment], "checks": packed_checks()}, False)["verification"]
    assert (result["verdict"], result["environments"][0]["problems"]) == (bench.verdict, [])
    names = (*KERNELS, *(f"sample.{name}" for name in ("device_query", "bandwidth", "black_scholes") if nvcc))
    assert on_gpu(result["environments"][0], names) == expected(bench, names)
