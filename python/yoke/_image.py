"""Images, which are buffers of pixels, and samplers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, TypeVar

import numpy as np

from ._buffer import Buffer, Shape, to_shape
from ._context import Context
from ._library import enumerator, from_text, lib, sized
from ._signature import ImageType

Addressing = Literal["clamp-to-edge", "clamp", "repeat", "mirrored-repeat"]
Entry = TypeVar("Entry")

_AXES = {"1d": 1, "1d-buffer": 1, "1d-array": 2, "2d": 2, "2d-array": 3, "3d": 3}
_ADDRESSING = {
    "clamp-to-edge": lib.YOKE_SAMPLER_CLAMP_TO_EDGE,
    "clamp": lib.YOKE_SAMPLER_CLAMP,
    "repeat": lib.YOKE_SAMPLER_REPEAT,
    "mirrored-repeat": lib.YOKE_SAMPLER_MIRRORED_REPEAT,
}
# The numbers in these two are those of OpenCL's CL_ constants.
_ORDERS = {
    "R": 0x10B0,
    "A": 0x10B1,
    "RG": 0x10B2,
    "RA": 0x10B3,
    "RGB": 0x10B4,
    "RGBA": 0x10B5,
    "BGRA": 0x10B6,
    "ARGB": 0x10B7,
    "INTENSITY": 0x10B8,
    "LUMINANCE": 0x10B9,
    "RGBx": 0x10BC,
    "sRGBA": 0x10C1,
    "sBGRA": 0x10C2,
    "ABGR": 0x10C3,
}
_CHANNEL_TYPES = {
    "snorm-int8": (0x10D0, "i1"),
    "snorm-int16": (0x10D1, "i2"),
    "unorm-int8": (0x10D2, "u1"),
    "unorm-int16": (0x10D3, "u2"),
    "unorm-short-565": (0x10D4, "u2"),
    "unorm-short-555": (0x10D5, "u2"),
    "unorm-int-101010": (0x10D6, "u4"),
    "signed-int8": (0x10D7, "i1"),
    "signed-int16": (0x10D8, "i2"),
    "signed-int32": (0x10D9, "i4"),
    "unsigned-int8": (0x10DA, "u1"),
    "unsigned-int16": (0x10DB, "u2"),
    "unsigned-int32": (0x10DC, "u4"),
    "half-float": (0x10DD, "f2"),
    "float": (0x10DE, "f4"),
}


def _look_up(table: Mapping[str, Entry], word: str) -> Entry:
    if word not in table:
        raise ValueError(f"{word!r} is not one of {', '.join(table)}")
    return table[word]


def sampler(
    addressing: Addressing | None = None, *, normalized: bool = False, linear: bool = False
) -> np.uint32:
    """The argument for a `sampler_t`. The two ways to repeat need normalized coordinates."""
    return np.uint32(
        (_look_up(_ADDRESSING, addressing) if addressing is not None else 0)
        | (lib.YOKE_SAMPLER_NORMALIZED if normalized else 0)
        | (lib.YOKE_SAMPLER_LINEAR if linear else 0)
    )


class Image(Buffer):
    def __init__(
        self,
        runtime: Context,
        kind: ImageType,
        shape: Shape,
        channel_order: str,
        channel_type: str,
        name: str | None,
        pageable: bool,
    ) -> None:
        lengths, axes = to_shape(shape), _look_up(_AXES, kind)
        if len(lengths) != axes:
            raise ValueError(f"a {kind} image has {axes} axes of pixels, not the shape {lengths}")
        order, (number, dtype) = (
            _look_up(_ORDERS, channel_order),
            _look_up(_CHANNEL_TYPES, channel_type),
        )
        if not (pixel := lib.yoke_pixel_size(order, number)):
            raise ValueError(f"there are no images of {channel_order} and {channel_type}")
        self._describe(runtime, (*lengths, pixel // np.dtype(dtype).itemsize), dtype, "C")
        image = sized(
            "yoke_image",
            type=enumerator("yoke_image_type", "YOKE_IMAGE_", kind),
            channel_order=order,
            channel_type=number,
            **dict(zip(("width", "height", "depth"), reversed(lengths), strict=False)),
        )
        label = from_text(name)
        options = sized("yoke_buffer_options", name=label, pageable=pageable)
        super().__init__(
            runtime, lambda out: lib.yoke_image_create(runtime._pointer, image, options, out)
        )
