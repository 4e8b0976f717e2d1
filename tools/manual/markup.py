"""Markdown for text from the sources, in which only code spans, lists and examples are markup."""

import html
import re
import textwrap
from collections.abc import Mapping


def fenced(code: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def escaped(text: str) -> str:
    return re.sub(r"[\\`*_{}\[\]#+.|-]", r"\\\g<0>", html.escape(text, False))


def anchor(name: str) -> str:
    return name.replace("__", "")  # Markdown would take those for bold type.


def heading(level: int, name: str) -> str:
    return f'{"#" * level} {escaped(name)} {{: id="{anchor(name)}" }}'


def _sentences(text: str, links: Mapping[str, str]) -> str:
    def convert(part: str) -> str:
        if part not in links and not re.fullmatch("`.+`", part):
            return escaped(part)
        code = f"`{part.strip('`')}`"
        return f"[{code}]({link})" if (link := links.get(part.strip("`"))) else code

    parts = re.split(r"(`[^`]+`|\b(?:yoke|YOKE)_\w+(?:\.h\b)?)", " ".join(text.split()))
    return "".join(map(convert, parts))


def prose(text: str, language: str, links: Mapping[str, str]) -> str:
    """A comment or a docstring. An indented paragraph is code, and names in `links` are linked."""
    parts = []
    for paragraph in text.split("\n\n"):
        if paragraph.startswith("  "):
            parts.append(fenced(textwrap.dedent(paragraph), language))
        else:
            lead, *items = (_sentences(each, links) for each in re.split("(?m)^- ", paragraph))
            parts += [lead, "\n".join(f"- {item}" for item in items)]
    return "\n\n".join(filter(None, parts))
