"""Runs the manual's shell commands at small sizes, or says where else they run."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from user import PAGES, ROOT, attempt, blocks, compile_c, fences, promised_output, run

PRODUCT = "examples/mpi/product.c"
# What this file runs, and a pattern for what each prints.
RUN = {
    "./program": re.escape(promised_output(blocks("README.md", "c")[0])),
    "bench/driver/compare.py": r"(?m)^\| launch \(s\) \| \d",
    "gdb": "exited normally",
    "mpirun": re.escape(promised_output((ROOT / PRODUCT).read_text())),
    "oclgrind": r"Passing: [1-9]\d* \| Failing: 0",
    "srun": r"\d",
    "tools/bench": r"\d",
    "yoke-bench": r"\d",
    "yoke-doctor": "ok: ",
    "yoke-explain": "written",
    "yoke-llama": "decoded",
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
    "it is a test that downloads a model and needs llama.cpp": ["tests/llama/compare.py"],
}
NEEDS_SYSTEM = r"clinfo|any-opencl-program|compare\.py|gdb|mpirun|oclgrind|srun|--ranks"

# In order: a pattern in a command, and what stands in for it on a small machine with no GPU.
STAND_INS = [
    (r"(YOKE_DEVICES=|--devices )gpu", r"\1portable"),
    (r"nvidia\.icd", "pocl.icd"),
    (r"taskset -c \S+", "taskset -c " + ",".join(map(str, os.sched_getaffinity(0)))),
    (r"mpirun -np 2|srun( +--\S+)*", "YOKE_DEVICES=portable tools/ranks 2"),
    (r"^(?=POCL_DEVICES=|.*--ranks)", "unset YOKE_DEVICES YOKE_DISCRETE; "),
    (r"tools/bench(?!.*--ranks)", "yoke-bench"),
    (r"yoke-bench$", "yoke-bench cholesky"),
    (r" --(size|nodes|repeats) \d+", ""),
    (r"(cholesky|gemm)(?= |$)(?! --matrix)", r"\1 --size 96 --repeats 1"),
    (r"bench overhead", "bench overhead --nodes 100 --repeats 1"),
    (r"bench plan(?! --graph)", "bench plan --nodes 1000"),
    (r"bench tune", "bench tune --size 64 --trials 1"),
    (r"llama3-8b", "tiny -n 2"),
    (r"yoke-llama -m", "yoke-llama --print tokens -m"),  # Random weights spell no text.
    (r"(compare\.py.*(?<!'))$", r"\1 launch"),  # With no names, it times every program.
    (r"compare\.py", "compare.py --rounds 1"),
    (r" global-bandwidth", ""),
    (r"gdb", "gdb -batch -ex run"),
    (r"\*oclgrind/", "drivers_on_oclgrind/"),
]


def commands() -> list[str]:
    scripts = [code for page in PAGES for language, code in fences(page) if language == "sh"]
    text = re.sub(r"(?m)^(export .*)\n", r"\1; ", "".join(scripts).replace("\\\n", ""))
    return sorted({re.sub(r"(^|\s+)#.*", "", line) for line in text.splitlines()} - {""})


def program_of(command: str) -> str:
    before = r"""^(export .*; |\w+=("[^"]*"|\S*) +|sudo |taskset -c \S+ )*"""
    return shlex.split(re.sub(before, "", command))[0]


def test_every_command_is_run_or_has_a_reason():
    known = set(RUN).union(*NOT_RUN_HERE.values())
    assert [command for command in commands() if program_of(command) not in known] == []


@pytest.mark.system
def test_the_bazel_commands_name_real_targets_and_configurations():
    text = " ".join(command for command in commands() if program_of(command) == "bazel")
    run("bazel", "query", " + ".join(re.findall(r"(?<= )//\S+", text)), cwd=ROOT)
    defined = re.findall(r"(?m)^build:(\w+)", (ROOT / ".bazelrc").read_text())
    assert set(re.findall(r"--config=(\w+)", text)) <= set(defined)


def write_script(path: Path, line: str) -> None:
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)


def write_data(path: Path) -> None:
    (path / "bcsstk13.mtx").write_text(
        "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 4\n2 1 1\n2 2 3\n"
    )
    tasks = [{"name": name, "cost": 1} for name in "ab"]
    nodes = [{"name": name, "speed": 1} for name in "ab"]
    link = {"source": "a", "target": "b"}
    graph = {
        "name": "pair",
        "task_graph": {"tasks": tasks, "dependencies": [link | {"size": 1}]},
        "network": {"nodes": nodes, "edges": [link | {"speed": 1}]},
    }
    (path / "FILE.json").write_text(json.dumps(graph))


@pytest.fixture(scope="module")
def home(prefix, tmp_path_factory) -> Path:
    """A folder with the files that the commands name."""
    path = tmp_path_factory.mktemp("commands")
    built = Path(run(ROOT / "tools/build", "//examples:saxpy", "//tests/llama:seeds").strip())
    for name in "bench", "examples", "tools":
        (path / name).symlink_to(ROOT / name)
    (path / "bazel-bin").symlink_to(built)
    (path / "SmolLM2-135M-Instruct-Q4_0.gguf").symlink_to(built / "tests/llama/smollm.gguf")
    (path / "main.c").write_text(blocks("README.md", "c")[0])
    compile_c(prefix, path / "main.c", path / "program")
    (path / "smooth.cl").write_text(blocks("docs/inference.md", "c")[0])
    (loop,) = blocks("docs/fusion.md", "python")
    script = (Path(__file__).with_name("manual") / "fusion.py.in").read_text()
    (path / "script.py").write_text(script.replace("# THE PAGE'S BLOCK\n", loop))
    for name in "any-opencl-program", "my-program":
        write_script(path / name, "exec clinfo --list")
    write_data(path)
    return path


def case(command: str):
    needs_system = re.search(NEEDS_SYSTEM, command)
    return pytest.param(command, marks=[pytest.mark.system] if needs_system else [])


def prepare(name: str, command: str) -> str:
    """The command as it is run, after any that builds its program."""
    if name == "mpirun":
        (build,) = (each for each in commands() if PRODUCT in each)
        command = f"{build}\n{command}"
    elif name == "oclgrind":
        command = f"tools/build //tests/kernels:kernels_test\n{command}"
    for pattern, replacement in STAND_INS:
        command = re.sub(pattern, replacement, command)
    return command


@pytest.mark.parametrize("command", [case(each) for each in commands() if program_of(each) in RUN])
def test_a_command(prefix, home, command):
    name = program_of(command)
    reports = [home / each for each in re.findall(r"\brun\.\w+", command)]
    for report in reports:
        report.unlink(missing_ok=True)
    settings = {
        "PATH": f"{prefix}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": prefix / "lib/pkgconfig",
        "YOKE_CACHE": home / "cache",
    }
    if name == "mpirun":  # The manual installs where the dynamic linker looks.
        settings["LD_LIBRARY_PATH"] = prefix / "lib"
    result = attempt("sh", "-ec", prepare(name, command), cwd=home, **settings)
    assert result.returncode == 0, result
    assert re.search(RUN[name], result.stdout + result.stderr), result
    assert all(report.stat().st_size for report in reports)
