from __future__ import annotations

DOCUMENTATION = r"""
module: verified_stamp
short_description: Note what was verified, so that the runner can tell when there is nothing to do
description:
  - The stamp is a cache. Writing it is not reported as a change.
  - A failed verdict removes the host's stamps. A run that a busy GPU cut short leaves none.
  - Nor does an environment with an activation hook of the user's that does more than set variables.
extends_documentation_fragment: [gpuplay.stack.options]
options:
  stamp:
    description: Its C(name), the C(key) of the plan, and the C(watched) paths, a change under which voids it.
    type: dict
    default: {}
  verification:
    description: What the verify role found.
    type: dict
    required: true
"""

EXAMPLES = r"""
- name: Make the next gpuplay up verify again
  gpuplay.stack.verified_stamp:
    prefix: ~/.gpuplay
    verification: {verdict: failed, environments: []}
"""

import contextlib
import json
import shutil
import time
from pathlib import Path

from ..module_utils.contract.results import Result
from ..module_utils.contract.verification import StampArguments
from ..module_utils.core.records import write_atomically
from ..module_utils.core.step import WINDOWS, run_module
from ..module_utils.environments.fingerprint import FORMAT, fingerprint, stamp_folder
from ..module_utils.environments.hooks import has_open_ended_hook
from ..module_utils.environments.windows_fingerprint import fingerprint as windows_fingerprint


def write(parameters: StampArguments, check_mode: bool) -> Result:
    folder = Path(stamp_folder(parameters["prefix"]))
    stamp, verification = parameters["stamp"], parameters["verification"]
    if check_mode:
        return {"changed": False}
    if verification["verdict"] == "failed":
        shutil.rmtree(folder, ignore_errors=True)
    elif stamp and not any(each["problems"] for each in verification["environments"]):
        found = {"verification": verification, "time": int(time.time())}
        with contextlib.suppress(OSError):  # without a stamp the next run is slower, and no less right
            take = windows_fingerprint if WINDOWS else fingerprint
            if any(has_open_ended_hook(Path(path)) for path in stamp["watched"]):
                return {"changed": False}
            state = {"format": FORMAT, "fingerprint": take(stamp["watched"])}
            if not WINDOWS:
                state["quick"] = fingerprint(stamp["watched"], quickly=True)
            write_atomically(folder / f"{stamp['name']}.json", json.dumps({**stamp, **found, **state}) + "\n")
    return {"changed": False}


if __name__ == "__main__":
    run_module(StampArguments, write)
