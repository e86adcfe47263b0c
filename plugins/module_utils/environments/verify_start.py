"""Unpacks the checks and starts them under an environment's own Python. They do all the judging.

Stands alone and keeps to Python 3.6: on a host with no Python that is new enough for modules, the verify action
sends this text to the environment's.
"""

# ruff: noqa: UP006, UP035
import base64
import io
import json
import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path
from typing import Any, Callable, Dict, Optional

Json = Dict[str, Any]
# More child processes than can run one after another for one GPU, or for the checks that need none.
MOST_CHILDREN = 32


def start(checks: str, request: Json, on_scratch: Callable[[str], None] = lambda folder: None) -> Json:
    scratch = tempfile.mkdtemp(prefix="gpuplay-verify-", dir=executable_temp())
    on_scratch(scratch)
    try:
        with zipfile.ZipFile(io.BytesIO(base64.b64decode(checks))) as archive:
            archive.extractall(scratch)
        return _run(Path(scratch), dict(request, python=host_path(request["python"])))
    finally:
        # On Windows a virus scanner or a stuck process can hold a file, which must not cost the results.
        shutil.rmtree(scratch, ignore_errors=True)


def host_path(python: str) -> str:
    """Links stay as they are: a virtual environment's python is one."""
    python = os.path.expanduser(python)
    return os.path.abspath(shutil.which(python) or python)


def executable_temp() -> Optional[str]:
    """The samples run where they are built, and hardened hosts mount /tmp with noexec."""
    if os.name == "nt":  # nvcc and the older frameworks fail under a user name that is not ASCII
        is_ascii = max(tempfile.gettempdir()) < "\x80"
        return None if is_ascii else os.path.join(os.environ["SYSTEMROOT"], "Temp")
    for folder in (tempfile.gettempdir(), "/var/tmp", os.path.expanduser("~")):
        if os.access(folder, os.W_OK) and not os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0):
            return folder
    return None


def _run(scratch: Path, request: Json) -> Json:
    work = scratch / "work"
    work.mkdir()
    asked, answer = work / "request.json", work / "answer.json"
    asked.write_text(json.dumps(request), encoding="utf-8")
    try:
        done = subprocess.run(
            [request["python"], "-B", str(scratch / "run_checks.py"), "environment", str(asked), str(answer)],
            cwd=str(work),
            env={**os.environ, **request["device_variables"]},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            timeout=request["timeout"] * MOST_CHILDREN * (1 + len(request["gpus"])) + 2 * (request.get("stress") or 0),
            check=False,
        )
    except PermissionError as error:
        return unusable(request, str(error), fix="Check that you may run it, and that its disk is not mounted noexec.")
    except (OSError, subprocess.TimeoutExpired) as error:
        return unusable(request, str(error))
    if done.returncode != 0 or not answer.exists():
        return unusable(request, done.stderr.decode("utf-8", "replace"), done.returncode)
    result: Json = json.loads(answer.read_text(encoding="utf-8"))
    return result


def unusable(request: Json, output: str, status: int = 0, fix: str = "") -> Json:
    reason = " ".join(output.strip().splitlines()[-3:]) or f"it gave no answer (exit status {status})"
    message = f"{request['python']} could not run the checks: {reason}"
    usual = "Run gpuplay up again." if request.get("managed") else "Give the path of a working Python, 3.6 or later."
    return {
        "name": request["name"],
        "verdict": "failed",
        "python": None,
        "frameworks": [],
        "checks": [{"name": "python", "gpu": None, "status": "failed", "detail": message}],
        "problems": [{"code": "python-mismatch", "message": message, "fix": fix or usual}],
    }
