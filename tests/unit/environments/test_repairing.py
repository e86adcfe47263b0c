"""A repair takes nothing from under a job, and one that was cut short is taken back."""

import os
import signal
import subprocess
from contextlib import contextmanager

import pytest
from ansible_collections.gpuplay.stack.plugins.module_utils.core.journal import Journal
from ansible_collections.gpuplay.stack.plugins.module_utils.core.step import StepError
from ansible_collections.gpuplay.stack.plugins.module_utils.environments import repair
from ansible_collections.gpuplay.stack.plugins.module_utils.environments.rolling_back import roll_back
from ansible_collections.gpuplay.stack.plugins.module_utils.removal.prefix import remove_environment

from support.cutting import was_cut
from support.small_builds import SITE, put

STATE = "import base, fast, frame; print(base.__version__, fast.__version__, frame.G)"
MENDED = "2.0 0.6 1.62"


def spoil(lab):
    lab.by_hand("fast", "0.6")
    lab.by_hand("base", "0.1", files={"base/__init__.py": "raise ImportError"})
    put(lab.site / "frame/__init__.py", "import base\nG = 1.62\n")


def kept_packages(lab):
    return {name.split("/")[3] for name in lab.kept()}


@contextmanager
def job_in(lab):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=lab.link) as process:
        yield process


def cut_at_trial(lab, number, cut=lambda: os.kill(os.getpid(), signal.SIGKILL), more=()):
    """The first trial has none of the user's changes."""
    verify, calls = lab._verify, []

    def cutting(environment):
        calls.append(environment)
        return cut() if len(calls) > number else verify(environment)

    lab._verify = cutting
    lab.up(*more)


def test_nothing_is_taken_from_under_a_job(lab):
    spoil(lab)
    with job_in(lab) as job:
        assert not lab.up() and lab.kept() == {}
        assert f"process {job.pid} (cat)" in lab.problems[0]["message"] and "base 0.1" in lab.problems[0]["message"]
    assert lab.up() and lab.python(STATE) == MENDED


def test_a_replacement_is_repaired_beside_jobs_seen_and_unseen(lab):
    spoil(lab)
    put(lab.prefix / "cache/verified/another-machine/stamp.json")
    with job_in(lab):
        assert lab.up(("one", "1")) and lab.python(STATE) == MENDED


def test_where_jobs_cannot_be_seen_asking_again_is_the_users_word_for_one_repair(lab):
    put(lab.prefix / "cache/verified/another-machine/stamp.json")
    for _ in range(2):
        spoil(lab)
        assert not lab.up() and "cannot be seen" in lab.problems[0]["message"]
        assert lab.up() and lab.python(STATE) == MENDED


@pytest.mark.parametrize(("trial", "more"), [(1, []), (2, []), (3, []), (1, [("one", "1")])])
def test_the_next_run_finishes_a_repair_that_was_killed(lab, trial, more):
    spoil(lab)
    assert was_cut(0, lambda: cut_at_trial(lab, trial))
    assert lab.up(*more) and lab.python(STATE) == MENDED
    assert kept_packages(lab) == {"base", "base-0.1.dist-info"} and "cut short" in lab.notes[0]


def test_a_kill_at_any_change_loses_nothing(lab, monkeypatch):
    put(lab.site / "breaker.pth", "import sys; sys.modules['frame'] = None\n")  # so every change must come back
    lab.by_hand("base", "1.5")
    put(lab.site / "frame/__init__.py", "G = 1.62\n")

    def files():
        found = (path for path in lab.site.rglob("*") if path.name != "direct_url.json")  # which `settle` removes
        return {path: path.read_bytes() for path in found if path.is_file()}

    before, surveyed = files(), []
    with monkeypatch.context() as patch:
        patch.setattr(
            repair, "repair", lambda _, environment, failure, __: surveyed.append(environment) or (failure, [])
        )
        lab.up()
    failure = lab._verify(surveyed[0])
    for number in range(1, 1000, 5):
        cut = was_cut(number, lambda: repair.repair(lab.prefix, surveyed[0], failure, lambda: failure))
        repair.put_back(lab.prefix, lab.name, lab.link.resolve())
        assert files() == before, number
        if not cut:
            break
    assert number > 20 and not cut


def test_an_error_puts_all_back_at_once(lab):
    spoil(lab)
    with pytest.raises(ZeroDivisionError):
        cut_at_trial(lab, 2, lambda: 1 / 0)
    assert lab.uv("freeze").split() == ["base==0.1", "fast==0.6", "frame==1.0"] and lab.kept() == {}


def test_what_the_user_did_since_the_kill_comes_first(lab):
    spoil(lab)
    assert was_cut(0, lambda: cut_at_trial(lab, 1))
    lab.by_hand("fast", "0.7")
    put(lab.site / "frame/__init__.py", "import base\nG = 3.71\n")
    assert lab.up() and lab.python(STATE) == "2.0 0.7 3.71"
    assert "1.62" in lab.kept()[f"{SITE}/frame/__init__.py"] and "fast 0.6" in lab.notes[1]


def test_putting_back_waits_for_a_job_and_says_where_the_changes_are(lab):
    spoil(lab)
    assert was_cut(0, lambda: cut_at_trial(lab, 1))
    with job_in(lab), pytest.raises(StepError, match="kept/lab"):
        lab.up()


def test_a_rollback_takes_along_what_a_killed_repair_held(lab):
    assert lab.up(("one", "1"))
    spoil(lab)
    assert was_cut(0, lambda: cut_at_trial(lab, 1, more=[("one", "1")]))
    roll_back({"prefix": lab.prefix, "name": lab.name, "to": None}, False)
    assert lab.python(STATE) == MENDED


def test_a_removal_names_the_place_of_what_a_killed_repair_held(lab):
    spoil(lab)
    assert was_cut(0, lambda: cut_at_trial(lab, 1))
    notes = remove_environment(Journal(lab.prefix, "environments/lab"), lab.name)
    (folder,) = lab.prefix.glob("kept/lab/*")
    assert str(folder) in notes[-1] and "fast" in kept_packages(lab)
