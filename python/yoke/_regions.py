"""Sets of a buffer's bytes, as collections of regions."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from ._layout import Region

Places = NDArray[np.int64]


def _rows(regions: Collection[Region]) -> tuple[Places, Places, Places]:
    """Where each row starts and ends, and the number of its region."""
    offsets, sizes, counts, pitches = np.array(list(regions), np.int64).reshape(-1, 4).T
    owners = np.repeat(np.arange(len(counts)), counts)
    numbers = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    starts = offsets[owners] + numbers * pitches[owners]
    return starts, starts + sizes[owners], owners


def _cover(bounds: Places, starts: Places, ends: Places, weights: Places | int) -> Places:
    """From each bound to the next, the sum of the weights of the rows that are there."""
    steps = np.zeros(len(bounds), np.int64)
    np.add.at(steps, np.searchsorted(bounds, starts), weights)
    np.subtract.at(steps, np.searchsorted(bounds, ends), weights)
    return steps.cumsum()


def _as_regions(starts: Places, ends: Places) -> list[Region]:
    """Joins disjoint, rising rows wherever they have one length and are evenly spaced."""
    sizes, gaps = ends - starts, np.diff(starts)
    is_first = np.concatenate([[True], sizes[1:] != sizes[:-1]])
    is_first[2:] |= gaps[1:] != gaps[:-1]
    firsts = np.flatnonzero(is_first)
    counts = np.diff(firsts, append=len(starts))
    pitches = np.where(counts > 1, np.append(gaps, 0)[firsts], 0)
    table = np.stack([starts[firsts], sizes[firsts], counts, pitches], 1)
    return [(offset, size, count, pitch) for offset, size, count, pitch in table.tolist()]


def overlap(first: Collection[Region], second: Collection[Region]) -> bool:
    return bool(first and second and select(first, (), second)[1])


def select(
    wanted: Collection[Region], unwanted: Collection[Region], cuts: Collection[Region] = ()
) -> tuple[list[Region], list[Region]]:
    """The bytes of `wanted` that are not in `unwanted`: those outside `cuts`, and those inside.

    Each of the latter regions lies wholly inside or outside each region of `cuts`.
    """
    rows = [_rows(regions) for regions in (wanted, unwanted, cuts)]
    bounds = np.unique(np.concatenate([places for each in rows for places in each[:2]]))
    is_wanted, is_unwanted = (_cover(bounds, *each[:2], 1) > 0 for each in rows[:2])
    # Sums of random numbers tell the subsets of `cuts` apart. 0 is none, and -1 is not selected.
    weights = np.random.default_rng(0).integers(1, 1 << 62, len(cuts))
    subsets = _cover(bounds, *rows[2][:2], weights[rows[2][2]])
    kinds = np.where(is_wanted & ~is_unwanted, subsets, -1)
    is_change = np.diff(kinds, prepend=-1) != 0
    bounds, kinds = bounds[is_change], kinds[is_change]
    order = np.argsort(kinds, kind="stable")
    order = order[kinds[order] != -1]
    outside: list[Region] = []
    inside: list[Region] = []
    for alike in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1) if len(order) else ():
        (inside if kinds[alike[0]] else outside).extend(
            _as_regions(bounds[alike], bounds[alike + 1])
        )
    return outside, inside
