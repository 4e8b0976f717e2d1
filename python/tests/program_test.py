import os
from pathlib import Path

import numpy as np
import pytest

import yoke

CALLER = """
#warning mind the gap
int scaled(int n);
kernel void put(global int *x, int n) { x[get_global_id(0)] = scaled(n) + OFFSET; }
"""
CALLEE = '#include "factor.h"\nint scaled(int n) { return n * FACTOR; }'


@pytest.fixture
def linked(one_device):
    callee = one_device.program(CALLEE, headers={"factor.h": "#define FACTOR 100"})
    return one_device.program(CALLER, ["-DOFFSET=5"]).link(callee)


def result_of(runtime, program):
    out = runtime.zeros(1, np.int32)
    with runtime.stream() as stream:
        stream.launch(program.kernel("put"), 1, yoke.discard(out), np.int32(3))
        return stream.read(out).item()


def test_linked_sources_list_their_kernels_and_run(one_device, linked):
    assert linked.build().kernel_names == ("put",)
    assert result_of(one_device, linked) == 305
    with one_device.stream() as stream, pytest.raises(yoke.MismatchError, match="of float32"):
        stream.launch(linked.kernel("put"), 1, one_device.zeros(1, np.float32), np.int32(3))


def test_a_build_has_its_warnings_or_raises_its_errors(one_device):
    whole = one_device.program(CALLER + "int scaled(int n) { return n; }", "-DOFFSET=0")
    assert "mind the gap" in whole.build().log
    alone = one_device.program(CALLER, "-DOFFSET=5")
    alone.compile()
    with pytest.raises(yoke.BuildError, match="scaled"):
        alone.build()
    with pytest.raises(yoke.BuildError, match="OFFSET"):
        one_device.program(CALLER).compile()
    with pytest.raises(yoke.BuildError, match="no kernel 'get'"):
        whole.kernel("get").build()


def test_a_saved_program_loads(one_device, linked):
    saved = linked.save()
    assert result_of(one_device, one_device.load_program(saved)) == 305
    stored = Path(__file__).parents[2] / "tests/api/version_1.program"
    assert result_of(one_device, one_device.load_program(stored.read_bytes())) == 305
    with pytest.raises(yoke.InvalidError, match="cut short"):
        one_device.load_program(saved[:-1])


def test_wrong_arguments_are_refused(runtime, linked):
    with pytest.raises(TypeError, match="expected a program"):
        linked.link(CALLEE)
    with pytest.raises(yoke.InvalidError, match="another runtime"):
        linked.link(runtime.program(""))
    with pytest.raises(TypeError, match="expected a str"):
        runtime.program("", headers={"a.h": b""})
    with pytest.raises(yoke.InvalidError, match="device 1"):
        linked.build(1)
    kernel = linked.kernel("put")
    linked.close()
    with pytest.raises(ValueError, match="the program is closed"):
        linked.save()
    assert [each.name for each in kernel.parameters()] == ["x", "n"]


def test_a_kernel_says_whether_it_prints(one_device):
    program = one_device.program(
        'kernel void loud(void) { printf("hello"); }'
        "kernel __attribute__((reqd_work_group_size(2, 1, 1))) void quiet(void) {}"
    )
    loud, quiet = program.kernel("loud").info(0), program.kernel("quiet").info(0)
    assert (loud.prints, quiet.prints, quiet.has_partial_groups) == (True, False, False)
    assert "reqd_work_group_size" in quiet.attributes
    assert 0 < loud.safe_group_size <= loud.work_group_size


def test_a_kernel_may_be_made_for_one_device(one_device):
    program = one_device.program("kernel void f(global int *x) {}")
    assert program.kernel("f", primary_device=0).parameters()[0].name == "x"
    with pytest.raises(yoke.InvalidError):
        program.kernel("f", primary_device=1)


def test_a_runtime_opens_the_drivers_that_it_is_given():
    pocl = (
        Path(os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors"), "pocl.icd")
        .read_text()
        .strip()
    )
    with yoke.Runtime(drivers=f"libabsent.so:{pocl}") as runtime:
        assert [each.platform for each in runtime.devices] == ["Portable Computing Language"]
        assert ["libabsent.so" in each for each in runtime.skipped] == [True]
