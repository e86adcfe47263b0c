"""Rolling back and cleaning, on tiny builds."""

import itertools
import shutil
import subprocess
import sys

import pytest
from ansible_collections.gpuplay.stack.plugins.module_utils.core.disk_use import size_of
from ansible_collections.gpuplay.stack.plugins.module_utils.core.records import environment_record
from ansible_collections.gpuplay.stack.plugins.module_utils.core.step import StepError
from ansible_collections.gpuplay.stack.plugins.module_utils.environments import listing, rolling_back, verdicts
from ansible_collections.gpuplay.stack.plugins.module_utils.removal import cleaning

from gpuplay.report.environments import Listed, rollback_text
from gpuplay.report.model import HostResult
from support.cutting import was_cut
from support.small_builds import Lab, put

BROKEN = ("frame", "9", ["base"], {"frame/__init__.py": "raise ImportError"})


def roll_back(lab):
    return rolling_back.roll_back({"prefix": lab.prefix, "name": lab.name, "to": None}, False)


def clean(lab, check_mode=False, **more):
    put(lab.prefix / ".gpuplay")
    given = {"prefix": lab.prefix, "only": None, "only_failed": False, "no_jobs_elsewhere": False, **more}
    return cleaning.clean(given, check_mode)


def version(lab, project="base"):
    return next((path.stem.partition("-")[2] for path in lab.site.glob(f"{project}-*.dist-info")), None)


def record(lab):
    return environment_record(lab.prefix, lab.name)


def test_the_record_and_the_verdict_go_back_and_forward_with_the_build(lab):
    first = record(lab)
    verdicts.note_verdict(lab.prefix, "lab", first["digest"], "proven", {"driver": "550"})
    lab.up(base="3.0", extras=["base>2"])
    second = record(lab)
    verdicts.note_verdict(lab.prefix, "lab", second["digest"], "staged", {})

    builds = roll_back(lab)["builds"]
    assert (version(lab), record(lab)) == ("2.0", {**first, "rolled_back": record(lab)["rolled_back"]})
    assert [each["verdict"]["verdict"] for each in builds] == ["proven", "staged"]
    roll_back(lab)
    assert version(lab) == "3.0" and second.items() <= record(lab).items()
    lab.up(base="4.0")
    assert "rolled_back" not in record(lab)


def test_a_build_that_failed_is_no_way_back(lab):
    assert not lab.up(frame=BROKEN)
    with pytest.raises(StepError, match="no such earlier build"):
        roll_back(lab)
    lab.up(base="3.0")
    assert not lab.up(frame=BROKEN, base="3.0")
    assert [each["kind"] for each in clean(lab, only_failed=True)["waste"]] == ["failed"] * 2
    roll_back(lab)
    assert version(lab) == "2.0"


def test_a_first_build_that_failed_goes_when_one_passes(tmp_path):
    lab = Lab(tmp_path / "prefix")
    assert not lab.up(frame=BROKEN) and lab.up()
    assert len(lab.builds()) == 1 and "failed" not in record(lab)


def test_what_the_user_did_since_holds_after_a_rollback(lab):
    for name in ("stays", "goes"):
        put(lab.link / f"{name}.txt", name)
        lab.by_hand(name, "1")
    lab.up(base="3.0")
    verdicts.note_verdict(lab.prefix, "lab", record(lab)["digest"], "cpu", {})
    (lab.link / "goes.txt").unlink()
    lab.uv("uninstall", "goes")
    lab.by_hand("later", "1")
    put(lab.link / "src/later.txt", "new")

    for base in ("2.0", "3.0"):
        builds = roll_back(lab)["builds"]
        assert [version(lab, each) for each in ("base", "stays", "goes", "later")] == [base, "1", None, "1"]
        assert sorted(path.name for path in lab.link.glob("*.txt")) == ["stays.txt"]
        assert (lab.link / "src/later.txt").read_text() == "new"
    assert builds[0]["verdict"]["packages_changed"]


def test_a_package_that_broke_the_newer_build_is_not_taken_along(lab):
    lab.up(base="3.0")
    lab.by_hand("base", "4.0", files={"base/__init__.py": "raise ImportError"})
    assert lab.python("import frame") is None
    assert "base 4.0" in " ".join(roll_back(lab)["notes"])
    assert (version(lab), lab.python("import frame; print(frame.G)")) == ("2.0", "9.81")
    roll_back(lab)
    assert version(lab) == "4.0"


def edit_in_place(file, line):
    with file.open("a") as stream:
        stream.write(f"\n{line}\n")
    return file


def is_outdated(lab):
    return listing.builds_of(lab.prefix, "lab")[0]["verdict"]["packages_changed"]


@pytest.mark.parametrize("change", ["in place", "by an editor", "a new .pth", "a hook", "none", "results"])
def test_an_edit_that_comes_along_outdates_the_verdict(lab, change):
    verdicts.note_verdict(lab.prefix, "lab", record(lab)["digest"], "cpu", {})
    lab.up(("one", "1"))
    source = lab.site / "frame/__init__.py"
    {
        "in place": lambda: edit_in_place(source, "raise ImportError"),
        "by an editor": lambda: put(source.with_name("new"), "raise ImportError").replace(source),
        "a new .pth": lambda: put(lab.site / "breaker.pth", "import sys; sys.modules['frame'] = None\n"),
        "a hook": lambda: put(lab.link / "etc/conda/activate.d/mine.sh", "export PYTHONHOME=/gone\n"),
        "none": lambda: put(lab.site / "frame/__pycache__/__init__.cpython-399.pyc"),
        "results": lambda: put(lab.link / "result.csv", "1,2"),
    }[change]()

    roll_back(lab)
    assert is_outdated(lab) == (change not in ("none", "results"))
    verdicts.note_verdict(lab.prefix, "lab", record(lab)["digest"], "failed", {})
    assert not is_outdated(lab)


