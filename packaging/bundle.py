"""Makes an installed tree independent of the conda environment that built it.

The libraries that it needs from there go to lib/yoke/lib under private names, and Clang, which the
analyser runs, to lib/yoke/bin.

Usage: bundle.py ENVIRONMENT TREE FILE..., with the tree's programs and shared libraries.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

UNWINDER = "libgcc_s.so.1"  # Every system has it, and a process must have only one.
# A program's own copy of these must serve yoke too, which takes its cl_events and its uv_loop_t.
SHARED_WITH_PROGRAMS = {"libOpenCL.so.1", "libuv.so.1"}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def needed_by(file: Path) -> list[str]:
    return output_of("patchelf", "--print-needed", file).split()


def closure(environment: Path, files: Iterable[Path]) -> set[str]:
    """The environment's libraries that loading the files loads."""
    found: set[str] = set()
    waiting = list(files)
    while waiting:
        for name in set(needed_by(waiting.pop())) - found - {UNWINDER}:
            if (environment / "lib" / name).exists():
                found.add(name)
                waiting.append(environment / "lib" / name)
    return found


def private_name(name: str) -> str:
    return "libyoke-private-" + name.removeprefix("lib")


def exported_by(library: Path) -> set[str]:
    """An absolute symbol is the name of a version."""
    flags = "--dynamic", "--defined-only", "--without-symbol-versions"
    rows = (line.split() for line in output_of("nm", *flags, library).splitlines())
    return {name for _, kind, name in rows if kind != "A"}


def copy_licences(environment: Path, sources: set[Path], target: Path) -> None:
    for record in environment.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        if sources & {environment / file for file in package["files"]}:
            folder = target / package["name"]
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "ORIGIN").write_text(
                f"{package['name']} {package['version']}, build {package['build']} of conda-forge, "
                f"under {package['license']}.\nyoke has changed its names and search paths.\n"
            )
            texts = Path(package["extracted_package_dir"], "info/licenses")
            if texts.is_dir():
                shutil.copytree(texts, folder, dirs_exist_ok=True)


def relink(file: Path, folder: Path, libraries: set[str], renames: str) -> None:
    for name in libraries.intersection(needed_by(file)):
        output_of("patchelf", "--replace-needed", name, private_name(name), file)
    search = f"$ORIGIN:$ORIGIN/{os.path.relpath(folder, file.parent)}"
    output_of("patchelf", "--set-rpath", search, file)
    output_of("patchelf", "--rename-dynamic-symbols", renames, file)


def rewrite_strings(environment: Path, file: Path) -> None:
    # The environment's paths become the system's, such as the loader's /etc/OpenCL/vendors.
    prefix = os.fsencode(environment)
    text = file.read_bytes().replace(prefix, b"/" * len(prefix))
    # The C++ library is private too, so its versions must not pass for those of the system's.
    text = re.sub(rb"\0GLIBCXX_(?=\d)", b"\0YOKECXX_", text)
    file.write_bytes(re.sub(rb"\0CXXABI_(?=\d)", b"\0YOKABI_", text))


def bundle(environment: Path, tree: Path, files: list[Path]) -> None:
    home = tree / "lib/yoke"
    shutil.rmtree(home, ignore_errors=True)
    clang = environment / "bin/clang"
    libraries = closure(environment, [*files, clang])
    copies = {home / "lib" / private_name(name): environment / "lib" / name for name in libraries}
    copies[home / "bin/clang"] = clang
    for copy, source in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        output_of("strip", "--strip-unneeded", "-o", copy, source.resolve())
        if source != clang:
            output_of("patchelf", "--set-soname", copy.name, copy)
    for header in environment.glob("lib/clang/*/include/opencl-c*.h"):
        copy = home / header.relative_to(environment)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(header, copy)

    # A private file name is not enough for what shares a process with programs and drivers. They
    # may bring another release of the same library, and each must call its own.
    sharing = (file for file in files if file.name != "yoke-analyser")
    entering = closure(environment, sharing) - SHARED_WITH_PROGRAMS
    symbols = {each for name in entering for each in exported_by(environment / "lib" / name)}
    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{each} yoke_private_{each}\n" for each in sorted(symbols))
        renames.flush()
        for file in *files, *copies:
            relink(file, home / "lib", libraries, renames.name)
            rewrite_strings(environment, file)
    copy_licences(environment, {each.resolve() for each in copies.values()}, home / "licences")


if __name__ == "__main__":
    bundle(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), [Path(each) for each in sys.argv[3:]])
