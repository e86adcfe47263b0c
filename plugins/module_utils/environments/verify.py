"""Checks each environment in turn, and gives the host one verdict."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import partial
from typing import Callable, cast

from ..contract.verification import (
    GpuToVerify,
    UncheckedGpu,
    Verdict,
    VerifiedEnvironment,
    VerifyArguments,
    VerifyResult,
)
from ..core.controller_watch import delete_if_ended
from ..core.step import StepError
from .verify_start import Json, host_path, start

Start = Callable[[str, Json], Json]
_start_here: Start = partial(start, on_scratch=delete_if_ended)
_WORST_FIRST: tuple[Verdict, ...] = ("failed", "staged", "cpu", "proven")


def verify(arguments: VerifyArguments, check_mode: bool, start: Start = _start_here) -> VerifyResult:
    chosen = sorted(set(arguments["visible_gpus"]))
    gpus = _numbered([gpu for gpu in arguments["gpus"] if not gpu.get("withheld")], chosen)
    withheld = [_withheld(gpu) for gpu in arguments["gpus"] if gpu.get("withheld")]
    environments = arguments["environments"]
    if check_mode:
        environments = [each for each in environments if os.path.exists(host_path(each["python"]))]
        if not environments:
            return {"changed": False, "skipped": True, "verification": {"verdict": None, "environments": []}}
    if not environments:
        raise StepError("check-failed", "There is no environment to verify.", "Run gpuplay up, or give --python.")

    shared = {
        "goal": arguments["goal"],
        "gpus": gpus,
        "chosen": chosen,
        "max_cuda": arguments["max_cuda"],
        "timeout": arguments["timeout"],
        "installing": bool(arguments.get("installing")) and not check_mode,
        "device_variables": arguments.get("device_variables") or {},
    }
    results = [cast(VerifiedEnvironment, start(arguments["checks"], {**each, **shared})) for each in environments]
    for result in results:
        result.setdefault("unchecked_gpus", []).extend(withheld)
    return {"changed": False, "verification": {"verdict": worst(results), "environments": results}}


def worst(results: Iterable[VerifiedEnvironment]) -> Verdict:
    return min((result["verdict"] for result in results), key=_WORST_FIRST.index)


def _numbered(gpus: list[GpuToVerify], chosen: list[int]) -> list[Json]:
    for number in chosen:
        if not 0 <= number < len(gpus):
            raise StepError("no-gpu", f"There is no GPU {number}: the host has {len(gpus)}, numbered from 0.")
    numbered = []
    for number, gpu in enumerate(gpus):
        name, capability = gpu.get("name") or "GPU", str(gpu.get("compute_capability") or "")
        if (number in chosen or not chosen) and not re.fullmatch(r"\d+\.\d", capability):
            raise StepError("facts-unreadable", f"GPU {number} ({name}) needs a compute_capability such as 8.6.")
        identity = {"uuid": gpu.get("uuid") or "", "bus_id": gpu.get("bus_id") or ""}
        numbered.append({"number": number, "name": name, "capability": capability, **identity})
    return numbered


def _withheld(gpu: GpuToVerify) -> UncheckedGpu:
    name = gpu.get("name") or "GPU"
    reason = f"The {name} at {gpu.get('bus_id')} was not checked: the driver does not show it to this process."
    return {"gpu": None, "name": name, "reason": reason}
