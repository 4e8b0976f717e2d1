"""Chooses one of PyOpenCL's tests by a name that is the same on every platform."""

import re

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--case", help="run only the test of this name")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    # A parameter such as <context factory for <pyopencl.Device 'name' on 'platform'>> becomes "cl".
    named = {
        re.sub(r"<(context factory for <)?pyopencl\.[^>]*>+", "cl", i.nodeid): i for i in items
    }
    if wanted := config.getoption("case"):
        items[:] = [named[wanted]] if wanted in named else []
    else:
        print("", *(f"CASE {name}" for name in named), sep="\n")
