"""Libraries that were proved in another environment, or as they arrived."""

import os

import pytest
from ansible_collections.gpuplay.stack.plugins.module_utils.environments import contents, unpacking

from support.small_builds import FRAME, LIBRARY, Lab


@pytest.fixture
def first(tmp_path):
    lab = Lab(tmp_path / "prefix", "first", with_hashes=True)
    assert lab.up()
    return lab


def damage(library, keeps_its_time):
    before = library.stat()
    with library.open("r+") as stream:
        stream.seek(1000)
        stream.write("damage")
    if keeps_its_time:
        os.utime(library, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_library_that_another_build_has_proved_is_not_hashed_again(first, monkeypatch):
    hashed, digest = [], contents.digest
    monkeypatch.setattr(contents, "digest", lambda path: hashed.append(os.path.basename(path)) or digest(path))
    for name in ("second", "third"):
        assert Lab(first.prefix, name).up()
    assert "libframe.so" not in hashed and "__init__.py" in hashed


@pytest.mark.parametrize("keeps_its_time", [False, True])
def test_damage_to_the_shared_library_does_not_reach_the_second(first, keeps_its_time):
    damage(first.site / "frame/libframe.so", keeps_its_time)
    second = Lab(first.prefix, "second")
    assert second.up()
    assert (second.site / "frame/libframe.so").read_text() == LIBRARY


def test_a_ledger_that_cannot_be_read_only_costs_the_hashing(first):
    (first.link / contents.LEDGER).write_text("{")
    assert Lab(first.prefix, "second").up()


def unpacked(prefix):
    """A lab whose framework has just been downloaded."""
    lab = Lab(prefix, with_hashes=True)
    with unpacking.unpacking(prefix, None) as arrived:
        arrived({**lab.locked(*FRAME), "size": unpacking.LEAST_WHEEL_BYTES})
    return lab


def test_a_library_is_hashed_while_others_download_and_not_again(tmp_path, monkeypatch):
    hashed, digest = [], contents.digest
    monkeypatch.setattr(contents, "digest", lambda path: hashed.append(os.path.basename(path)) or digest(path))
    lab = unpacked(tmp_path)
    assert hashed == ["libframe.so"]
    assert lab.up()
    assert hashed.count("libframe.so") == 1
    assert list(tmp_path.glob("cache/tmp/trial*")) == []


@pytest.mark.parametrize("keeps_its_time", [False, True])
def test_damage_between_the_download_and_the_install_is_mended(tmp_path, keeps_its_time):
    lab = unpacked(tmp_path)
    (library,) = tmp_path.glob("cache/tmp/**/libframe.so")
    damage(library, keeps_its_time)
    assert lab.up()
    assert (lab.site / "frame/libframe.so").read_text() == LIBRARY


def test_a_cache_that_was_damaged_before_the_download_is_not_vouched_for(first):
    damage(first.site / "frame/libframe.so", keeps_its_time=True)
    second = unpacked(first.prefix)
    assert second.up()
    assert (second.site / "frame/libframe.so").read_text() == LIBRARY
