"""An environment: as it is planned, as the survey finds it, and as its host records it."""

from typing import Annotated, Literal, Optional, TypedDict

from .arguments import Default, HostPath
from .compiling import Installed, ToBuild
from .files import InPrefix, LockedFile, Sources
from .results import Result
from .verification import (
    EnvironmentToVerify,
    FoundFramework,
    Hardware,
    VerifiedEnvironment,
    VerifyArguments,
    VerifyResult,
)
from .wants import Remembered


class Packages(TypedDict):
    """The lock."""

    conda: list[LockedFile]
    wheels: list[LockedFile]


# A pin that --relax moved. `to` is None until the lock has settled it.
Relaxed = TypedDict("Relaxed", {"name": str, "from": str, "to": Optional[str]})


class _Dated(TypedDict, total=False):
    as_of: str
    relaxed: list[Relaxed]
    prebuilt: list[str]  # the add-ons that came as wheels, and so need no compiler


class Choice(_Dated):
    """While the wants lead to the same choice, the lock stays."""

    wants_digest: str
    frameworks: list[FoundFramework]
    python: str
    cuda: Optional[str]
    cudnn: Optional[str]
    nvcc: Optional[str]
    extras: list[str]


class Description(Choice, total=False):
    """What the host records beside the lock."""

    project: Optional[str]  # its folder on the controller
    usual_name: Optional[str]
    projects: list[str]  # what the lock holds; any other was added by hand
    checks: EnvironmentToVerify  # {env} stands for the build's path
    only_gpus: list[int]
    wants: Remembered


class EnvironmentRecord(TypedDict, total=False):
    """records/environments/NAME.json. It has a Description and the lock from the first build's end on."""

    format: int
    links: list[str]  # outside the prefix
    failed: bool  # a first build, which came into use though it did not pass
    rolled_back: str  # the day on which rollback put this build in use
    building: str  # on Windows, the digest of the build that is under way
    digest: str
    conda: list[LockedFile]
    wheels: list[LockedFile]
    wants_digest: str
    frameworks: list[FoundFramework]
    python: str
    cuda: Optional[str]
    cudnn: Optional[str]
    nvcc: Optional[str]
    extras: list[str]
    as_of: str
    relaxed: list[Relaxed]
    prebuilt: list[str]
    project: Optional[str]
    usual_name: Optional[str]
    wants: Remembered
    projects: list[str]
    checks: EnvironmentToVerify
    only_gpus: list[int]


class Variables(TypedDict):
    """{env} and {site} stand for the build and its site-packages. A folder to prepend may be a pattern."""

    set: dict[str, str]
    prepend: dict[str, list[str]]


class _Planned(Packages):
    name: str
    python: str
    digest: str  # of the lock
    variables: Variables
    needs_cudnn: bool
    link_libraries: bool
    clear_executable_stacks: bool
    record: Description


class Environment(_Planned, total=False):
    built: list[ToBuild]
    dropped: list[str]  # the packages of the user's own that are not to be carried over
    companions: list[str]  # the pins of the packages that are released with its frameworks
    planned_over: dict[str, Optional[str]]  # what the host's record said when the plan was made


class Missing(TypedDict):
    """By the step that installs them."""

    conda: list[LockedFile]
    cuda: list[LockedFile]
    cudnn: list[LockedFile]
    wheels: list[LockedFile]


class Surveyed(Environment):
    path: str  # of its build
    missing: Missing
    unbuilt: list[ToBuild]
    builds_differ: bool  # some are unbuilt, or no longer wanted
    replaces: Optional[str]  # the build that is in use, where that is another
    repair_with: Optional[str]  # the conda program, where the build may hold changes of the user's


class Ledger(TypedDict):
    """etc/gpuplay/ledger.json in a build. Files are named from the build's top."""

    format: int
    locked: list[str]  # the packages that gpuplay installed
    linked: bool  # files that can be edited may still be links into a cache
    written: dict[str, str]  # the sha256 of each file of gpuplay's that no package's record has right; "" for no file
    built: dict[str, Installed]  # by project
    seen: dict[str, str]  # the size and times of each file, when it last had the right hash


class TakenOut(TypedDict):
    title: str
    files: list[str]
    listing: str  # of a package; "" for an edit
    releases: dict[str, str]


class Repairing(TypedDict):
    """etc/gpuplay/repair.json in a build, from before a repair takes the user's changes out until it has ended."""

    kept: str  # the folder under kept/NAME that holds them
    changes: list[TakenOut]


class SurveyArguments(InPrefix):
    environments: list[Environment]
    conda: HostPath
    origin: Annotated[str, Default("")]


class Survey(Result):
    environments: list[Surveyed]
    files: list[LockedFile]  # to download


class BuildArguments(InPrefix):
    environments: list[Surveyed]


class CondaArguments(BuildArguments):
    conda: HostPath
    part: Literal["conda", "cuda", "cudnn"]


class WheelArguments(BuildArguments, Sources):
    pass


class BuiltWheels(Result):
    wheels: dict[str, str]  # their paths on the host, by their keys


class RepairArguments(VerifyArguments):
    repair: Optional[BuildArguments]


class Repaired(VerifyResult, total=False):
    notes: list[str]


class PublishArguments(BuildArguments):
    verified: Annotated[list[VerifiedEnvironment], Default([])]
    hardware: Annotated[Hardware, Default({})]
    shell_init: Annotated[bool, Default(False)]
    jupyter: Annotated[bool, Default(False)]
    users_conda: Optional[str]
    cuda_home: Optional[str]


class Publication(Result):
    published: bool
