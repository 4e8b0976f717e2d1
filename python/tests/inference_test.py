import numpy as np
import pytest

import yoke

SOURCE = """kernel void ring(global const int *x, global int *y, int n) {
  int i = get_global_id(0);
  y[i] = x[(i + 1) % n] - x[i];
}"""


def test_a_kernel_is_called_with_no_modes_and_is_cut():
    numbers = np.arange(4096, dtype=np.int32) ** 2
    with yoke.Runtime("portable/2", policy="round-robin", discrete=True) as runtime:
        ring = runtime.kernel(SOURCE, "ring")
        x, y = runtime.array(numbers), runtime.zeros(4096, np.int32)
        ring(4096, 64, x, y, np.int32(4096))
        assert np.array_equal(y.get(), np.roll(numbers, -1) - numbers)
        assert [each.bytes_in for each in runtime.profile().devices] == [2049 * 4] * 2
        assert "x: only read" in ring.explain()
        with pytest.raises(yoke.InvalidError, match=r"\(y\) is declared read-only.*line 3"):
            ring(4096, None, x, yoke.read(y), np.int32(4096)).finish()
