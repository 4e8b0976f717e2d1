"""The suite tests what pip installs from this tree."""

import os
import signal
import subprocess
import sys
import tempfile
import textwrap
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

site = tempfile.TemporaryDirectory()
pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
subprocess.run([*pip, "--target", site.name, Path(__file__).parents[2]], check=True)
sys.path.insert(0, site.name)
os.environ["YOKE_CACHE"] = "off"
# A shell starts a background job with Ctrl-C ignored, which its children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

import yoke  # noqa: E402

# One source, since PoCL takes long over each.
SOURCE = """
kernel void saxpy(float a, global const float *x, global float *y) {
  y[get_global_id(0)] += a * x[get_global_id(0)];
}
kernel void number(global float *grid, int pitch) {
  grid[get_global_id(1) * pitch + get_global_id(0)] = 10 * get_global_id(1) + get_global_id(0);
}
kernel void reverse(global float *x, local float *group) {
  group[get_local_id(0)] = x[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  x[get_global_id(0)] = group[get_local_size(0) - 1 - get_local_id(0)];
}
"""


def pytest_unconfigure() -> None:
    site.cleanup()


@pytest.fixture(scope="session")
def runtime() -> Iterator[yoke.Runtime]:
    """Two devices with their own memory, so that a missing write-back shows."""
    with yoke.Runtime("portable/2", discrete=True, policy="round-robin") as runtime:
        yield runtime


@pytest.fixture(scope="session")
def one_device() -> Iterator[yoke.Runtime]:
    """For the kernel library, which PoCL compiles for each device."""
    with yoke.Runtime("portable", discrete=True) as runtime:
        yield runtime


@pytest.fixture(scope="session")
def kernels(runtime: yoke.Runtime) -> dict[str, yoke.Kernel]:
    return {name: runtime.kernel(SOURCE, name) for name in ("saxpy", "number", "reverse")}


@pytest.fixture
def start_script():
    """Starts Python on a script that has yoke, NumPy and a runtime."""
    processes = []

    def start(script: str, **environment: str) -> subprocess.Popen[str]:
        prelude = "import numpy as np, yoke\nruntime = yoke.Runtime('portable', discrete=True)\n"
        process = subprocess.Popen(
            [sys.executable, "-u", "-c", prelude + textwrap.dedent(script)],
            env={**os.environ, "PYTHONPATH": site.name, **environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def stream(runtime):
    with runtime.stream() as stream:
        yield stream


@pytest.fixture
def add(stream, kernels):
    """Launches y += a * x."""
    one = np.float32(1)
    return lambda xs, ys, a=one: stream.launch(kernels["saxpy"], ys.size, a, yoke.read(xs), ys)


@pytest.fixture
def gate(stream):
    yield (event := threading.Event())
    event.set()
