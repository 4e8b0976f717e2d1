"""Times small launches from Python through a stream, beside PyOpenCL on the same device.

Usage: python python/examples/compare_launches.py [--devices SELECTOR] [--rounds N] [--launches N]

Each round times every contender once, in alternating order, and checks its result. The table has
the microseconds for each launch: the median of the rounds, and in brackets the fastest.
"""

import argparse
import importlib
import importlib.util
import statistics
import time
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

import yoke

SOURCE = """kernel void step_on(float a, int k, global const float *x, global const float *y,
                                global float *sum) {
  sum[get_global_id(0)] += a * x[get_global_id(0)] + k * y[get_global_id(0)]; }"""
SIZE = 64
Scalars = list[tuple[np.float32, np.int32]]


class Contender(Protocol):
    """x is all 1 and y all 2. Each pattern adds to the sum, and gives its first element."""

    def clear(self) -> None: ...
    def launch(self, scalars: Scalars) -> float: ...
    def launch_and_read(self, scalars: Scalars) -> float: ...


class Yoke:
    def __init__(self, runtime: yoke.Runtime) -> None:
        self.stream, self.kernel = runtime.stream(), runtime.kernel(SOURCE, "step_on")
        self.buffers = [runtime.array(np.full(SIZE, value, np.float32)) for value in (1, 2, 0)]

    def clear(self) -> None:
        self.stream.fill(self.buffers[2], 0)
        self.stream.finish()

    def launch(self, scalars: Scalars) -> float:
        stream, kernel, (x, y, total) = self.stream, self.kernel, self.buffers
        for a, k in scalars:
            stream.launch(kernel, SIZE, a, k, yoke.read(x), yoke.read(y), total)
        return float(stream.read(total[0]))

    def launch_and_read(self, scalars: Scalars) -> float:
        stream, kernel, (x, y, total) = self.stream, self.kernel, self.buffers
        first, out = total[:1], np.zeros(1, np.float32)
        for a, k in scalars:
            stream.launch(kernel, SIZE, a, k, yoke.read(x), yoke.read(y), total)
            stream.read(first, out)
        return float(out[0])


class PyOpenCL:
    def __init__(self, device: yoke.Device) -> None:
        self.cl: Any = importlib.import_module("pyopencl")
        context = self.cl.Context([self.cl.Device.from_int_ptr(device.opencl_device)])
        self.queue = self.cl.CommandQueue(context)
        self.kernel = self.cl.Program(context, SOURCE).build().step_on
        self.kernel.set_scalar_arg_dtypes([np.float32, np.int32, None, None, None])
        self.buffers = [self.cl.Buffer(context, 0, 4 * SIZE) for _ in range(3)]
        for buffer, value in zip(self.buffers, (1, 2, 0), strict=True):
            self.cl.enqueue_copy(self.queue, buffer, np.full(SIZE, value, np.float32))

    def clear(self) -> None:
        self.cl.enqueue_copy(self.queue, self.buffers[2], np.zeros(SIZE, np.float32))

    def launch(self, scalars: Scalars) -> float:
        queue, kernel, (x, y, total) = self.queue, self.kernel, self.buffers
        for a, k in scalars:
            kernel(queue, (SIZE,), None, a, k, x, y, total)
        self.cl.enqueue_copy(queue, out := np.zeros(1, np.float32), total)
        return float(out[0])

    def launch_and_read(self, scalars: Scalars) -> float:
        queue, kernel, (x, y, total) = self.queue, self.kernel, self.buffers
        copy, out = self.cl.enqueue_copy, np.zeros(1, np.float32)
        for a, k in scalars:
            kernel(queue, (SIZE,), None, a, k, x, y, total)
            copy(queue, out, total)
        return float(out[0])


def measure(pattern: Callable[[Scalars], float], scalars: Scalars) -> tuple[float, float]:
    """Microseconds for each launch: on the clock, and of the process's processor time."""
    start, busy = time.perf_counter(), time.process_time()
    result = pattern(scalars)
    seconds = time.perf_counter() - start, time.process_time() - busy
    if result != (expected := sum(int(a) + 2 * int(k) for a, k in scalars)):
        raise SystemExit(f"{pattern.__qualname__} gave {result}, not {expected}")
    return 1e6 * seconds[0] / len(scalars), 1e6 * seconds[1] / len(scalars)


def compare(contenders: list[Contender], pattern: str, rounds: int, scalars: Scalars) -> None:
    times: dict[Contender, list[tuple[float, float]]] = {each: [] for each in contenders}
    for number in range(rounds + 1):
        for each in contenders[:: 1 if number % 2 else -1]:
            each.clear()
            times[each].append(measure(getattr(each, pattern), scalars))
    for each, (_warm_up, *own) in times.items():
        cells = [f"{statistics.median(it):.1f} ({min(it):.1f})" for it in zip(*own, strict=True)]
        print(f"{pattern:18}{type(each).__name__:10}{cells[0]:>16}{cells[1]:>16}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--devices", help="as YOKE_DEVICES; PyOpenCL gets the first")
    parser.add_argument("--rounds", type=int, default=31)
    parser.add_argument("--launches", type=int, default=2000, help="in each round")
    options = parser.parse_args()
    # The sum must stay exact in a float.
    if options.rounds < 1 or not 1 <= options.launches <= 1_000_000:
        parser.error("give at least one round, and 1 to 1000000 launches")
    scalars = [(np.float32(step % 5), np.int32(step % 3 + 1)) for step in range(options.launches)]
    with yoke.Runtime(options.devices) as runtime:
        print(", ".join(device.name for device in runtime.devices))
        contenders: list[Contender] = [Yoke(runtime)]
        if importlib.util.find_spec("pyopencl"):
            contenders.append(PyOpenCL(runtime.devices[0]))
        else:
            print("PyOpenCL is not installed, so yoke runs alone.")
        print(f"{'microseconds':28}{'clock':>16}{'processor':>16}")
        for pattern in "launch", "launch_and_read":
            compare(contenders, pattern, options.rounds, scalars)


if __name__ == "__main__":
    main()
