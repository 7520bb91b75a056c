import runpy
from pathlib import Path

import pytest

find_problem = runpy.run_path(str(Path(__file__).parents[1] / "check_platform.py"))["find_problem"]


@pytest.mark.parametrize(
    ("version", "platform", "machine", "remedy"),
    [
        ((3, 10), "linux-x86_64", "x86_64", "Install 3.13"),
        ((3, 15), "win-amd64", "AMD64", "Install 3.13"),
        ((3, 13), "win-arm64", "ARM64", "64-bit x86"),
        ((3, 13), "macosx-10.13-universal2", "x86_64", "Intel Macs"),
    ],
)
def test_a_machine_that_cannot_install_is_told_what_to_get(version, platform, machine, remedy):
    assert remedy in find_problem(version, platform, machine)


def test_the_others_pass():
    assert find_problem((3, 11), "linux-aarch64", "aarch64") is None
    assert find_problem((3, 14), "macosx-10.13-universal2", "arm64") is None
