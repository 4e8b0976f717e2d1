"""The package's names and parameters against the record of them in surface.txt."""

import dataclasses
import inspect
from pathlib import Path

import yoke


def parameters(function):
    whole = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in whole.parameters.values()]
    return str(inspect.Signature(bare))


def surface():
    for name in yoke.__all__:
        own = getattr(yoke, name)
        # The other classes are made by the package alone.
        is_called = own in (yoke.Runtime, yoke.Blas, yoke.Sparse) or dataclasses.is_dataclass(own)
        yield name + (parameters(own) if is_called or inspect.isfunction(own) else "")
        for base in own.__mro__ if inspect.isclass(own) else ():
            for key, member in vars(base).items():
                if base.__module__.startswith("yoke") and not key.startswith("_"):
                    yield f"{name}.{key}{parameters(member) if inspect.isfunction(member) else ''}"


def test_the_surface_is_as_recorded():
    recorded = set(Path(__file__).with_name("surface.txt").read_text().splitlines())
    assert recorded - set(surface()) == set(), "a line may only gain parameters that have defaults"
    assert set(surface()) - recorded == set(), "nothing guards these until they are recorded"
