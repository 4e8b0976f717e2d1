"""A loop of array expressions in plain PyOpenCL. It prints the seconds of one turn."""

import statistics
import time
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array

ELEMENTS = 1 << 23
SECONDS = 15  # The last third of the turns is timed.


def step(x: Any, y: Any, z: Any) -> Any:
    """For arrays of PyOpenCL or of NumPy."""
    return (2 * x + y) * (x - y) * 0.25 + z * 0.5


def main() -> None:
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    inputs = np.random.default_rng(1).random((3, ELEMENTS), np.float32)
    x, y, z = (pyopencl.array.to_device(queue, own) for own in inputs)
    turns: list[float] = []
    end = time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        start = time.perf_counter()
        result = step(x, y, z)
        queue.finish()
        turns.append(time.perf_counter() - start)
    np.testing.assert_allclose(result.get(), step(*inputs), atol=1e-6)
    print(statistics.median(turns[2 * len(turns) // 3 :]))


if __name__ == "__main__":
    main()