def test_an_edit_that_a_repair_has_undone_does_not_come_back(lab):
    first = lab.link.resolve()
    lab.up(("one", "1"))
    source = edit_in_place(lab.site / "frame/__init__.py", "raise ImportError")
    edit_in_place(lab.site / "base/__init__.py", "MINE = 1")
    assert source.samefile(first / source.relative_to(lab.link))
    assert lab.up(("one", "1"))

    roll_back(lab)
    assert (lab.link.resolve(), lab.python("import base, frame; print(base.MINE, frame.G)")) == (first, "1 9.81")
    assert ["raise ImportError" in text for text in lab.kept().values()] == [True]


def test_clean_frees_what_it_showed_and_nothing_of_the_users(lab):
    lab.up(base="3.0")
    (old,) = (each for each in lab.builds() if each != lab.link.resolve())
    put(old / "result.csv", "1,2")
    mine = [put(lab.prefix / name, "mine") for name in ("builds/lab/backup/a", "cache/notes/a", "cache/downloads/a/b")]
    before, shown = size_of(lab.prefix), clean(lab, check_mode=True)["waste"]
    assert old.exists() and before - size_of(lab.prefix) == 0

    clean(lab, only=[each["path"] for each in shown])
    assert before - size_of(lab.prefix) == pytest.approx(sum(each["size"] for each in shown), abs=60_000)
    assert not old.exists() and lab.kept() == {"result.csv": "1,2"} and all(path.exists() for path in mine)
    assert len(listing.builds_of(lab.prefix, "lab")) == 1 and not clean(lab)["changed"]
    assert lab.up(base="4.0")


def test_clean_leaves_a_build_that_a_job_uses_or_may_use(lab):
    old = lab.link.resolve()
    lab.up(base="3.0")
    with subprocess.Popen([sys.executable, "-c", "input()"], cwd=old, stdin=subprocess.PIPE) as job:
        assert str(job.pid) in clean(lab, no_jobs_elsewhere=True)["notes"][0] and old.exists()
        job.communicate(b"\n")
    put(lab.prefix / "cache/verified/another-machine/stamp.json")
    assert "--no-jobs-elsewhere" in clean(lab)["notes"][0] and old.exists()
    clean(lab, no_jobs_elsewhere=True)
    assert not old.exists()


@pytest.mark.parametrize(("work", "step"), [(roll_back, 1), (clean, 9)])
def test_a_kill_at_any_change_loses_nothing_and_the_next_run_finishes(lab, tmp_path, work, step):
    lab.up(base="3.0")
    (old,) = (each for each in lab.builds() if each != lab.link.resolve())
    put(old / "older.txt", "older")
    put(lab.link / "newer.txt", "newer")
    subprocess.run(["cp", "-a", lab.prefix, tmp_path / "saved"], check=True)
    for number in itertools.count(1, step):
        if not was_cut(number, lambda: work(lab)):
            break
        assert lab.python("import frame; print(frame.G)") == "9.81"
        if work is clean:
            clean(lab)
            assert (version(lab), lab.kept(), len(lab.builds())) == ("3.0", {"older.txt": "older"}, 1)
        elif version(lab) == "3.0":
            roll_back(lab)
            assert (version(lab), (lab.link / "older.txt").read_text()) == ("2.0", "older")
        assert (lab.link / "newer.txt").read_text() == "newer" and record(lab)["digest"] == lab.link.resolve().name
        shutil.rmtree(lab.prefix)
        subprocess.run(["cp", "-a", tmp_path / "saved", lab.prefix], check=True)
    assert number > 10 * step


def test_the_question_names_the_packages_that_change(lab):
    lab.up(base="3.0", extras=["base>2"])
    now, then = builds = [{**each, "frameworks": []} for each in listing.builds_of(lab.prefix, lab.name)]

    def question():
        return rollback_text([HostResult("here")], {"here": Listed("lab", "", record(lab), builds, [(), ()])})

    assert question().endswith("Moves base from 3.0 to 2.0.")
    now["versions"] |= {f"a{number}": "1" for number in range(8)}
    then["versions"]["old"] = "4"
    assert "Adds old 4." in question() and "Removes a0, a1, a2, a3, a4, a5, and 2 more." in question()
    then["versions"] = {}
    assert "Removes" not in question()


def test_packages_that_only_share_a_name_do_not_move_into_each_other(lab):
    conda = [{"package": "tzdata", "version": "2026c"}, {"package": "cuda-version", "version": "11.0"}]
    inner = {"package": "cuda-version", "version": "12.6", "folder": "nvcc"}
    locks = {"conda": conda}, {"conda": [*conda, inner], "wheels": [{"project": "tzdata", "version": "2026.6"}]}
    (build,) = listing.builds_of(lab.prefix, lab.name)[:1]
    builds = [{**build, "frameworks": [], "versions": listing._versions(lock)} for lock in locks]
    question = rollback_text([HostResult("here")], {"here": Listed("lab", "", record(lab), builds, [(), ()])})
    assert question.endswith("Adds cuda-version (conda, in nvcc) 12.6, tzdata 2026.6.") and "Moves" not in question
