"""A page for each public header. It relies on the layout that clang-format gives them."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from markup import escaped, fenced, heading, prose

# What a header's body is made of. The group in the middle of a declaration is its name.
PARTS = {
    "section": r"// ---- (.+?) -+",
    "comment": r"//.*(?:\n//.*)*",
    "plumbing": r"#define YOKE_API .*|struct \w+;.*|",
    "macro": r"#define (\w+)(?:.*\\\n)*.*",
    "compound": r"typedef \w+ (\w+) \{\n(?s:.*?)\n\} \w+;",
    "inline": r"static inline [^(]*?(\w+)\((?s:.*?)\n\}",
    "function": r"(?:YOKE_API|typedef) [^(;]*?(\w+)\([^;]*;.*",
    "type": r"typedef [^(;]*?(\w+);.*",
}
PATTERNS = {kind: re.compile(f"(?:{pattern})\n") for kind, pattern in PARTS.items()}
# Below the last ruler are only wrappers, which users call by the names above it.
BODY = re.compile(r'(?s)extern "C" \{\n#endif\n(.*?)(?:// ---- Passing sizes|#ifdef __cplusplus)')


def _parts(header: Path) -> Iterator[tuple[str, str, str]]:
    """The kind, name and text of each. What it cannot read is an error, so nothing is left out."""
    (body,) = BODY.findall(header.read_text(encoding="utf-8"))
    while body:
        for kind, pattern in PATTERNS.items():
            if match := pattern.match(body):
                yield kind, "".join(match.groups()), match[0]
                body = body[match.end() :]
                break
        else:
            raise SystemExit(f"{header}: the reference cannot show '{body.splitlines()[0]}'")


def _comment(text: str, links: Mapping[str, str]) -> str:
    return prose(re.sub("(?m)^// ?", "", text), "c", links)


def _declaration(kind: str, text: str) -> str:
    if kind == "inline":
        text = text.partition(" {\n")[0] + ";"
    if text.startswith(mark := "YOKE_API "):
        text = text.removeprefix(mark).replace("\n" + " " * len(mark), "\n")
    return fenced(text, "c")


def _page(header: Path, links: Mapping[str, str]) -> str:
    opening = header.read_text(encoding="utf-8").partition("#ifndef")[0]
    page = [f"# {escaped(header.name)}", _comment(opening, links)]
    level, comment = 2, ""
    for kind, name, text in _parts(header):
        if kind == "comment":
            comment = _comment(text, links)
            continue
        if kind == "section":
            level = 3
            page.append(f"## {escaped(name)}")
        elif name:
            page += [heading(level, name), _declaration(kind, text)]
        page.append(comment)
        comment = ""
    return "\n\n".join(filter(None, page))


def links_from(folder: Path, headers: list[Path]) -> dict[str, str]:
    """The link to each header and to each of its names, for a page in the folder."""
    places = {header.name: (header, "") for header in headers}
    for header in headers:
        names = [name for kind, name, _ in _parts(header) if name and kind != "section"]
        places |= {name: (header, f"#{name}") for name in names}
    return {
        name: f"{os.path.relpath(header, folder)}.md{anchor}"
        for name, (header, anchor) in places.items()
    }


def pages(headers: list[Path]) -> dict[Path, str]:
    """Each page is to be written beside its header, with `.md` added to the name."""
    return {header: _page(header, links_from(header.parent, headers)) for header in headers}
