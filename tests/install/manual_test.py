"""The manual against the code, so that neither drifts from the other."""

import re

import pytest

from user import ROOT, blocks, promised_output, run

PAGES = [
    "api",
    "comparison",
    "compatibility",
    "embedding",
    "porting",
    "profiling",
    "settings",
    "troubleshooting",
]
NAME = r"\b(?:yoke|YOKE)_\w+"


def test_the_table_has_every_setting_and_no_other():
    read = set(re.findall(r'"(YOKE_\w+)"', (ROOT / "runtime/settings.c").read_text()))
    listed = re.findall(r"^\| `(YOKE_\w+)` \|", (ROOT / "docs/settings.md").read_text(), re.M)
    assert read
    assert sorted(listed) == sorted(read)


@pytest.mark.parametrize("page", PAGES)
def test_a_page_names_only_what_exists(page):
    headers = [*ROOT.glob("include/*.h"), *ROOT.glob("mpi/include/*.h")]
    known = set(re.findall(NAME, "".join(header.read_text() for header in headers)))
    text = (ROOT / f"docs/{page}.md").read_text()
    assert set(re.findall(NAME, text)) - known - {header.stem for header in headers} == set()
    targets = re.findall(r"\]\((?!https:)([^)#]+)", text)
    assert [target for target in targets if not (ROOT / "docs" / target).exists()] == []


def test_the_ported_program(prefix, folder):
    (code,) = blocks("docs/porting.md", "c")
    (folder / "main.c").write_text(code)
    run("gcc", "main.c", "-I", prefix / "include", "-L", prefix / "lib", "-lyoke")
    assert run(folder / "a.out", LD_LIBRARY_PATH=prefix / "lib") == promised_output(code)
