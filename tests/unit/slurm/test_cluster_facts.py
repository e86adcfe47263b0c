"""One host for all kinds of node, its quota, and a job of the user's own."""

import json
from dataclasses import asdict, replace
from unittest import mock

import pytest
from ansible_collections.gpuplay.stack.plugins.plugin_utils.slurm import proving

from gpuplay.ansible.variables import verify_variables
from gpuplay.facts.cluster import gpu_of_type, guessed, joined, sees_folder
from gpuplay.facts.described import describe_os
from gpuplay.facts.quota import room
from gpuplay.facts.slurm import NodeKind, not_granted
from gpuplay.problems import ProblemError
from gpuplay.wants.model import EnvironmentWants, HostWants
from gpuplay.workflows.cluster import reach_nodes
from gpuplay.workflows.host import Host
from gpuplay.workflows.request import Request
from support.command import ROOT, gpuplay
from support.small_builds import put

KIND = NodeKind("gpu", "", "(null)", (), (), 0, 30)
DF = """\
Filesystem     1024-blocks    Used Available Capacity Mounted on
nas:/home       9000000000 1000000 800000000       1% /home
Filesystem     Inodes IUsed IFree IUse% Mounted on
nas:/home           0     0     0     - /home
"""
GPFS = """\
fileset name:         home
mmlsquota:user:HEADER:version:reserved:reserved:filesystemName:quotaType:id:name:blockUsage:blockQuota:blockLimit:\
blockInDoubt:blockGrace:filesUsage:filesQuota:filesLimit:filesInDoubt:filesGrace:remarks:fid:filesetname:
mmlsquota:user:0:1:::fs:USR:1000:lab:1000:3000:4000:0:none:10:500:600:0:none::1:home:
mmlsquota:user:0:1:::fs:USR:1000:lab:9:10:10:0:none:9:10:10:0:none::2:scratch:
"""
HEAD = "Disk quotas for usr lab (uid 1000):\n Filesystem  kbytes  quota  limit  grace  files  quota  limit  grace\n"


def node(system, gpu, driver, cuda):
    kind = replace(KIND, is_probed=True, gpus=(gpu,), driver=driver)
    return kind, replace(describe_os(system), driver=driver, max_cuda=cuda)


def test_the_cluster_has_every_gpu_and_the_lowest_driver_and_glibc():
    nodes = [
        node("ubuntu24.04", ("H100", "9.0"), "580.95.05", "13.0"),
        node("debian10", ("V100", "7.0"), "535.54.03", "12.2"),
        node("debian12", ("V100", "7.0"), "550.54.15", "12.4"),
    ]
    facts = joined(describe_os("ubuntu22.04"), nodes, [kind for kind, _ in nodes])
    assert [gpu.compute_capability for gpu in facts.gpus] == ["9.0", "7.0"]
    assert (facts.driver, facts.max_cuda, facts.glibc) == ("535.54.03", "12.2", "2.28")


def test_nodes_of_another_processor_are_refused():
    nodes = [node("ubuntu24.04-aarch64", ("GH200", "9.0"), "580.95.05", "13.0")]
    with pytest.raises(ProblemError, match="are aarch64, and this login node is x86_64"):
        joined(describe_os("ubuntu22.04"), nodes, [nodes[0][0]])


@pytest.mark.parametrize(
    ("name", "capability"),
    {
        "a100": "8.0",
        "a100_80gb": "8.0",
        "nvidia_a100-sxm4-40gb": "8.0",
        "a100_1g.5gb": "8.0",
        "v100": "7.0",
        "rtx_3090": "8.6",
        "rtx2080ti": "7.5",
        "h100": "9.0",
        "l40s": "8.9",
        "tesla_t4": "7.5",
        "4090": "8.9",
        **dict.fromkeys(["rtx", "tesla", "", "(null)", "1g.5gb", "gpu2", "avx512", "rocky9", "rack12", "8.6", "mi250"]),
    }.items(),
)
def test_a_sites_name_for_a_gpu(name, capability):
    gpu = gpu_of_type(name)
    assert (gpu and gpu.compute_capability) == capability


