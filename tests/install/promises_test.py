"""The interface against the record of it in promised/, which only grows."""

import re

from user import ROOT, run

RECORD = sorted((ROOT / "tests/install/promised").glob("*.c"))
SETTINGS = [
    "CACHE",
    "CHAINING",
    "DEVICES",
    "DISCRETE",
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


def test_the_headers_keep_their_layouts_values_and_types():
    flags = ["-std=c11", "-fsyntax-only", "-Werror", "-DCL_TARGET_OPENCL_VERSION=300"]
    assert RECORD
    run("mpicc", *flags, "-Iinclude", "-Impi/include", *RECORD, cwd=ROOT)


def test_the_record_has_every_public_name():
    headers = [*ROOT.glob("include/*.h"), *ROOT.glob("mpi/include/*.h")]
    guards = {f"{header.stem.upper()}_H" for header in headers}
    plumbing = {"YOKE_API", "YOKE_STATUS_ENUMERATOR", "YOKE_STATUS_TABLE"}
    assert names_in(headers) - names_in(RECORD) == guards | plumbing


def test_the_settings_are_still_read():
    read = re.findall(r'"YOKE_(\w+)"', (ROOT / "runtime/settings.c").read_text())
    assert set(read) == set(SETTINGS)
