"""The generated reference explains the names that it shows."""

import html
import re
from pathlib import Path

import pytest

from user import ROOT, run


@pytest.fixture(scope="module")
def site(tmp_path_factory) -> Path:
    path = tmp_path_factory.mktemp("site")
    run(ROOT / "tools/site", path)
    return path


def entries_without_text(page: Path) -> list[str]:
    entries = re.findall(r'(?s)<h[23] id="(yoke[^"]*)"(.*?)(?=<h[23]|<footer)', page.read_text())
    assert entries
    return [name for name, body in entries if "<p>" not in body]


def test_the_python_page_defines_its_types_and_has_no_empty_entry(site):
    page = site / "python/yoke.html"
    text = html.unescape(re.sub("<[^>]*>", "", page.read_text()))
    assert "Family = Literal['auto', 'cpu', 'gpu', 'ptx']" in text
    assert re.findall("(?m)^Place = (.*)", text) == ["int | Literal['host', 'several']"]
    assert "include/yoke.h.html#yoke_device_info" in page.read_text().partition("<h1")[2]
    assert entries_without_text(page) == ["yoke.version"]


def test_the_handles_and_the_helpers_for_arguments_have_text(site):
    names = "runtime kernel buffer stream graph run whole value local sliced reduced stream_write"
    bare = entries_without_text(site / "include/yoke.h.html")
    assert {f"yoke_{name}" for name in names.split()} & set(bare) == set()
