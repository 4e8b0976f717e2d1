"""tools/site, and what a reader finds in its result."""

import ast
import html
import json
import re
import shutil
from pathlib import Path

import pytest

from user import PAGES, ROOT, attempt, run

HEADERS = [*ROOT.glob("include/*.h"), *ROOT.glob("mpi/include/*.h")]


@pytest.fixture(scope="module")
def site(tmp_path_factory) -> Path:
    path = tmp_path_factory.mktemp("site")
    run(ROOT / "tools/site", path)
    return path


@pytest.fixture(scope="module")
def index(site) -> dict[str, dict[str, str]]:
    """The entries that search has, by their titles, of those whose anchors exist."""
    script = (site / "search/yoke_index.js").read_text()
    entries = json.loads(script[script.index("[") : script.rindex("]") + 1])
    texts = {str(page.relative_to(site)): page.read_text() for page in site.rglob("*.html")}
    return {
        entry["title"]: entry
        for entry in entries
        for page, _, anchor in [entry["location"].partition("#")]
        if not anchor or f'id="{anchor}"' in texts[page]
    }


def test_every_c_name_is_found(index):
    names = {
        name for name in (ROOT / "packaging/symbols.txt").read_text().split() if "MPI" not in name
    }
    for header in HEADERS:
        public = header.read_text().partition("// ---- Passing sizes")[0]
        names.update(re.findall(r"(?m)^(?:} |static inline \w+ )(\w+)", public))
        names.update(re.findall(r"(?m)^#define (\w+) ", public))
    assert names - set(index) == {"YOKE_API"}
    assert [title for title in index if "_sized" in title] == []


def letters_of(text: str) -> str:
    return re.sub(r"[\s`-]|//", "", text)


def test_every_comment_is_shown_as_it_was_written(site):
    for header in HEADERS:
        page = (site / f"{header.relative_to(ROOT)}.html").read_text()
        shown = letters_of(html.unescape(re.sub("<[^>]*>", "", page)))
        public = header.read_text().partition("// ---- Passing sizes")[0]
        comments = re.findall(r"(?m)^(?!struct \w+;).*?//(.*)", public)
        assert [each for each in comments if letters_of(each) not in shown] == []


def test_every_python_name_is_found(index):
    source = (ROOT / "python/yoke/__init__.py").read_text()
    names = ast.literal_eval(source.partition("__all__ = ")[2])
    assert {f"yoke.{name}" for name in names} - set(index) == set()
    assert "Releases the handle" in index["yoke.Plan.close"]["text"]  # Which it inherits.
    assert "devices: str | None = None" in index["yoke.Runtime"]["text"]


def test_the_navigation_has_every_page_and_nothing_comes_from_the_network(site):
    menu = re.search(r"(?s)<nav.*?</nav>", (site / "index.html").read_text())[0]
    assert [page for page in PAGES if f'"{page[:-3]}.html"' not in menu] == ["README.md"]
    for page in site.rglob("*.html"):
        assert not re.search(r'<(script|link|img)[^>]*="(https?:)?//', page.read_text()), page


@pytest.fixture
def tiny(tmp_path) -> Path:
    """A repository with the tools, and the least that they need."""
    shutil.copytree(ROOT / "tools", tmp_path / "tools")
    (tmp_path / "python/yoke").mkdir(parents=True)
    (tmp_path / "python/yoke/__init__.py").write_text('"""A <b>tag</b>, *stars* and [a](b)."""')
    return tmp_path


def test_a_broken_link_fails_the_build(tiny):
    (tiny / "README.md").write_text("# yoke\n\n[One](#nowhere) and [two](absent.c).\n")
    result = attempt(tiny / "tools/site")
    assert result.returncode == 1
    assert re.search("(?s)absent.c.*#nowhere", result.stderr)
    assert not (tiny / "site").exists()


def test_text_stays_text_and_only_a_site_is_replaced(tiny):
    (tiny / "README.md").write_text("# yoke\n")
    (tiny / "site/search").mkdir(parents=True)
    (tiny / "site/search/yoke_index.js").touch()
    run(tiny / "tools/site")
    page = (tiny / "site/python/yoke.html").read_text()
    assert "A &lt;b&gt;tag&lt;/b&gt;, *stars* and [a](b)." in page
    assert attempt(tiny / "tools/site", tiny / "python").returncode == 2
    assert (tiny / "python/yoke/__init__.py").exists()
