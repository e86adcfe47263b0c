"""What a project's file says reaches the lock: the real uv and rattler, against a loopback index."""

import hashlib
import json
from pathlib import Path

import pytest

from support.command import gpuplay
from support.package_server import package_server, source_package
from support.small_stack import HOST, LINUX


def lock(*lines, name="needs.txt", typed=""):
    text = "\n".join(["torch", *lines]) if name.endswith(".txt") else json.dumps({"dependencies": ["pytorch", *lines]})
    Path(name).write_text(text)
    return gpuplay(f"lock {typed} -f sources.yml -r {name} --json {HOST}")


def locked(run, kind="wheels"):
    assert run.status == 0, run
    files = json.loads(Path("gpuplay.lock").read_text())["kinds"][0]["environments"][0][kind]
    return {file.get("project") or file["package"]: file for file in files}


def hash_of(published, kind="sha256"):
    return f"--hash={kind}:{hashlib.new(kind, published[1]).hexdigest()}"


def assert_refused(run, code, word):
    assert (run.status, run.codes[:1]) == (1, [code]) and word in run.host["problems"][0]["message"], run


@pytest.mark.parametrize(("kind", "hashed"), [("sha256", True), ("sha256", False), ("sha512", True)])
def test_a_file_has_to_have_one_of_its_hashes(stack, kind, hashed):
    right, wrong = hash_of(stack.publish("a", "1.0", hashed=hashed), kind), hash_of(("", b""), kind)
    assert locked(lock(f"a==1.0 {wrong} {right}"))["a"]["name"] == "a-1.0-py3-none-any.whl"
    assert_refused(lock(f"a==1.0 {wrong}"), "checksum-mismatch", "a-1.0-py3-none-any.whl")
    run = gpuplay(f"plan --locked -f sources.yml -r needs.txt --json {HOST}")
    assert run.codes == ["lock-mismatch"] and "rule out a-1.0" in run.out


def test_a_listed_file_beats_a_better_fitting_one(stack):
    stack.publish("a", "1.0", tag=LINUX)
    assert locked(lock(f"a==1.0 {hash_of(stack.publish('a', '1.0'))}"))["a"]["name"] == "a-1.0-py3-none-any.whl"


def test_where_all_is_hashed_a_dependency_has_to_be(stack):
    torch = f"torch==2.16.0 {hash_of(('', stack.pages[f'/files/torch-2.16.0-{LINUX}.whl']))}"
    a, b = (f"{name}==1.0 {hash_of(stack.publish(name, '1.0', needs))}" for name, needs in (("a", ["b"]), ("b", [])))
    assert_refused(lock(torch, a), "checksum-mismatch", "none for these: b.")
    assert set(locked(lock(torch, a, b))) == {"a", "b", "torch", "torchvision", "numpy"}


def test_a_frameworks_hash_holds_until_the_user_names_it(stack):
    line = f"torch==2.16.0 {hash_of(('', b''))}"
    assert_refused(lock(line), "checksum-mismatch", "torch-2.16.0")
    assert locked(lock(line, typed="torch"))["torch"]["version"] == "2.16.0"


def test_build_settings_and_the_kind_of_file(stack):
    stack.publish("setuptools", "80.0")
    stack.publish("wheel", "0.45")
    stack.publish("a", "1.0")
    stack.publish("a", "3.0rc1")
    for version in ("1.0", "2.0"):
        stack.link("a", *source_package("a", version))
    wheel, source = "a-1.0-py3-none-any.whl", "a-2.0.tar.gz"
    for lines, name, settings in [
        (["a -C cuda=on"], source, ["cuda=on"]),
        (["a -C cuda=off"], source, ["cuda=off"]),
        (["a", "--only-binary :all:"], wheel, None),
        (["a==1.0", "--only-binary :all: --no-binary a"], "a-1.0.tar.gz", None),
        (["a -C cuda=on", "--prefer-binary"], wheel, None),
        (["a>1", "--pre"], "a-3.0rc1-py3-none-any.whl", None),
    ]:
        file = locked(lock(*lines))["a"]
        assert (file["name"], file.get("config_settings")) == (name, settings)


@pytest.mark.parametrize("line", ["-i {}/simple", "--no-index -f {}/simple/ours/"])
def test_a_files_own_index_takes_the_place_of_pypi(stack, line):
    stack.publish("ours", "99.0")
    stack.publish("mistyped", "1.0")
    with package_server() as private:
        private.publish("ours", "1.0", ["numpy"])
        assert locked(lock(line.format(private.url), "ours"))["ours"]["version"] == "1.0"
        assert_refused(lock(line.format(private.url), "mistyped"), "source-unavailable", "mistyped")


def test_a_variable_opens_a_private_index_and_is_written_nowhere(stack, monkeypatch, tmp_path):
    monkeypatch.setenv("LOGIN", "li:open-sesame")
    monkeypatch.setenv("TEAM", "plainwords")
    with package_server() as private:
        private.login = "li:open-sesame"
        private.publish("ours", "1.0", index="plainwords/simple")
        run = lock(f"--extra-index-url {private.url.replace('//', '//${LOGIN}@')}/${{TEAM}}/simple", "ours")
        assert locked(run)["ours"]["version"] == "1.0"
        exported = gpuplay(f"plan -f sources.yml -r needs.txt --export out --json {HOST}")
    assert exported.status == 0, exported
    written = [path.read_text() for path in (tmp_path / "gpuplay.lock", *tmp_path.glob("out/**/*.yml"))]
    assert len(written) > 1
    assert not any(word in text for text in (*written, run.out, exported.out) for word in ("sesame", "plainwords"))


def test_a_marker_on_pythons_patch_is_judged_for_the_one_that_conda_gives(stack):
    stack.publish("a", "1.0")
    stack.publish("b", "1.0", ["a; python_full_version >= '3.12.1'"])
    assert "a" in locked(lock("b"))


def test_a_constraint_holds_for_what_conda_brings(stack):
    stack.publish_conda("pip", "26.0", ["python", "setuptools"])
    stack.publish_conda("setuptools", "80.0", ["python"])
    stack.publish("setuptools", "59.5.0")
    Path("limits.txt").write_text("setuptools<60\nabsent<2")
    assert locked(lock("-c limits.txt"))["setuptools"]["version"] == "59.5.0"


def test_condas_versions(stack):
    for version in ("1.1", "1.2", "1.2.5", "1.3", "2.0"):
        stack.publish("a", version, ["absent"] if version == "1.3" else [])
        stack.publish_conda("tool", version)
    stack.publish_conda("python", "3.12.9")
    run = lock("a 1.1|1.2|1.3", "tool 1.1.*|1.2.*", "python>=3.12,<3.12.5", name="environment.yml")
    versions = {name: file["version"] for name, file in (locked(run) | locked(run, "conda")).items()}
    assert (versions["a"], versions["tool"], versions["python"]) == ("1.2", "1.2.5", "3.12.1")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("no-such[gpu]", "No package named no-such exists on the indexes asked: http"),
        ("no-such", "No package named no-such exists"),
        ("a==9", "No release a==9 exists"),
        ("a", "all versions of a"),
    ],
)
def test_what_an_index_lacks_is_named(stack, line, words):
    stack.publish("a", "1.0", ["absent"])
    assert_refused(lock(line), "source-unavailable", words)


def test_a_mirror_that_lacks_the_framework_is_at_fault(stack):
    Path("sources.yml").write_text(Path("sources.yml").read_text().replace("/simple", "/wrong"))
    assert_refused(lock(), "source-unavailable", "/wrong")
