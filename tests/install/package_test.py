"""The wheel and the tarball, which carry what they need."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from user import INSTALLERS, MAIN_OUTPUT, ROOT, exported, run

pytestmark = pytest.mark.long
PIP = [sys.executable, "-m", "pip"]
OF_EVERY_SYSTEM = r"ld-linux|linux-vdso|lib(c|dl|gcc_s|m|pthread|rt|util)\.so"


@pytest.fixture(scope="module")
def packages(tmp_path_factory, conda_bazel) -> list[str]:
    place = tmp_path_factory.mktemp("packages")
    return run(ROOT / "tools/package", "--tarball", "--wheel", place).splitlines()


@pytest.fixture(scope="module")
def tree(tmp_path_factory, packages) -> Path:
    place = tmp_path_factory.mktemp("a place")
    run("tar", "xf", packages[0], cwd=place)
    return next(place.iterdir())


def test_the_wheel_is_manylinux_and_runs(folder, packages):
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    run(*PIP, "--python", "env/bin/python", "install", "--no-compile", packages[1], "auditwheel")
    verdict = re.search(
        r'tag:\s+"manylinux_2_(\d+)_', run("env/bin/auditwheel", "show", packages[1])
    )
    assert "manylinux_2_28" in packages[1]
    assert int(verdict[1]) <= 28
    assert run("env/bin/yoke-run", "env/bin/python", "main.py") == MAIN_OUTPUT
    assert "x: written" in run("env/bin/yoke-doctor")


def test_the_wheel_works_with_pytorch(folder, packages):
    installer = next(filter(None, map(shutil.which, INSTALLERS)))
    wanted = ["-c", "conda-forge", "--override-channels", "pytorch-cpu", "pip", "pytest"]
    run(installer, "create", "--yes", "--prefix", folder / "env", *wanted)
    run("env/bin/python", "-m", "pip", "install", packages[1])
    shutil.copy(Path(__file__).with_name("tensors.py"), folder)
    assert "10 passed" in run("env/bin/python", "-m", "pytest", "tensors.py")


def test_the_tarball_needs_only_glibc(tree):
    for file in *tree.glob("bin/*"), *tree.glob("lib/*.so"), tree / "lib/yoke/bin/clang":
        foreign = [line for line in run("ldd", file).splitlines() if str(tree) not in line]
        assert [line for line in foreign if not re.search(OF_EVERY_SYSTEM, line)] == [], file
    assert "x: written" in run(tree / "bin/yoke-doctor")


def test_its_libraries_take_no_name_from_a_program_or_a_driver(tree, folder):
    loaded = re.findall(r"=> (.*private-(?!OpenCL|uv).*) \(", run("ldd", tree / "lib/libyoke.so"))
    names = {name for each in loaded for name in exported(Path(each), "--dynamic")}
    assert len(names) > 1000
    assert [name for name in names if name.startswith(("hwloc_", "json_", "XXH"))] == []
    (folder / "other.c").write_text("int XXH3_128bits(void) { __builtin_trap(); }")
    flags = ["-rdynamic", f"-I{tree}/include", f"-L{tree}/lib", f"-Wl,-rpath,{tree}/lib"]
    run("cc", "main.c", "other.c", *flags, "-lyoke")
    assert run(folder / "a.out") == MAIN_OUTPUT
