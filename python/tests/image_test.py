import re
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import yoke
from yoke._image import _CHANNEL_TYPES, _ORDERS

SOURCE = """
kernel void shift(read_only image2d_t from, write_only image3d_t to, sampler_t sampler, float by) {
  int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
  write_imagef(to, at, read_imagef(from, sampler, (float2)(at.x + by, at.y + 0.5f)) + at.z);
}
"""


@pytest.fixture(scope="module")
def shift(one_device):
    return one_device.kernel(SOURCE, "shift")


def test_a_kernel_samples_one_image_into_another(one_device, shift):
    pixels = np.arange(2 * 3 * 4, dtype=np.uint8).reshape(2, 3, 4)
    source = one_device.image("2d", (2, 3), "RGBA", "unorm-int8")
    target = one_device.image("3d", (5, 2, 3))
    assert (source.dtype, target.dtype, target.shape) == (np.uint8, np.float32, (5, 2, 3, 4))
    source.set(pixels)
    after = pixels[:, [1, 2, 2]] / 255
    cases = [
        (yoke.sampler("clamp-to-edge"), 1.5, after),
        (yoke.sampler("clamp"), 1.5, after * np.array([[1], [1], [0]])),
        (yoke.sampler("clamp-to-edge", linear=True), 1, (after + pixels / 255) / 2),
    ]
    with one_device.stream() as stream:
        for sampler, by, expected in cases:
            args = yoke.read(source), yoke.discard(target), sampler, np.float32(by)
            stream.launch(shift, (3, 2, 5), *args)
            assert_allclose(stream.read(target[4, 1, 1:]), expected[1, 1:] + 4, atol=1e-5)
            assert_allclose(stream.read(target[0]), expected, atol=1e-5)
        stream.fill(target[1, :, 1], 7)
        assert_array_equal(np.argwhere(stream.read(target)[..., 0] == 7), [[1, 0, 1], [1, 1, 1]])


def test_the_parameters_name_images_and_samplers(shift):
    assert [(each.image_type, each.qualifiers, each.size) for each in shift.parameters()] == [
        ("2d", yoke.Qualifier.READ_ONLY, 0),
        ("3d", yoke.Qualifier.WRITE_ONLY, 0),
        (None, yoke.Qualifier.SAMPLER, 4),
        (None, 0, 4),
    ]


def test_the_numbers_are_opencl_s():
    header = subprocess.check_output(
        ["gcc", "-E", "-dM", "-includeCL/cl.h", "-xc", "/dev/null"], text=True
    )
    known = {
        name: int(text, 16)
        for name, text in re.findall(r"CL_(\w+) +(0x[\dA-Fa-f]+)$", header, re.M)
    }
    types = {name.upper().replace("-", "_"): own for name, (own, _) in _CHANNEL_TYPES.items()}
    assert (_ORDERS | types).items() <= known.items()
    assert yoke.sampler("mirrored-repeat", normalized=True, linear=True) == 0x29


def test_wrong_arguments_are_refused(one_device, shift):
    with pytest.raises(ValueError, match="'4d' is not one of"):
        one_device.image("4d", 1)
    with pytest.raises(ValueError, match="has 2 axes"):
        one_device.image("2d", (2, 3, 4))
    with pytest.raises(ValueError, match="no images of RGB and float"):
        one_device.image("1d", 4, "RGB")
    with pytest.raises(yoke.NoDeviceError, match="at most"):
        one_device.image("2d", (1, 1 << 24))
    with pytest.raises(ValueError, match="'wrap' is not one of"):
        yoke.sampler("wrap")
    flat, deep = one_device.image("2d", (1, 1)), one_device.image("3d", (1, 1, 1))
    with pytest.raises(yoke.InvalidError, match="not whole pixels"):
        flat[0, 0, :2].get()
    with one_device.stream() as stream:
        with pytest.raises(yoke.MismatchError, match=r"use yoke\.sampler"):
            stream.launch(shift, 1, flat, deep, np.float32(0), np.float32(0))
        stream.launch(shift, 1, deep, flat, yoke.sampler(), np.float32(0))
        with pytest.raises(yoke.InvalidError, match="an image of another type"):
            stream.finish()
