"""An environment's builds over time: what `list`, `run`, `rollback` and `clean` ask of a host, and what it keeps."""

from typing import Annotated, Literal, Optional, TypedDict

from .arguments import Default, HostPath
from .environments import EnvironmentRecord
from .files import InPrefix
from .results import Result
from .verification import FoundFramework, Hardware, Verdict, Verification


class Left(TypedDict):
    """etc/gpuplay/record.json in a build, written as another takes its place."""

    format: int
    time: float
    record: EnvironmentRecord
    # The user's files and packages that the other had as well. Those that it lacks later, the user has removed.
    shared: list[str]


class Judged(TypedDict):
    """cache/verdicts/NAME/DIGEST/HOST.json"""

    format: int
    verdict: Verdict
    time: float
    host: str
    hardware: Hardware
    packages: str  # a digest of their names and versions, or "edited"; empty where it is not known
    size: int
    sized: str  # the state of the build for which the size holds


class ListedVerdict(TypedDict):
    verdict: Verdict
    time: float
    other_host: Optional[str]  # where that is one that shares the prefix
    hardware: Hardware
    packages_changed: bool


class ListedBuild(TypedDict):
    digest: str
    path: str
    frameworks: list[FoundFramework]
    versions: dict[str, str]  # of the packages in its lock; empty where that is not known
    size: int
    verdict: Optional[ListedVerdict]
    last_used: Optional[float]


class Listing(Result):
    builds: dict[str, list[ListedBuild]]  # by environment: the one in use, and then the earlier ones, newest first


class VerdictArguments(InPrefix):
    verification: Verification
    hardware: Annotated[Hardware, Default({})]


class RollbackArguments(InPrefix):
    name: str
    to: Optional[str]


class RolledBack(Result):
    record: EnvironmentRecord  # without its lock
    builds: list[ListedBuild]


class Waste(TypedDict):
    kind: Literal["cache", "failed", "old"]
    path: str
    environment: Optional[str]
    size: int  # that removing it frees, after those before it


class CleanArguments(InPrefix):
    only: Optional[list[str]]
    only_failed: Annotated[bool, Default(False)]
    no_jobs_elsewhere: Annotated[bool, Default(False)]


class Cleaning(Result):
    waste: list[Waste]


class RunArguments(TypedDict):
    path: HostPath
    command: list[str]


class Ran(Result):
    status: int
    output: str  # Base64, as is the next
    errors: str
