"""Started from an activated shell, gpuplay's own command line is no job."""

import os
import shlex
import subprocess
import sys

import pytest
from ansible_collections.gpuplay.stack.plugins.module_utils.core.step import StepError
from ansible_collections.gpuplay.stack.plugins.module_utils.environments.jobs import require_no_jobs

ASK = """
import sys, time, pathlib
from ansible_collections.gpuplay.stack.plugins.module_utils.environments.jobs import jobs_in
while not pathlib.Path("started").exists():
    time.sleep(0.01)
print(*(job.split()[1] for job in jobs_in(pathlib.Path(sys.argv[1]))))
"""


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("touch started; {} 2>&1 | tee log | tail -n 1", ""),
        ("touch started; yes | cat | {} | cat", ""),
        ("mkfifo go; {{ sh -c ': >started; read line <go' & {}; echo >go; }} | cat", "(sh)"),
    ],
)
def test_its_pipeline_is_no_job_but_a_script_beside_it_is(tmp_path, line, found):
    build = tmp_path / "builds/lab/one"
    build.mkdir(parents=True)
    command = line.format(shlex.join([sys.executable, "-c", ASK, str(build)]))
    activated = {**os.environ, "CONDA_PREFIX": str(build)}
    done = subprocess.run(["sh", "-c", command], env=activated, cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == (found, "")


def test_a_shell_that_stands_in_the_build_is_told_to_leave_it(tmp_path, monkeypatch):
    (build := tmp_path / "builds/lab/one").mkdir(parents=True)
    monkeypatch.chdir(build)
    with pytest.raises(StepError) as refusal:
        require_no_jobs(build)
    assert "cd out of it" in str(refusal.value.result())
    monkeypatch.chdir(tmp_path)
    require_no_jobs(build)
