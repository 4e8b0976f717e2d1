"""Builds the manual and the API reference as a static site, which needs no server."""

import argparse
import json
import logging
import re
import shutil
import tempfile
from pathlib import Path

import c_reference
import python_reference
from markup import escaped, fenced
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import Abort

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
INDEX = "search/yoke_index.js"
PYTHON_PAGE = "python/yoke.md"
LANGUAGES = {".c": "c", ".cl": "c", ".h": "c", ".py": "python"}
# A block of code, a span of code, or else the path in a link within the repository.
LINK = re.compile(r"(?ms)^```.*?^```|`[^`]*`|(?<=\]\()(?!\w+:)([^)#]+)")
Navigation = list[dict[str, list[dict[str, str]]]]


def write(stage: Path, page: str | Path, text: str) -> None:
    (stage / page).parent.mkdir(parents=True, exist_ok=True)
    (stage / page).write_text(text + "\n", encoding="utf-8")


def page_of(path: Path) -> str:
    return f"{path.relative_to(ROOT)}.md"


def stage_source(stage: Path, path: Path) -> None:
    """Gives a file or a folder a page, unless the reference has."""
    if (stage / page_of(path)).exists():
        return
    if path.is_dir():
        entries = sorted(path.iterdir())
        for entry in entries:
            stage_source(stage, entry)
        body = "\n".join(f"- [{escaped(e.name)}]({path.name}/{e.name}.md)" for e in entries)
    else:
        body = fenced(path.read_text(encoding="utf-8"), LANGUAGES.get(path.suffix, "text"))
    write(stage, page_of(path), f"# {escaped(str(path.relative_to(ROOT)))}\n\n{body}")


def stage_page(stage: Path, page: Path) -> None:
    """Copies a page with what it links to. MkDocs reports the links that lead nowhere."""

    def follow(link: re.Match[str]) -> str:
        if link[0].startswith("```"):
            return link[0]
        if not link[1]:
            return link[0].replace(r"\|", "|")  # Only GitHub's tables need that escape in code.
        target = (page.parent / link[1]).resolve()
        if target.suffix == ".md" or not target.exists():
            return link[0]
        if target.suffix in (".png", ".svg"):
            (copy := stage / target.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(target, copy)
            return link[0]
        stage_source(stage, target)
        return link[0].rstrip("/") + ".md"

    write(stage, page.relative_to(ROOT), LINK.sub(follow, page.read_text(encoding="utf-8")))


def navigation() -> Navigation:
    """From the README's table of pages, in which a row in bold starts a group."""
    table = (ROOT / "README.md").read_text(encoding="utf-8").partition("\n## Documentation\n")[2]
    _, *parts = re.split(r"(?m)^\| \*\*(.+?)\*\* \|", table)
    return [
        {group: [{title: page} for title, page in re.findall(r"(?m)^\| \[(.+?)\]\((.+?)\)", rows)]}
        for group, rows in zip(parts[::2], parts[1::2], strict=True)
    ]


def stage_reference(stage: Path) -> Navigation:
    headers = [*sorted(ROOT.glob("include/*.h")), *sorted(ROOT.glob("mpi/include/*.h"))]
    for header, text in c_reference.pages(headers).items():
        write(stage, page_of(header), text)
    c_links = c_reference.links_from(ROOT / "python", headers)
    write(stage, PYTHON_PAGE, python_reference.page(ROOT / "python", c_links))
    pages = [{header.name: page_of(header)} for header in headers]
    return [{"API reference": [*pages, {"Python": PYTHON_PAGE}]}]


def github_anchor(title: str, separator: str) -> str:
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", separator)


def write_index(site: Path, groups: Navigation) -> None:
    """Makes the index a script, since a page on disk may not read JSON. It omits the sources."""
    pages = [
        page for group in groups for rows in group.values() for row in rows for page in row.values()
    ]
    wanted = {"index.html", *(page.removesuffix(".md") + ".html" for page in pages)}
    built = site / "search/search_index.json"
    entries = json.loads(built.read_text(encoding="utf-8"))["docs"]
    entries = [entry for entry in entries if entry["location"].partition("#")[0] in wanted]
    write(site, INDEX, f"const entries = {json.dumps(entries)};")
    built.unlink()


def build_site(stage: Path, site: Path) -> None:
    groups = navigation() + stage_reference(stage)
    for page in *ROOT.glob("*.md"), *ROOT.glob("docs/*.md"):
        stage_page(stage, page)
    nav = [{"Overview": "README.md"}, *groups]
    config = load_config(str(HERE / "mkdocs.yml"), docs_dir=str(stage), site_dir=str(site), nav=nav)
    config.mdx_configs["toc"]["slugify"] = github_anchor
    build(config)
    write_index(site, groups)


def main() -> None:
    parser = argparse.ArgumentParser("tools/site", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "site", metavar="DIR")
    site = parser.parse_args().folder.resolve()
    is_free = not site.exists() or (site.is_dir() and not any(site.iterdir()))
    if not is_free and not (site / INDEX).exists():
        parser.error(f"{site} would be replaced, but it is neither empty nor an earlier site")
    logging.basicConfig(format="%(message)s")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            build_site(Path(scratch, "pages"), Path(scratch, "site"))
        except Abort as error:
            raise SystemExit(error.message) from None
        if site.exists():
            shutil.rmtree(site)
        shutil.copytree(Path(scratch, "site"), site)
    print(site / "index.html")


if __name__ == "__main__":
    main()
