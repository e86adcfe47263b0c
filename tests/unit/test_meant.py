import pytest

from gpuplay.meant import meant
from gpuplay.problems import InputError

PROJECTS = {"torch": None, "paper": "/home/li/paper", "inner": "/home/li/paper/third_party/inner"}


@pytest.mark.parametrize(
    ("named", "folder", "expected"),
    [
        ("torch", "/home/li/paper", "torch"),
        (None, "/home/li/paper", "paper"),
        (None, "/home/li/paper/third_party", "paper"),
        (None, "/home/li/paper/third_party/inner/src", "inner"),
    ],
)
def test_a_name_comes_first_and_then_the_nearest_project(named, folder, expected):
    assert meant(PROJECTS, named, folder) == expected


def test_the_only_one_is_meant_from_anywhere():
    assert meant({"paper": "/home/li/paper"}, None, "/tmp") == "paper"


@pytest.mark.parametrize(
    ("projects", "named", "folder", "said"),
    [
        (PROJECTS, None, "/home/li/paper2", "--env.*inner, paper, torch"),
        ({**PROJECTS, "old": "/home/li/paper"}, None, "/home/li/paper", "meant: old, paper[.]"),
        (PROJECTS, "jax", "/home/li/paper", "named jax.*inner, paper, torch"),
        ({}, None, "/", "gpuplay up"),
    ],
)
def test_doubt_is_an_error_that_lists_them(projects, named, folder, said):
    with pytest.raises(InputError, match=said):
        meant(projects, named, folder)


def test_a_project_with_no_environment_is_told_how_to_get_one_beside_several(tmp_path):
    (tmp_path / "requirements.txt").touch()
    with pytest.raises(InputError, match=r"`gpuplay up \.` there makes one.*--env a; for that of /b, add --env b\."):
        meant({"a": "/a", "b": "/b"}, None, str(tmp_path))
