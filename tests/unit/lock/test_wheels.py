"""The real uv against a loopback index that stands in for PyPI and for the vendors' own."""

import hashlib
from urllib.parse import quote

import pytest
from ansible_collections.gpuplay.stack.plugins.module_utils.core.paths import cached
from ansible_collections.gpuplay.stack.plugins.module_utils.transfer.locked_files import fetch_files

from gpuplay.ansible.source_variables import source_variables
from gpuplay.ansible.variables import host_variables
from gpuplay.facts.described import describe_os, with_described
from gpuplay.lock import conda
from gpuplay.lock import environment as locking
from gpuplay.lock.addresses import addresses_for
from gpuplay.lock.model import Platform
from gpuplay.problems import ProblemError
from gpuplay.resolve.host import plan_host
from gpuplay.wants import values
from gpuplay.wants.merge import host_wants
from gpuplay.wants.model import Source
from support.containers import free_port
from support.package_server import wheel

LINUX = "cp312-cp312-manylinux_2_28_x86_64"


@pytest.fixture
def lock(packages, monkeypatch):
    """Gives the locked wheels by project, and the roles' variables."""
    monkeypatch.setattr(conda, "solve", lambda *_: [])
    packages.publish("numpy", "2.0.0", tag=LINUX)

    def lock_for(want, gpu="4090", indexes=None, vendor="", **settings):
        sources = {name: Source((packages.url + vendor,)) for name in ("pytorch", "paddle")}
        sources["pypi"] = Source(indexes or (f"{packages.url}/simple",))
        facts = with_described(describe_os("ubuntu22.04"), (gpu,), "580")
        wants = host_wants([], [{"wants": (values.want(want),), "addresses": sources, **settings}], facts)
        plan = plan_host(facts, wants)
        (environment,) = plan.environments
        addresses = addresses_for(wants, [], environment.builds)
        locked = locking.lock_environment(environment, Platform(facts.platform, facts.glibc), addresses)
        variables = host_variables(plan, facts, wants, {environment.name: locked}, [])
        variables |= source_variables(plan, addresses, {})
        return {file["project"]: file for file in locked.wheels}, variables

    return lock_for


@pytest.fixture
def torch(packages):
    packages.publish("nvidia-cudnn-cu13", "9.28.1.4")
    packages.publish("torch", "2.16.0", ["nvidia-cudnn-cu13"], tag=LINUX)
    packages.publish("torchvision", "0.29.2", ["torch"], tag=LINUX)


def fetch(folder, files, variables):
    fetch_files(folder, list(files.values()), variables["conda_addresses"], variables["conda_credentials"])
    return sorted(cached(folder, file).name for file in files.values() if cached(folder, file).exists())


@pytest.mark.parametrize("hashed", [True, False])
def test_a_vendors_build_is_locked_and_fetched_from_its_own_index(packages, lock, tmp_path, hashed):
    packages.publish("torch", "2.14.1", tag=LINUX)
    for name, version in (("torch", "2.14.1+cu126"), ("torchvision", "0.29.1+cu126")):
        packages.publish(name, version, tag=LINUX, index="whl/cu126", hashed=hashed)
    files, variables = lock("torch", gpu="1080ti")
    assert packages.url not in str(files)
    assert fetch(tmp_path, files, variables)[1] == f"torch-2.14.1+cu126-{LINUX}.whl"


def publish_flat(server, folder, *wheels):
    """As mirrors.aliyun.com lists its PyTorch wheels: one folder, with relative links and no hashes."""
    server.pages |= {f"{folder}/{name}": data for name, data in wheels}
    links = "".join(f'<tr><td><a href="{quote(name)}">{name}</a></td></tr>' for name, _ in wheels)
    server.pages[f"{folder}/"] = f'<table><tr><td><a href="../">Parent directory/</a></td></tr>{links}</table>'.encode()


@pytest.mark.parametrize("flat", [True, False])
@pytest.mark.parametrize("given", ["/pytorch-wheels", "/pytorch-wheels/cu126/"])
def test_a_mirror_of_pytorchs_folder_serves_as_an_index_or_as_a_list_of_files(packages, lock, tmp_path, flat, given):
    wheels = [wheel("torch", "2.14.1+cu126", tag=LINUX), wheel("torchvision", "0.29.1+cu126", tag=LINUX)]
    if flat:
        publish_flat(packages, "/pytorch-wheels/cu126", *wheels)
    for name, data in () if flat else wheels:
        packages.link(name.partition("-")[0], name, data, "pytorch-wheels/cu126")
    files, variables = lock("torch", gpu="1080ti", vendor=given)
    fetch(tmp_path, files, variables)
    assert cached(tmp_path, files["torch"]).read_bytes() == wheels[0][1]


