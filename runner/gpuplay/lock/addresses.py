"""Where each source is, for one host: the user's word first, then their settings, then the usual place."""

from __future__ import annotations

import base64
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from urllib.parse import unquote, urlsplit

from ansible_collections.gpuplay.stack.plugins.module_utils.transfer import addresses as on_hosts

from gpuplay import __version__
from gpuplay.lock.mirrors import CHANNEL, Mirrors
from gpuplay.lock.model import controller_cache
from gpuplay.matrix.addons import SOURCE
from gpuplay.matrix.builds import Build
from gpuplay.resolve.environments.servers import left_out
from gpuplay.text import without_own_secrets
from gpuplay.wants.model import HostWants

_TSINGHUA = {
    "pypi": "https://pypi.tuna.tsinghua.edu.cn/simple",
    CHANNEL: "https://mirrors.tuna.tsinghua.edu.cn/anaconda/cloud/conda-forge",
}
_PYTORCH_IN_CHINA = ("https://mirrors.nju.edu.cn/pytorch/whl", "https://mirrors.aliyun.com/pytorch-wheels")
_PUBLIC_SERVERS = re.compile(r"(.+\.)?(pytorch\.org|pypi\.org|tuna\.tsinghua\.edu\.cn)")


@dataclass(frozen=True)
class Addresses:
    """Each in the order to try them. They may hold logins, so they are never shown or stored as they are."""

    indexes: tuple[str, ...]
    extra_indexes: tuple[str, ...]
    channels: tuple[str, ...]
    vendors: dict[str, tuple[str, ...]]  # PyTorch's and Paddle's own indexes, by vendor_key
    trusted_hosts: tuple[str, ...]
    other_channels: tuple[str, ...]  # from conda's settings; nothing is installed from them
    makers: tuple[str, ...] = ()  # in place of the servers of add-ons' makers

    def then(self, other: Addresses) -> Addresses:
        """With the other's as the ones to fall back on. Its private indexes must not lose to PyPI, though."""
        private = [index for index in other.indexes[:1] if has_secret(index) and is_public_source(self.indexes[0])]
        return replace(
            self,
            indexes=_unique((*private, *self.indexes, *other.indexes)),
            extra_indexes=_unique((*self.extra_indexes, *filter(has_secret, other.extra_indexes))),
            channels=_unique(self.channels + other.channels),
        )


def _remembered(name: str, ask: Callable[[], str]) -> str:
    """The libraries that know the usual addresses take longer to import than a whole rerun may."""
    path = controller_cache() / "usual" / f"{name}-{__version__}"
    with suppress(OSError, ValueError):
        if known := re.fullmatch(r"(https://\S+)\n", path.read_text(encoding="ascii")):
            return known[1]
    address = ask()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{name}.{os.getpid()}")
        draft.write_text(f"{address}\n", encoding="ascii")
        draft.replace(path)
    return address


@cache
def usual_index() -> str:
    def ask() -> str:
        from unearth import PackageFinder

        return str(PackageFinder().sources[0]["url"])

    return _remembered("index", ask)


@cache
def usual_channel() -> str:
    def ask() -> str:
        from rattler import Channel

        return str(Channel(CHANNEL).base_url)

    return _remembered("channel", ask)


def _unique(addresses: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(address.rstrip("/") for address in addresses if address))


def chosen_mirrors(wants: HostWants, source: str) -> tuple[str, ...]:
    """Those that gpuplay was told of, as against those in pip's and conda's settings."""
    return _unique(wants.source(source).urls) or _unique([_TSINGHUA[source] if wants.mirror else None])


