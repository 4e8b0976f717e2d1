"""conda-forge's tools beside the machine's drivers."""

import sys

import pytest

from user import WITH_CONDA, run


@pytest.mark.skipif(not WITH_CONDA, reason="needs YOKE_TOOLCHAIN=conda")
def test_no_program_lends_its_libraries_to_a_driver(folder):
    """An RPATH also applies to all that a program loads, and a RUNPATH does not."""
    (folder / "empty.c").write_text("int main(void) {}")
    run("cc", "empty.c", "-o", "empty")
    for program in "empty", sys.executable:
        assert "(RPATH)" not in run("readelf", "--dynamic", program)
