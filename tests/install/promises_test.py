"""The interface against the record of it in promised/, which only grows."""

import re

import pytest

from user import ROOT, run

RECORD = sorted((ROOT / "tests/install/promised").glob("*.c"))
HEADERS = [*ROOT.glob("include/*.h"), *ROOT.glob("mpi/include/*.h")]
INCLUDES = ["-DCL_TARGET_OPENCL_VERSION=300", "-DOMPI_SKIP_MPICXX", "-Iinclude", "-Impi/include"]
SETTINGS = [
    "ANALYSER",
    "CACHE",
    "CHAINING",
    "DEVICES",
    "DISCRETE",
    "DRIVERS",
    "FUSION",
    "INFERENCE",
    "LOG",
    "MAX_ALLOC",
    "MEMORY",
    "POLICY",
    "PROFILE",
    "QUIRKS",
    "SPLITTING",
    "TIMEOUT",
    "TIMING",
]


def names_in(paths):
    code = re.sub(r"//.*", "", "".join(path.read_text() for path in paths))
    return set(re.findall(r"\b(?:yoke|YOKE)_\w+", code))


@pytest.mark.parametrize("flags", [[], ["-DYOKE_UNSIZED"]])
@pytest.mark.system
def test_the_headers_keep_their_layouts_values_and_types(flags):
    assert RECORD
    run("mpicc", "-std=c11", "-fsyntax-only", "-Werror", *flags, *INCLUDES, *RECORD, cwd=ROOT)


def test_the_record_has_every_public_name():
    guards = {f"{header.stem.upper()}_H" for header in HEADERS}
    plumbing = {"YOKE_API", "YOKE_STATUS_ENUMERATOR", "YOKE_STATUS_TABLE", "YOKE_UNSIZED"}
    names = {name for name in names_in(HEADERS) if "_sized" not in name.lower()}
    assert names - names_in(RECORD) == guards | plumbing


def test_every_function_that_takes_a_growing_struct_is_given_its_size():
    text = "".join(header.read_text() for header in HEADERS)
    growing = "|".join(re.findall(r"struct (\w+) {\n  size_t struct_size", text))
    functions = re.findall(r"^YOKE_API[^(;]*?(\w+)\(([^;]*);", text, re.M)
    # An argument by value may be that of a split launch, and have slices.
    takers = {name for name, given in functions if re.search(rf"({growing}) \*|yoke_arg \w", given)}
    assert "yoke_mpi_node_set_arg" in takers
    assert takers == set(re.findall(r"^#define (\w+) \1_sized$", text, re.M))


@pytest.mark.parametrize("standard", ["c99", "c11", "c++11"])
@pytest.mark.system
def test_source_of_the_first_release_compiles_without_warnings(standard, tmp_path):
    flags = [f"-x{standard[:-2]}", f"-std={standard}", "-O2", "-Wall", "-Wextra", "-pedantic"]
    source = "tests/install/first_release.c"
    run("mpicc", *flags, "-Werror", *INCLUDES, "-c", "-o", tmp_path / "out.o", source, cwd=ROOT)


def test_the_settings_are_still_read():
    read = re.findall(r'"YOKE_(\w+)"', (ROOT / "runtime/settings.c").read_text())
    assert set(read) == set(SETTINGS)
