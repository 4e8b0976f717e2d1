"""Other libraries' arrays."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


def is_foreign_tensor(given: Any) -> bool:
    # A buffer of yoke's exports a copy, which would hide a wait and a transfer.
    is_own = type(given).__module__.startswith("yoke.")
    return hasattr(given, "__dlpack__") and not isinstance(given, np.ndarray) and not is_own


def shared_array(given: Any, role: str = "what is wrapped") -> NDArray[Any]:
    """An array over the same memory, by DLPack or the buffer protocol."""
    if isinstance(given, np.ndarray):
        return given
    # By DLPack, PyTorch would drop a view's pending negation, and could still free the memory in a
    # resize. NumPy 1 would also make it read-only.
    if (torch := sys.modules.get("torch")) and isinstance(given, torch.Tensor):
        return np.asarray(given.numpy())
    if is_foreign_tensor(given):
        return np.from_dlpack(given)
    try:
        return np.asarray(memoryview(given))
    except TypeError:
        raise TypeError(
            f"{role} must be a NumPy array, or have DLPack or the buffer protocol, "
            f"not a {type(given).__name__}"
        ) from None


def to_array(values: ArrayLike, dtype: DTypeLike | None) -> NDArray[Any]:
    """As np.asarray, which knows no DLPack."""
    return np.asarray(shared_array(values) if is_foreign_tensor(values) else values, dtype)