@pytest.mark.parametrize(
    ("words", "others", "driver"),
    [
        ({"gpu_type": "a100"}, [], "525.60.13"),
        ({"gpu_type": "a100"}, ["580.95.05", "470.57.02"], "470.57.02"),
        ({"features": "avx512,6248,b200"}, [], "570"),
        ({"partition": "k80"}, [], "470"),
        ({"features": "2080"}, [], None),
    ],
)
def test_a_kind_that_never_ran_gets_a_cautious_driver(words, others, driver):
    assert guessed(replace(KIND, **words), others).driver == driver


def test_storage_is_shared_unless_both_of_a_folders_numbers_differ():
    seen = [
        sees_folder("7 100 /home/lab", there) for there in ("7 90 /home/lab", "8 100 /home/lab", "8 90 /home/lab", "")
    ]
    assert seen == [True, True, False, False]


@pytest.mark.parametrize(
    ("quota", "kib", "files"),
    [
        ("", 800000000, None),
        (HEAD + "/home/a/long/path\n      4000       0 10000       -  900       0 30000       -\n", 6000, 29100),
        (HEAD + " /lustre [4000]  5000 6000       -     [0]       0       0       -\n", 1000, None),
        (HEAD + " nas:/home 5500*  5000 6000 1798000000   10   20   30   0\n", 0, 10),
        (GPFS, 2000, 490),
    ],
)
def test_the_room_that_a_quota_leaves(quota, kib, files):
    assert room(DF, quota) == (kib * 1024, files)


def test_a_job_has_no_right_to_the_gpus_that_it_merely_sees():
    assert not_granted("SLURM_JOB_ID=7\nGRES=gpu:a100:4").code == "gpu-not-granted"
    assert not_granted("SLURM_JOB_ID=7\nCUDA_VISIBLE_DEVICES=NoDevFiles\nGRES=gpu:4").code == "gpu-not-granted"
    assert not_granted("SLURM_JOB_ID=7\nSLURM_JOB_GPUS=0\nGRES=gpu:a100:4") is None
    assert not_granted("SLURM_JOB_ID=7\nGRES=(null)") is None


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("plan --slurm gpu --os debian12", "--os does not go with it"),
        ("plan --slurm 'gpu;id'", "is not like gpu"),
        ("plan --slurm gpu --slurm-gpus a100:0", "is not like a100"),
        ("plan --slurm gpu --slurm-option reboot", "is not like --constraint"),
        ("plan --slurm gpu --install-driver", "--install-driver does not go with --slurm"),
        ("verify --slurm gpu --only-gpu 1", "--only-gpu does not go with --slurm"),
        *(
            (f"{command} --slurm-account lab", "--slurm-account is for Slurm's jobs, and needs --slurm")
            for command in ("up", "plan", "facts", "verify", "doctor", "lock", "bundle")
        ),
        ("plan --slurm-wait 5 --os debian12", "--slurm-wait is for Slurm's jobs"),
        ("doctor --log - --slurm-qos high", "--slurm-qos does not go with it"),
    ],
)
def test_bad_input(line, words):
    run = gpuplay(line)
    assert (run.status, words in run.err) == (2, True), run


