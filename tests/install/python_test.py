import sys

import pytest

from user import MAIN_OUTPUT, ROOT, blocks, promised_output, run

PIP = [sys.executable, "-m", "pip"]


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Of a new virtual environment, with the wheel and what pip fetches for it."""
    place = tmp_path_factory.mktemp("wheel")
    run(*PIP, "wheel", "--no-deps", "-w", place, ROOT)
    (wheel,) = place.glob("yoke-*-py3-none-*linux_*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", place)
    run(*PIP, "--python", place / "bin/python", "install", "--no-compile", wheel)
    return place / "bin/python"


def test_a_wheel(folder, python):
    assert run(python, "main.py") == MAIN_OUTPUT


def test_the_programs_of_the_wheel(folder, python):
    assert "x: written" in run(python.with_name("yoke-doctor"))
    yoke_run = python.with_name("yoke-run")
    assert run(yoke_run, python, "main.py") == MAIN_OUTPUT
    script = "import pyopencl; print(*(each.name for each in pyopencl.get_platforms()))"
    assert run(yoke_run, sys.executable, "-c", script) == "yoke\n"
    ignored = ["grep", "SigIgn", "/proc/self/status"]
    assert run(yoke_run, *ignored) == run(*ignored)


@pytest.mark.long
def test_a_git_url(folder, repository):
    # The wheel has shown that the requirements are complete.
    flags = ["--no-deps", "--no-build-isolation", "--target", "site"]
    run(*PIP, "install", *flags, f"git+{repository[0]}", CFLAGS="-O0 -g0")
    assert run(sys.executable, "main.py", PYTHONPATH="site") == MAIN_OUTPUT


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_docs(folder, python, page):
    code = blocks(page, "python")
    assert len(code[0].splitlines()) <= 15
    script = "".join(code)
    assert run(python, "-c", script, YOKE_DEVICES="portable") == promised_output(script)
