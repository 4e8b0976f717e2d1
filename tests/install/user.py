"""What a new user has: a shell, the docs, and a program to build."""

import os
import re
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    str(path.relative_to(ROOT)) for each in ("*.md", "docs/*.md") for path in ROOT.glob(each)
)
MAIN_OUTPUT = "12 24 36 48, nodes 1 1\n"  # Of main.c and main.py.
INSTALLERS = ["micromamba", "mamba", "conda"]
WITH_CONDA = os.environ.get("YOKE_TOOLCHAIN") == "conda"
TWO_DEVICES = {"YOKE_DEVICES": "portable/2", "YOKE_DISCRETE": "1", "YOKE_CACHE": "off"}


def attempt(*command, cwd=None, **environment) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, **TWO_DEVICES, **{k: str(v) for k, v in environment.items()}},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=1200,
    )


def run(*command, **options) -> str:
    result = attempt(*command, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout}{result.stderr}"
    return result.stdout


def fences(page: str) -> list[tuple[str, str]]:
    """The language and the code of each of the page's blocks."""
    return re.findall(r"^ *```(\S*)\n(.*?)^ *```", (ROOT / page).read_text(), re.M | re.S)


def blocks(page: str, language: str) -> list[str]:
    """The page's code in one language."""
    found = [code for own, code in fences(page) if own == language]
    assert found
    return found


def promised_output(code: str) -> str:
    """What the code's comments say that it prints."""
    lines = re.findall(r"(?:#|//) Prints (.*\n)", code)
    assert lines
    return "".join(lines)


def exported(library: Path, *flags: str) -> set[str]:
    return set(run("nm", "--defined-only", "--format=just-symbols", *flags, library).split())


def compile_c(prefix: Path, source: Path, program: Path, package="yoke", *libraries: str) -> Path:
    flags = run(
        "pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=prefix / "lib/pkgconfig"
    )
    flags = [*shlex.split(flags), *libraries, f"-Wl,-rpath,{prefix}/lib"]
    run("cc", "-Wall", "-Werror", "-xc", source, "-o", program, *flags)
    return program