def test_pytorchs_index_may_forbid_what_it_lacks_and_may_not_fail_otherwise(packages, lock):
    for name, version in (("torch", "2.14.1+cu126"), ("torchvision", "0.29.1+cu126")):
        packages.publish(name, version, tag=LINUX, index="whl/cu126")
    packages.publish("torchaudio", "2.11.0", tag=LINUX)
    packages.missing = (403, b"")
    assert lock("torch", gpu="1080ti", **{"with": ("torchaudio",)})[0]["torchaudio"]["version"] == "2.11.0"
    packages.pages["/whl/cu126/torchaudio/"] = 401
    with pytest.raises(ProblemError, match="whl/cu126 refused"):
        lock("torch", gpu="1080ti", **{"with": ("torchaudio",)})


@pytest.mark.parametrize("project", ["triton", "other"])
def test_a_file_whose_name_two_indexes_have_is_downloaded_once(packages, lock, tmp_path, project):
    packages.publish("torch", "2.14.1+cu126", [project], tag=LINUX, index="whl/cu126")
    packages.publish("torchvision", "0.29.1+cu126", tag=LINUX, index="whl/cu126")
    name, data = packages.publish(project, "3.2.0", tag=LINUX, index="whl/cu126")
    _, twin = wheel(project, "3.2.0", tag=LINUX, files={"another.py": ""})
    packages.pages[f"/pypi/{name}"] = twin
    link = f'<a href="/pypi/{name}#sha256={hashlib.sha256(twin).hexdigest()}">{name}</a>'
    packages.pages[f"/simple/{project}/"] = link.encode()
    files, variables = lock("torch", gpu="1080ti")
    packages.requests.clear()
    fetch(tmp_path, files, variables)
    assert cached(tmp_path, files[project]).read_bytes() == data
    assert [path for path, _ in packages.requests if path.endswith(name)] == [f"/files/{name}"]


def test_a_cpu_twin_on_the_index_is_not_taken_for_pypis_build(packages, lock, torch):
    packages.publish("torch", "2.16.0+cpu", tag=LINUX)
    assert lock("torch")[0]["torch"]["version"] == "2.16.0"


def test_the_wheel_is_the_hosts_and_not_the_controllers(packages, lock, torch):
    for tag in ("cp312-cp312-manylinux_2_39_x86_64", "cp312-cp312-win_amd64", "cp311-cp311-linux_x86_64", LINUX):
        packages.publish("fast", "1.0", tag=tag)
    assert lock("torch", **{"with": ("fast",)})[0]["fast"]["name"] == f"fast-1.0-{LINUX}.whl"


def test_two_wheels_that_own_one_file_are_never_locked_together(packages, lock, torch):
    packages.publish("nvidia-cudnn-cu12", "9.28.1.4")
    with pytest.raises(ProblemError, match="nvidia-cudnn-cu12 and nvidia-cudnn-cu13 would overwrite"):
        lock("torch", **{"with": ("nvidia-cudnn-cu12",)})


def test_an_old_stack_gets_the_packages_of_its_day_from_an_index_with_no_dates(packages, lock):
    for name, version, requires in [
        ("tensorflow", "2.4.0", ["protobuf"]),
        ("numpy", "1.19.4", []),
        ("protobuf", "3.14.0", []),
        ("protobuf", "3.20.3", []),
        ("protobuf", "4.24.4", []),
        ("later", "1.0", ["protobuf>=3.20"]),
    ]:
        packages.publish(name, version, requires)
    assert lock("tf==2.4.0", gpu="3090")[0]["protobuf"]["version"] == "3.14.0"
    assert lock("tf==2.4.0", gpu="3090", **{"with": ("later",)})[0]["protobuf"]["version"] == "3.20.3"


def test_a_dead_mirror_is_passed_over_and_a_login_stays_out_of_the_addresses(
    packages, lock, torch, tmp_path, monkeypatch
):
    monkeypatch.setattr("time.sleep", lambda _: None)
    packages.login = "li:secret"
    dead, private = f"http://127.0.0.1:{free_port()}/simple", packages.url.replace("//", "//li:secret@") + "/simple"
    files, variables = lock("torch", indexes=(dead, private))
    assert len(fetch(tmp_path, files, variables)) == 4
    assert "secret" not in str([variables["conda_addresses"], variables["conda_environments"]])


def test_a_package_that_no_index_has_is_named(lock, torch):
    with pytest.raises(ProblemError, match="no-such-thing") as refused:
        lock("torch", **{"with": ("no-such-thing",)})
    assert refused.value.problems[0].code == "source-unavailable"
