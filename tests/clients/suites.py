"""For each client: how to fetch it, what its cases are, and how to read their output."""

import ast
import gzip
import importlib.metadata
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from .cases import CACHE, Case, Result, environment

HERE = Path(__file__).parent


def shell(script: str, *arguments: str, folder: Path = CACHE) -> str:
    command = ["bash", "-euo", "pipefail", "-c", script, "bash", *arguments]
    return subprocess.check_output(command, cwd=folder, env=environment(), text=True)


def fetch(name: str, script: str, *arguments: str) -> Path:
    """Has a script fill a folder of the cache, unless an earlier run has finished doing so."""
    if not (CACHE / name).exists():
        print(f"Fetching {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            folder = Path(scratch, name)
            folder.mkdir()
            shell(script, *arguments, folder=folder)
            shutil.move(folder, CACHE)
    return CACHE / name


# ---- clinfo and clpeak, which exit with status 0 after an error ----------------------------------


def clinfo() -> Iterator[Case]:
    def judge(text: str) -> Result:
        if error := re.search(r"<[^<>\n]*(: error -?\d+|size mismatch)[^<>\n]*>", text):
            return Result("fail", error[0])
        return (
            Result("pass")
            if re.search("(?i)device.(name|#0)", text)
            else Result("fail", "no device")
        )

    for form in ("human", "raw", "list", "json"):
        yield Case(form, ["clinfo", f"--{form}"], judge, mark=r'(?m)[ "]yoke("|$)')


def clpeak() -> Iterator[Case]:
    def judge(text: str) -> Result:
        if error := re.search(r"(?m)^.*(\(-\d+\)|Tests skipped|Build Log).*", text):
            return Result("fail", error[0].strip())
        # A member's compiler may write this to stderr between a label and its figure.
        printed = re.sub(r"\d+ warnings? generated\.\n", "", text.partition("MHz")[2])
        figures = re.findall(r"(?m)^ +(\S.*?) *: [\d.]+(?: us)?$", printed)
        if figures:
            return Result("pass", parts=figures)
        return Result("skip" if "Skipped" in text else "fail", "no figures")

    computing = ("compute-sp", "compute-dp", "compute-integer", "compute-intfast")
    for name in ("kernel-latency", "global-bandwidth", "transfer-bandwidth", *computing):
        kernel = "" if name == "transfer-bandwidth" else "compute_|global_bandwidth_"
        yield Case(name, ["clpeak", f"--{name}"], judge, kernel=kernel)
    timed = ["clpeak", "--global-bandwidth", "--use-event-timer"]
    yield Case("event-timer", timed, judge, kernel="global_bandwidth_")


# ---- piglit --------------------------------------------------------------------------------------

FETCH_PIGLIT = """
apt-get -qq -o APT::Sandbox::User="$(id -un)" download piglit
dpkg-deb --fsys-tarfile piglit_*.deb | tar -x --strip-components=5 --wildcards \
  '*/piglit/bin/cl-*' '*/piglit/lib/libpiglitutil.so*' '*/piglit/lib/libpiglitutil_cl.so*' \
  '*/piglit/tests/cl*' '*/piglit/generated_tests/cl'
rm piglit_*.deb
"""


def piglit() -> Iterator[Case]:
    def judge(text: str) -> Result:
        verdict = ["none", *re.findall(r'PIGLIT: {"result": "(\w+)"', text)][-1]
        if verdict == "pass":
            return Result("pass", parts=re.findall(r'{"subtest": {"(.*)" : "pass"}}', text))
        return Result("skip") if verdict == "skip" else Result("fail", f"the result is {verdict}")

    folder = fetch("piglit", FETCH_PIGLIT)
    settings = {"LD_LIBRARY_PATH": str(folder / "lib"), "PIGLIT_SOURCE_DIR": str(folder)}
    for test in ElementTree.fromstring(gzip.decompress((folder / "tests/cl.xml.gz").read_bytes())):
        options = {
            option.attrib["name"]: ast.literal_eval(option.attrib["value"]) for option in test
        }
        program, *arguments = options.get("command") or ["cl-program-tester", options["filename"]]
        yield Case(test.attrib["name"], [f"bin/{program}", *arguments], judge, settings, folder)


# ---- PyOpenCL, as tools/requirements.txt pins it, with the tests of its source package -----------

PYOPENCL = importlib.metadata.version("pyopencl")
FETCH_PYOPENCL = """
"$1" -m pip download --quiet --no-deps --no-binary pyopencl "pyopencl==$2"
"$1" -m pip install --quiet --target packages mako==1.3.10 markupsafe==3.0.2
tar -xf pyopencl-*.tar.gz --strip-components=1 "pyopencl-$2/test" "pyopencl-$2/pyproject.toml"
rm pyopencl-*.tar.gz
"""


def pyopencl() -> Iterator[Case]:
    def judge(text: str) -> Result:
        if re.search(r"(?m)^1 x?passed", text):
            return Result("pass")
        if skip := re.search(r"(?m)^(?:SKIPPED \[1\]|XFAIL) (.*)", text):
            return Result("skip", skip[1])
        return Result("fail", "pytest gave no result")

    folder = fetch(f"pyopencl-{PYOPENCL}", FETCH_PYOPENCL, sys.executable, PYOPENCL)
    path = f"{folder}/packages:{HERE.parent}"
    pytest = [sys.executable, "-m", "pytest", "-q", "-rsx", "--color=no", "--capture=no"]
    pytest += ["-p", "no:cacheprovider", "-p", "clients.pytest_plugin"]
    listing = shell('PYTHONPATH=$1 "${@:2}" --collect-only test', path, *pytest, folder=folder)
    for name in re.findall(r"(?m)^CASE (.*)", listing):
        command = [*pytest, name.partition("[")[0], f"--case={name}"]
        case = Case(name.removeprefix("test/"), command, judge, {"PYTHONPATH": path}, folder)
        if "test_get_info" in name:  # It uses an attribute that PyOpenCL has removed.
            case.own_fault = "AttributeError: 'Image' object has no attribute 'image'"
        yield case


# ---- CLBlast -------------------------------------------------------------------------------------


def clblast() -> Iterator[Case]:
    def judge(text: str) -> Result:
        parts = []
        for section in text.split("Starting tests for the ")[1:]:  # One for each precision.
            routine = section.split("'")[1]
            # CLBlast counts a kernel that does not build as skipped.
            if re.search(r"(?m)^ +[1-9]\d* test\(s\) failed|^   [-:.o\\]*\\[-:.o\\]*$", section):
                return Result("fail", f"{routine} failed or did not build")
            if passed := re.search(r"([1-9]\d*) test\(s\) passed", section):
                parts.append(f"some of {routine}'s {passed[1]} tests")
        if parts:
            return Result("pass", parts=parts)
        return Result("skip" if "All tests skipped" in text else "fail", "nothing ran")

    for program in sorted(Path("/usr/bin").glob("clblast_test_x*")):
        name = program.name.removeprefix("clblast_test_")
        yield Case(name, [str(program)], judge, kernel="^X|Matrix")


# ---- ffmpeg --------------------------------------------------------------------------------------

SIZE = "size=160x120:rate=4:duration=2"
YUV = f"testsrc2={SIZE},format=yuv420p,hwupload"
RGB = f"testsrc2={SIZE},format=rgba,hwupload"
BARS = f"smptebars={SIZE},format=yuv420p,hwupload"
HDR = "setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc"
MAP = f"nullsrc={SIZE},format=gray16,geq"

# For each filter: its inputs, its options, its output's format, and a pattern for its kernel.
FILTERS = {
    "avgblur_opencl": ([YUV], "sizeX=3", "yuv420p", "avgblur"),
    "boxblur_opencl": ([YUV], "luma_radius=2:luma_power=2", "yuv420p", "avgblur"),
    "colorkey_opencl": ([RGB], "red:0.3:0.1", "rgba", "colorkey"),
    "convolution_opencl": ([YUV], "0m=0 -1 0 -1 5 -1 0 -1 0", "yuv420p", "convolution"),
    "deshake_opencl": ([YUV], "tripod=0", "yuv420p", "harris"),
    "dilation_opencl": ([YUV], "threshold0=40", "yuv420p", "dilation"),
    "erosion_opencl": ([YUV], "threshold0=40", "yuv420p", "erosion"),
    "nlmeans_opencl": ([YUV], "s=10:p=3:r=5", "yuv420p", "weight_accum"),
    "openclsrc": ([], "filters.cl:ramp:size=160x120:format=rgba", "rgba", "ramp"),
    "overlay_opencl": ([YUV, BARS], "x=32:y=16", "yuv420p", "overlay"),
    "pad_opencl": ([YUV], "w=192:h=160:x=16:y=8:color=blue", "yuv420p", "pad"),
    "prewitt_opencl": ([YUV], "scale=2", "yuv420p", "prewitt"),
    "program_opencl": ([RGB], "filters.cl:mirror", "rgba", "mirror"),
    "remap_opencl": (
        [RGB, f"{MAP}=W-1-X,hwupload", f"{MAP}=Y/2,hwupload"],
        "fill=red",
        "rgba",
        "remap",
    ),
    "roberts_opencl": ([YUV], "scale=2", "yuv420p", "roberts"),
    "sobel_opencl": ([YUV], "scale=2", "yuv420p", "sobel"),
    "tonemap_opencl": (
        [f"testsrc2={SIZE},format=p010,{HDR},hwupload"],
        "tonemap=hable:t=bt709:format=nv12",
        "nv12",
        "tonemap",
    ),
    "transpose_opencl": ([YUV], "dir=clock", "yuv420p", "transpose"),
    "unsharp_opencl": ([YUV], "lx=5:ly=5:la=1.5", "yuv420p", "unsharp"),
    "xfade_opencl": ([YUV, BARS], "transition=fade:duration=1:offset=0.5", "yuv420p", "fade"),
}


def ffmpeg() -> Iterator[Case]:
    def judge(text: str) -> Result:
        frames = re.findall(r"(?m)^0,.*, ([0-9a-f]{32})$", text)
        return Result("pass", output=frames) if frames else Result("fail", "no frames")

    for name, (inputs, options, pixels, kernel) in FILTERS.items():
        graph = "".join(f"{source}[in{i}];" for i, source in enumerate(inputs))
        graph += "".join(f"[in{i}]" for i in range(len(inputs)))
        graph += f"{name}={options},hwdownload,format={pixels}"
        command = ["ffmpeg", "-v", "warning", "-xerror", "-init_hw_device", "opencl=cl:0.0"]
        command += ["-filter_hw_device", "cl", "-filter_complex", graph]
        command += ["-frames:v", "8", "-f", "framemd5", "-"]
        yield Case(name, command, judge, folder=HERE, kernel=kernel)


@dataclass
class Client:
    cases: Callable[[], Iterator[Case]]
    package: str  # The Debian package that it runs from, if any.
    usual: str  # A pattern for the cases that run by default.


CLIENTS = {
    "clinfo": Client(clinfo, "clinfo", "human"),
    "clpeak": Client(clpeak, "clpeak", "kernel-latency"),
    "piglit": Client(piglit, "", "^api@"),
    "pyopencl": Client(pyopencl, "", "test_(event_set_callback|sub_buffers|image_3d)"),
    "clblast": Client(clblast, "clblast-tests", "xaxpy$"),
    "ffmpeg": Client(ffmpeg, "ffmpeg", "sobel"),
}