def test_a_full_queue_plans_for_the_driver_that_the_environment_was_made_for():
    records = {
        "environments/torch": {"frameworks": [{"name": "torch", "version": "2.9.0", "cuda": "13.0"}]},
        "environments/jax": {"frameworks": [{"name": "jax", "version": "0.6.2", "cuda": None}]},
    }
    kind = {**asdict(KIND), "gpu_type": "a100"}
    answer = {"kinds": [{"kind": kind, "job": {"state": "queued", "reason": "Resources"}}], "storage": ""}
    found = {}
    for name in ("torch", "jax", "new"):
        wants = HostWants((EnvironmentWants(name, ()),), slurm=("gpu",))
        host = Host("login", facts=replace(describe_os("debian12"), records=records), wants=wants)
        with mock.patch("gpuplay.workflows.cluster.probe_nodes", return_value={"login": answer}):
            reach_nodes([host], Request(mock.Mock(), mock.Mock()))
        found[name] = host.facts.max_cuda
        assert verify_variables("proven", host.facts, (), host.facts.max_cuda)["verify_max_cuda"] == ""
    assert found == {"torch": "13.0", "jax": "12.0", "new": "12.0"}


def test_gpu_names_only_the_kinds_that_tell_nothing():
    queued = {"state": "queued", "reason": "Resources"}
    kinds = [{"kind": {**asdict(KIND), "gpu_type": each}, "job": queued} for each in ("v100", "fast")]
    wants = HostWants((EnvironmentWants("torch", ()),), slurm=("gpu",), gpus=("RTX 6000 Ada",), driver="580")
    host = Host("login", facts=describe_os("debian12"), wants=wants)
    with mock.patch("gpuplay.workflows.cluster.probe_nodes", return_value={"login": {"kinds": kinds, "storage": ""}}):
        reach_nodes([host], Request(mock.Mock(), mock.Mock()))
    assert ([gpu.compute_capability for gpu in host.facts.gpus], host.facts.driver) == (["7.0", "8.9"], "580")


def test_a_queue_holds_back_the_users_check_and_the_stress_test_for_the_command_that_finishes():
    request = {"name": "jax", "python": "/e/python", "goal": "cpu", "gpus": [], "command": "exit 1", "stress": 9}
    staged = {"name": "jax", "verdict": "cpu", "frameworks": [], "checks": [], "problems": []}
    shell = mock.Mock(return_value=f"gpuplay-answer:{json.dumps([[], staged])}")
    asked = {"kinds": [{"kind": asdict(KIND), "gpus": []}], "wait": 1, "later": "gpuplay verify"}
    with mock.patch.object(proving, "run_jobs", return_value=[{"state": "queued", "reason": "Resources"}]):
        result = proving.prove(shell, asked, "", request)
    assert result["problems"][0]["fix"].endswith("--env jax '--check=exit 1' --stress=9")
    assert {check["name"] for check in result["checks"] if check["status"] == "not-run"} == {"check", "stress", "slurm"}
    assert '"command": null, "stress": 0' in shell.call_args[0][0]


def test_a_file_may_name_the_partition_for_a_typed_account(tmp_path):
    put(tmp_path / "gpuplay.yml", "slurm: gpu\nslurm_qos: high\n")
    assert gpuplay(f"plan -f {tmp_path}/gpuplay.yml --os debian12 --cpu --slurm-account lab").status == 0


@pytest.mark.parametrize("cuda", [None, "12.6"])
def test_verify_asks_a_queue_for_no_gpu_for_cpu_builds(tmp_path, cuda):
    record = json.loads((ROOT / "tests/unit/stored/0.2.0/records/environments/train.json").read_text())
    record["frameworks"] = [{**each, "cuda": cuda} for each in record["frameworks"]]
    put(tmp_path / "records/environments/train.json", json.dumps(record))
    answer = {"kinds": [{"kind": asdict(KIND), "job": {"state": "queued", "reason": "Resources"}}], "storage": ""}
    with (
        mock.patch("gpuplay.workflows.cluster.probe_nodes", return_value={"localhost": answer}) as probe,
        mock.patch("gpuplay.workflows.verify.run_on_hosts", return_value={}),
    ):
        run = gpuplay(f"verify --slurm batch --json --prefix {tmp_path}")
    assert probe.call_args[0][1]["localhost"]["wants_gpu"] == bool(cuda)
    assert run.codes == ["action-required"] * bool(cuda)
