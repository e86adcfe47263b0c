"""Source packages and repositories whose setup.py imports torch, and wheels as their makers name them."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

from gpuplay.facts.described import describe_os, with_described
from gpuplay.wants.merge import host_wants
from gpuplay.wants.wants_file import read_inventory_variables
from gpuplay.workflows.host import Host
from gpuplay.workflows.request import Pins
from gpuplay.workflows.supply import Supply
from support import binaries
from support.package_server import wheel

SETUP = """import torch
open({built!r}, "w").close()
from setuptools import setup
from torch.utils.cpp_extension import CUDAExtension
setup(name={name!r}, version={version!r}, install_requires=["einops"], ext_modules=[CUDAExtension("k", ["k.cu"])])
"""


def setup_py(name, version):
    return SETUP.format(name=name, version=version, built=str(Path("was-built").resolve()))


def publish_tools(server):
    for name in ("einops", "wheel", "ninja", "packaging", "psutil"):
        server.publish(name, "1.0")
    backend = "class __legacy__:\n    def get_requires_for_build_wheel(*_, **__): exec(open('setup.py').read())\n"
    server.publish("setuptools", "69.0", files={"setuptools/__init__.py": "", "setuptools/build_meta.py": backend})
    server.publish_conda("gxx_linux-64", "11.4")


def publish_source(server, name, version, more=None):
    stem, data = f"{name.replace('-', '_')}-{version}", io.BytesIO()
    files = {
        "setup.py": setup_py(name, version),
        "PKG-INFO": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        **(more or {}),
    }
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{stem}/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    server.link(name, f"{stem}.tar.gz", data.getvalue())


def repository(folder, name, versions):
    """Each version is a commit with a tag, a year after the last, from June 2023 on. Returns the commits."""
    git, commits = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.org"], []
    folder.mkdir(parents=True)
    subprocess.run([*git, "init", "-q"], check=True)
    (folder / "k.cu").touch()
    for year, version in enumerate(versions, 2023):
        env = {**os.environ, "GIT_COMMITTER_DATE": f"{year}-06-01T12:00:00Z"}
        (folder / "setup.py").write_text(setup_py(name, version))
        for words in (["add", "."], ["commit", "-qm", version], ["tag", f"v{version}"]):
            subprocess.run([*git, *words], env=env, check=True)
        commits.append(subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip())
    return commits


def cuda_wheel(name, version, tag="cp312-cp312-linux_x86_64", architectures=(80, 90), holding=b""):
    library = binaries.elf(binaries.container(*((binaries.CUBIN, each) for each in architectures))) + holding
    return wheel(name, version, tag=tag, files={"kernels.so": library})


def planned(gpu="4090", pins=Pins(), records=None, **settings):  # noqa: B008
    """The host as `up` plans it, and its supply."""
    facts = with_described(describe_os("ubuntu22.04"), (gpu,), "580")
    facts.records.update(records or {})
    layer = read_inventory_variables(
        {f"gpuplay_{name}": value for name, value in settings.items()}, Path("x").resolve()
    )
    host = Host("node", facts=facts, wants=host_wants([], [layer], facts))
    return host, Supply(pins, False, [host])


def supplied(*arguments, **settings):
    """With its variables."""
    host, supply = planned(*arguments, **settings)
    return host, supply(host) if host.status == "ok" else None