def addresses_for(wants: HostWants, settings: Sequence[Mirrors], builds: Iterable[Build]) -> Addresses:
    """An address of the user's own replaces the usual one: they may have set it to keep traffic inside."""

    def of(source: str, own: Iterable[str | None], usual: Callable[[], str]) -> tuple[str, ...]:
        chosen = chosen_mirrors(wants, source)
        return chosen if wants.source(source).urls else _unique([*chosen, *(_unique(own) or [usual()])])

    return Addresses(
        indexes=of("pypi", (each.index for each in settings), usual_index),
        extra_indexes=_unique(u for each in settings for u in each.extra_indexes if not left_out(u, wants.sources)),
        channels=of(CHANNEL, (url for each in settings for url in each.channels), usual_channel),
        vendors={vendor_key(build): _vendor_addresses(build, wants) for build in builds if build.index},
        trusted_hosts=_unique(host for each in settings for host in each.trusted_hosts),
        other_channels=_unique(url for each in settings for url in each.other_channels),
        makers=_unique(wants.source(SOURCE).urls),
    )


def vendor_key(build: Build) -> str:
    return build.origin + urlsplit(build.index).path.rstrip("/")


def _vendor_addresses(build: Build, wants: HostWants) -> tuple[str, ...]:
    """A mirror stands for the server's root. One of PyTorch's may stand for its folder whl, or for one inside that."""
    path = urlsplit(build.index).path

    def at(mirror: str) -> tuple[str, ...]:
        if build.origin != "pytorch":
            return (joined(mirror, path),)
        mirror = re.sub(r"/(cpu|cu\d+)(?=$|\?)", "", mirror)
        both = (joined(mirror, path), joined(mirror, path.removeprefix("/whl")))
        return both[::-1] if urlsplit(mirror).path.endswith(("/whl", "wheels")) else both

    if mirrors := _unique(wants.source(build.origin).urls):
        return tuple(address for mirror in mirrors for address in at(mirror))
    nearby = _PYTORCH_IN_CHINA if wants.mirror and build.origin == "pytorch" else ()
    return (*(at(mirror)[0] for mirror in nearby), build.index)


def joined(address: str, path: str) -> str:
    parts = urlsplit(address)
    return parts._replace(path=parts.path.rstrip("/") + path).geturl()


def page_of(index: str, project: str) -> str:
    return joined(index, f"/{project}/")


def is_index(address: str) -> bool:
    """As against one page of links, or one file."""
    return not urlsplit(address).path.endswith((".html", ".whl"))


def is_public_source(address: str) -> bool:
    """It holds nothing of the user's, so that another may stand in for it."""
    usual = (usual_index().rstrip("/"), usual_channel().rstrip("/"))
    return address.rstrip("/") in usual or bool(_PUBLIC_SERVERS.fullmatch(urlsplit(address).hostname or ""))


def has_secret(address: str) -> bool:
    return public(address) != urlsplit(address).geturl()


def fallbacks(failed: str, was_refusal: bool, others: Sequence[str]) -> list[str]:
    """A private source gives way only to another private one: a public one may hold a stranger's package."""
    is_private = has_secret(failed) or (was_refusal and not is_public_source(failed))
    return [other for other in others if has_secret(other) or not is_private]


def without_login(address: str) -> tuple[str, dict[str, str]]:
    """The bare address, and the Authorization header for its host."""
    parts = urlsplit(address)
    login, _, host = parts.netloc.rpartition("@")
    if not login.strip("*"):  # a lock hides a login behind stars
        return parts._replace(netloc=host).geturl() if login else address, {}
    user, _, password = login.partition(":")
    token = base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode()).decode()
    return parts._replace(netloc=host).geturl(), {host: f"Basic {token}"}


def public(address: str) -> str:
    """Fit to be shown and written down."""
    return on_hosts.public(without_own_secrets(address))


@cache
def _say_once(line: str) -> None:
    print(line, file=sys.stderr)


def name_passed_over(addresses: Sequence[str], served: str) -> None:
    for address in addresses[: addresses.index(served)]:
        _say_once(f"gpuplay: {public(address)} failed or lacks a package, so {public(served)} was used to lock.")
