"""Other libraries' arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


def _is_foreign_tensor(given: Any) -> bool:
    # A buffer of yoke's exports a copy, which would hide a wait and a transfer.
    is_own = type(given).__module__.startswith("yoke.")
    return hasattr(given, "__dlpack__") and not isinstance(given, np.ndarray) and not is_own


def shared_array(given: Any) -> NDArray[Any]:
    """An array over the same memory, by DLPack or the buffer protocol."""
    if isinstance(given, np.ndarray):
        return given
    if _is_foreign_tensor(given):
        return np.from_dlpack(given)
    try:
        return np.asarray(memoryview(given))
    except TypeError:
        raise TypeError(
            "only a NumPy array, or an object with DLPack or the buffer protocol, can be wrapped, "
            f"not a {type(given).__name__}"
        ) from None


def to_array(values: ArrayLike, dtype: DTypeLike | None) -> NDArray[Any]:
    """As np.asarray, which knows no DLPack."""
    return np.asarray(shared_array(values) if _is_foreign_tensor(values) else values, dtype)
