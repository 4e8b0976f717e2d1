"""Adds to the wheel the libraries and programs, which Bazel builds, and cffi's declarations."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from cffi import FFI
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# From where Bazel puts a file to where it goes in yoke/_native.
FILES = {
    "icd/libyoke.so.0": "lib",
    "icd/libyoke-icd.so": "lib",
    "icd/libyoke-icd-khronos.so": "lib",
    "icd/yoke-run": "bin",
    "doctor/yoke-doctor": "bin",
    "explain/yoke-explain": "bin",
}
ANALYSER = {"compiler/analyser/yoke-analyser": "bin"}
# The package finds these through the library, which links the OpenCL loader.
OPENCL_FUNCTIONS = """
struct _cl_event *clCreateUserEvent(void *context, int32_t *error);
int32_t clSetUserEventStatus(struct _cl_event *event, int32_t status);
int32_t clReleaseEvent(struct _cl_event *event);
"""
SHORT_LIVED_JAVA = ["--host_jvm_args=-XX:TieredStopAtLevel=1", "--host_jvm_args=-XX:+UseSerialGC"]


def output_of(*command: str | Path, given: str = "") -> str:
    return subprocess.run(
        command, input=given, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def enter_environment(root: Path) -> list[str]:
    """Takes on what tools/environment sets, and returns its flags for Bazel."""
    script = """set -e; cd "$0"; source tools/environment
        [[ $YOKE_TOOLCHAIN != conda ]] || tools/setup library
        absent_flags; printf '\\0'; env -0"""
    flags, *settings, _ = output_of("bash", "-c", script, root).split("\0")
    os.environ.update(each.partition("=")[::2] for each in settings)
    return flags.split()


def declarations(include: Path) -> str:
    """The public headers in the part of C that cffi reads."""
    headers = sorted(include.glob("*.h"))
    source = "".join(f"#include <{header.name}>\n" for header in headers)
    # cffi knows no macros, so the numbers become enumerators. Quotes keep their names unexpanded.
    for header in headers:
        for name in re.findall(
            r"^#define (YOKE_\w+) (?:\(|\d+\b|\w+_MAX)", header.read_text(), re.M
        ):
            source += f'enum {{ "{name}" = {name} }};\n'
    flags = "-D__attribute__(x)=", "-DYOKE_UNSIZED"
    expanded = output_of("gcc", "-E", "-I", include, *flags, "-", given=source)

    own, in_system_header = [], False
    for line in expanded.splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            in_system_header = marker[1] != "<stdin>" and not Path(marker[1]).name.startswith(
                "yoke"
            )
        elif not in_system_header:
            own.append(line)
    text = re.sub(r"^static inline .*?^}", "", "\n".join(own), flags=re.M | re.S)
    opencl_handles = sorted(set(re.findall(r"\bcl_\w+", text)))
    return "".join(f"typedef void *{name};\n" for name in opencl_handles) + text.replace('"', "")


def build_files(root: Path, work: Path, absent: list[str]) -> list[Path]:
    """Puts them in `work`/_native, stripped, and returns them. It honours CFLAGS."""
    files = FILES if "--define=llvm=absent" in absent else FILES | ANALYSER
    startup, flags = [], [f"--copt={flag}" for flag in shlex.split(os.environ.get("CFLAGS", ""))]
    # A clone that only pip builds must leave no server and no cache behind, nor fail on a newer
    # compiler's warnings.
    if not (root / "bazel-out").exists():
        startup = ["--batch", f"--output_base={work}/output", *SHORT_LIVED_JAVA]
        flags += ["--copt=-Wno-error", "--spawn_strategy=local"]
    targets = ["//" + ":".join(file.rsplit("/", 1)) for file in files]
    command = ["bazel", *startup, "build", *absent, *flags, f"--symlink_prefix={work}/", *targets]
    subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, check=True)
    copies = {file: work / "_native" / folder / Path(file).name for file, folder in files.items()}
    for file, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        output_of("strip", "--strip-debug", "-o", copy, work / "bin" / file)
    return list(copies.values())


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if version == "editable":
            raise SystemExit("yoke cannot be installed as editable: run `pip install .` instead.")
        absent = enter_environment(root)
        if not shutil.which("bazel"):
            raise SystemExit(
                "Building yoke needs Bazel and some C libraries. "
                "On Debian, `tools/setup library` in a clone of yoke installs them."
            )
        self.folder = tempfile.TemporaryDirectory()
        work, platform = Path(self.folder.name), re.sub(r"\W", "_", sysconfig.get_platform())
        files = build_files(root, work, absent)
        if os.environ["YOKE_TOOLCHAIN"] == "conda":
            environment = Path(os.environ["LLVM_CONFIG"]).parents[1]
            bundler = root / "packaging/bundle.py"
            output_of(sys.executable, bundler, environment, work / "_native", *files)
            platform = platform.replace("linux", "manylinux_2_28")

        module = work / "_declarations.py"
        ffi = FFI()
        ffi.cdef(declarations(root / "include") + OPENCL_FUNCTIONS)
        ffi.set_source("yoke._declarations", None)
        ffi.emit_python_code(str(module))

        build_data["force_include"] = {
            str(each): f"yoke/{each.name}" for each in (work / "_native", module)
        }
        # Nothing is compiled against Python, so one wheel serves all its versions.
        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()
