"""The page of the Python package. griffe reads its source, so yoke need not be built."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import griffe
from markup import anchor, fenced, heading, prose

Member = griffe.Object | griffe.Alias
Kind = griffe.ParameterKind
WIDTH = 100
# Of a class, the special methods that say how it may be used.
PROTOCOLS = {"__await__", "__call__", "__dlpack__", "__getitem__", "__len__"}
# Besides the dataclasses. The other classes come from methods, and their constructors are private.
CONSTRUCTED = {"Blas", "Runtime", "Sparse"}


def _parameters(function: griffe.Function) -> Iterator[str]:
    stars = {Kind.var_positional: "*", Kind.var_keyword: "**"}
    has_star = False
    for each in function.parameters:
        star = stars.get(each.kind, "") if each.kind else ""
        if each.kind is Kind.keyword_only and not has_star:
            yield "*"
        has_star |= bool(star) or each.kind is Kind.keyword_only
        if each.name != "self":
            annotation = f": {each.annotation}" if each.annotation else ""
            default = f" = {each.default}" if each.default and not star else ""
            yield star + each.name + annotation + default


def _call(start: str, function: griffe.Function, end: str) -> str:
    parameters = list(_parameters(function))
    if len(line := f"{start}({', '.join(parameters)}){end}") <= WIDTH:
        return line
    return "\n".join([f"{start}(", *(f"    {each}," for each in parameters), f"){end}"])


def _target(member: Member) -> griffe.Object:
    return member.final_target if isinstance(member, griffe.Alias) else member


def _signature(name: str, item: griffe.Object) -> str:
    if isinstance(item, griffe.Function):
        start = f"async def {name}" if "async" in item.labels else f"def {name}"
        return "\n".join(_call(start, f, f" -> {f.returns}") for f in item.overloads or [item])
    if isinstance(item, griffe.Class):
        bases = ", ".join(map(str, item.bases))
        return f"class {name}({bases})" if bases else f"class {name}"
    annotation = item.annotation if isinstance(item, griffe.Attribute) else None
    return f"{name}: {annotation}" if annotation else name


def _docstring(item: griffe.Object) -> str:
    """A method that has none takes that of the method that it overrides."""
    owners = item.parent.mro() if isinstance(item.parent, griffe.Class) else []
    overridden = [_target(each.members[item.name]) for each in owners if item.name in each.members]
    return next((each.docstring.value for each in [item, *overridden] if each.docstring), "")


def _entries(package: Member) -> Iterator[tuple[int, str, str, str]]:
    """The level, full name, signature and docstring of each."""
    for name in map(str, package.exports or []):
        item = _target(package[name])
        signature, docstring = _signature(name, item), _docstring(item)
        members = item.all_members if item.is_class else {}
        if name in CONSTRUCTED or "dataclass" in item.labels:
            signature += "\n" + _call(name, item["__init__"], "")
        yield 2, f"yoke.{name}", signature, docstring
        for key, member in members.items():
            if not key.startswith("_") or key in PROTOCOLS:
                own = _target(member)
                yield 3, f"yoke.{name}.{key}", _signature(key, own), _docstring(own)


def page(folder: Path) -> str:
    package = griffe.load("yoke", search_paths=[folder], allow_inspection=False)
    entries = list(_entries(package))
    links: Mapping[str, str] = {
        name.removeprefix("yoke."): f"#{anchor(name)}"
        for _, name, _, _ in entries
        if name[5].isupper()
    }
    parts = ["# The Python package", prose(_docstring(_target(package)), "python", links)]
    for level, name, signature, docstring in entries:
        parts += [
            heading(level, name),
            fenced(signature, "python"),
            prose(docstring, "python", links),
        ]
    return "\n\n".join(parts)
