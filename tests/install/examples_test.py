"""Runs the manual's code. The pages are its only source, and manual/ has the surroundings."""

import shutil
from pathlib import Path

import pytest

from user import PAGES, ROOT, blocks, compile_c, fences, run

HARNESSES = Path(__file__).with_name("manual")

# The tests that run all of a page's blocks in one language.
RUN_WHOLE = {
    ("README.md", "c"): "c_test.py::test_the_readme",
    ("README.md", "python"): "python_test.py::test_the_docs",
    ("docs/fusion.md", "python"): "commands_test.py::test_a_command",
    ("docs/install.md", "cmake"): "c_test.py::test_cmake",
    ("docs/porting.md", "c"): "manual_test.py::test_the_whole_programs",
    ("docs/python.md", "python"): "python_test.py::test_the_docs",
    ("docs/tutorial.md", "c"): "manual_test.py::test_the_whole_programs",
}
# bazel_test.py writes the blocks that start with these names.
BAZEL_FILES = ("# BUILD\n", "# MODULE.bazel\n", "# WORKSPACE\n")
# Blocks that are lines of a file that a suite runs.
QUOTED = {("docs/testing.md", 2): "tests/faults/verdicts.c"}


def is_run(page: str, language: str, index: int, code: str) -> bool:
    if test := RUN_WHOLE.get((page, language)):
        file, name = test.split("::")
        return f"def {name}(" in Path(__file__).with_name(file).read_text()
    if (page, language) == ("docs/install.md", "starlark"):
        return code.startswith(BAZEL_FILES)
    if language == "c" and (page, index) in QUOTED:
        return code in (ROOT / QUOTED[page, index]).read_text()
    include = f'#include "{Path(page).stem}.{index}.inc"'
    return language == "c" and any(include in each.read_text() for each in HARNESSES.iterdir())


def test_every_block_of_code_is_run():
    idle = [
        f"{page}: {language or 'unlabelled'} block {index}"
        for page in PAGES
        for language in {language for language, _ in fences(page)} - {"sh", "text"}
        for index, code in enumerate(blocks(page, language))
        if not is_run(page, language, index, code)
    ]
    assert idle == [], "include each in its page's harness, in tests/install/manual"


@pytest.fixture(scope="module")
def place(tmp_path_factory) -> Path:
    """A folder with the harnesses and the blocks that they include."""
    path = shutil.copytree(HARNESSES, tmp_path_factory.mktemp("manual"), dirs_exist_ok=True)
    run(HARNESSES / "extract", path, *PAGES, cwd=ROOT)
    return path


# Bazel runs the first of these, and the second has a test of its own.
PLAIN = sorted({each.name.split(".")[0] for each in HARNESSES.glob("*.c.in")} - {"imitated", "mpi"})


@pytest.mark.parametrize("page", PLAIN)
def test_the_fragments(prefix, place, page):
    libraries = ["-lOpenCL", "-luv", "-pthread"] if page == "embedding" else []
    program = compile_c(prefix, place / f"{page}.c.in", place / page, "yoke", *libraries)
    assert run("timeout", "300", program, cwd=place, YOKE_CACHE=place / "cache") == ""


@pytest.mark.system
def test_the_fragments_on_two_ranks(prefix, place):
    program = compile_c(prefix, place / "mpi.c.in", place / "mpi", "yoke-mpi")
    settings = {"YOKE_CACHE": place / "cache", "YOKE_DEVICES": "portable"}
    assert run(ROOT / "tools/ranks", "2", program, cwd=place, **settings) == ""
