"""Runs the manual's shell commands, or says why not."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from user import PAGES, blocks, compile_c, fences, promised_output, run

# What this file runs, and a pattern for what each prints.
RUN = {
    "./program": re.escape(promised_output(blocks("README.md", "c")[0])),
    "tools/bench": r"\d",
    "yoke-bench": r"\d",
    "yoke-doctor": "ok: ",
    "yoke-explain": "written",
    "yoke-run": "yoke",
}
NOT_RUN_HERE = {
    "c_test.py and manual_test.py run it": ["./main", "cat", "cc", "eval"],
    "the installation tests run it on paths of their own": ["tools/install", "tools/package"],
    "it installs packages": ["micromamba", "pip", "tar", "tools/setup"],
    "it is CI itself, or a part of it": [
        "bazel",
        "clang-format",
        "tools/clients",
        "tools/lint",
        "tools/python",
        "tools/site",
        "tools/test",
    ],
    "it needs a model": ["tests/llama/compare.py", "yoke-llama"],
    "it needs a GPU, or takes minutes": ["bench/driver/compare.py", "oclgrind"],
    "it is interactive": ["gdb"],
    "it needs a cluster": ["srun"],
    "tests/mpi runs the program through tools/ranks": ["mpirun"],
    "it only sets up the shell": ["cd", "export", "source"],
}
# These forms of the benchmark are slow, or need a file or MPI. Its own suites cover them.
HEAVY_BENCH = {"--graph", "--matrix", "--peers", "--ranks", "overhead", "tune"}
SMALL_SIZES = {"cholesky": "--size 96 --repeats 1", "devices": "", "plan": "--nodes 1000"}


def commands() -> list[str]:
    scripts = [code for page in PAGES for language, code in fences(page) if language == "sh"]
    lines = "".join(scripts).replace("\\\n", "").splitlines()
    return sorted({re.sub(r"(^|\s+)#.*", "", line) for line in lines} - {""})


def words_of(command: str) -> list[str]:
    """From the program's name on."""
    return shlex.split(re.sub(r"""^(\w+=("[^"]*"|\S*) +|sudo |taskset -c \S+ )*""", "", command))


def is_cheap(command: str) -> bool:
    words = words_of(command)
    return words[0] in RUN and not HEAVY_BENCH.intersection(words)


def test_every_command_is_run_or_has_a_reason():
    known = set(RUN).union(*NOT_RUN_HERE.values())
    assert [command for command in commands() if words_of(command)[0] not in known] == []


@pytest.fixture(scope="module")
def home(prefix, tmp_path_factory) -> Path:
    """A folder with the files that the commands name."""
    path = tmp_path_factory.mktemp("commands")
    (path / "main.c").write_text(blocks("README.md", "c")[0])
    compile_c(prefix, path / "main.c", path / "program")
    (path / "smooth.cl").write_text(blocks("docs/inference.md", "c")[0])
    (loop,) = blocks("docs/fusion.md", "python")
    script = (Path(__file__).with_name("manual") / "fusion.py.in").read_text()
    (path / "script.py").write_text(script.replace("# THE PAGE'S BLOCK\n", loop))
    (path / "any-opencl-program").write_text("#!/bin/sh\nexec clinfo --list\n")
    (path / "any-opencl-program").chmod(0o755)
    return path


def case(command: str):
    needs_clinfo = re.search("clinfo|any-opencl-program", command)
    return pytest.param(command, marks=[pytest.mark.system] if needs_clinfo else [])


@pytest.mark.parametrize("command", [case(each) for each in commands() if is_cheap(each)])
def test_a_command(prefix, home, command):
    name, *arguments = words_of(command)
    command = command.replace("YOKE_DEVICES=gpu", "YOKE_DEVICES=portable")
    if name.endswith("bench"):
        size = SMALL_SIZES[arguments[0] if arguments else "cholesky"]
        command = f"{command.replace('tools/bench', 'yoke-bench')} {size}"
    reports = [home / each for each in re.findall(r"\brun\.\w+", command)]
    for report in reports:
        report.unlink(missing_ok=True)
    path = f"{prefix}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
    output = run("sh", "-ec", command, cwd=home, PATH=path, YOKE_CACHE=home / "cache")
    assert re.search(RUN[name], output)
    assert all(report.stat().st_size for report in reports)
