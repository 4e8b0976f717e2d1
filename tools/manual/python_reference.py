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


def _members(item: griffe.Object) -> dict[str, griffe.Object]:
    members = item.all_members if item.is_class else {}
    return {
        key: _target(member)
        for key, member in members.items()
        if not key.startswith("_") or key in PROTOCOLS
    }


def _entries(package: Member) -> Iterator[tuple[int, str, str, str]]:
    """The level, full name, signature and docstring of each. A bare field stays with its class."""
    for name in map(str, package.exports or []):
        item = _target(package[name])
        lines, members = [_signature(name, item)], _members(item)
        bare = [key for key, own in members.items() if own.is_attribute and not _docstring(own)]
        if "dataclass" not in item.labels:
            lines += [f"    {_signature(key, members[key])}" for key in bare]
        if name in CONSTRUCTED or "dataclass" in item.labels:
            lines.append(_call(name, item["__init__"], ""))
        yield 2, f"yoke.{name}", "\n".join(lines), _docstring(item)
        for key, own in members.items():
            if key not in bare:
                yield 3, f"yoke.{name}.{key}", _signature(key, own), _docstring(own)


def _annotations(item: griffe.Object) -> Iterator[str | griffe.Expr | None]:
    if isinstance(item, griffe.Function):
        for function in item.overloads or [item]:
            yield from (each.annotation for each in function.parameters)
            yield function.returns
    elif isinstance(item, griffe.Attribute):
        yield item.annotation


def _aliases(package: Member) -> list[str]:
    """The definitions of the package's own names for types, of those that the signatures use."""
    items = [_target(package[str(name)]) for name in package.exports or []]
    items += [item["__init__"] for item in items if item.name in CONSTRUCTED]
    items += [member for item in items for member in _members(item).values()]
    waiting = [annotation for item in items for annotation in _annotations(item)]
    found = set()
    while waiting:
        annotation = waiting.pop()
        for part in annotation.iterate(flat=True) if isinstance(annotation, griffe.Expr) else []:
            if isinstance(part, griffe.ExprName) and part.canonical_path.startswith("yoke."):
                alias = _target(package[part.canonical_path.removeprefix("yoke.")])
                if isinstance(alias, griffe.Attribute):
                    found.add(f"{alias.name} = {alias.value}")
                    waiting.append(alias.value)
    return sorted(found)


def page(folder: Path, c_links: Mapping[str, str]) -> str:
    package = griffe.load("yoke", search_paths=[folder], allow_inspection=False)
    entries = list(_entries(package))
    links = dict(c_links) | {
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
    parts += ["## Types in the signatures", fenced("\n".join(_aliases(package)), "python")]
    return "\n\n".join(parts)
