import json
import re
import shutil
import sys

import pytest

from user import MAIN_OUTPUT, ROOT, attempt, blocks, exported, promised_output, run


@pytest.mark.system
def test_the_list_has_exactly_the_exported_symbols(prefix):
    listed = set((ROOT / "packaging/symbols.txt").read_text().split())
    linkable = set(prefix.glob("lib/*.so")) - set(prefix.glob("lib/libyoke-icd*.so"))
    shared = {name for each in linkable for name in exported(each, "--dynamic")}
    assert "yoke_runtime_create" in listed
    assert listed - shared == set(), "programs in the field may need these"
    assert shared - listed == set(), "nothing guards these until tools/symbols has listed them"


def test_the_driver_exports_only_what_a_loader_asks_for(prefix):
    entry = {"clGetExtensionFunctionAddress"}
    assert exported(prefix / "lib/libyoke-icd.so", "--dynamic") == entry | {
        "clIcdGetPlatformIDsKHR"
    }
    assert exported(prefix / "lib/libyoke-icd-khronos.so", "--dynamic") == entry


@pytest.mark.parametrize(
    ("library", "flag", "home"),
    [
        ("libyoke.so", "--dynamic", "include"),
        ("libyoke.a", "--extern-only", "include"),
        pytest.param("libyoke_mpi.so", "--dynamic", "mpi/include", marks=pytest.mark.system),
    ],
)
def test_a_library_exports_what_its_headers_declare(prefix, library, flag, home):
    headers = "".join(header.read_text() for header in (ROOT / home).glob("*.h"))
    declared = set(re.findall(r"^YOKE_API[^(;]*?(\w+)\(", headers, re.M))
    interposed = {"MPI_Finalize", "PMPI_Finalize"} if "mpi" in library else set()
    assert exported(prefix / "lib" / library, flag) == declared | interposed


@pytest.mark.parametrize(
    ("language", "standard"), [("c", "c11"), ("c++", "c++11"), ("c++", "c++20")]
)
def test_each_header_compiles_alone(prefix, folder, language, standard):
    flags = [f"-x{language}", f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    for header in ROOT.glob("include/*.h"):
        (folder / "use").write_text(f"#include <{header.name}>\n")
        run("gcc", *flags, "-fsyntax-only", "-I", prefix / "include", "use")


def test_cpp_links_every_function(prefix, folder):
    includes = "".join(f"#include <{header.name}>\n" for header in ROOT.glob("include/*.h"))
    names = exported(prefix / "lib/libyoke.so", "--dynamic")
    uses = "".join(f"auto *use_{name} = {name};\n" for name in names)
    (folder / "all.cc").write_text(includes + uses + "int main() {}\n")
    run("g++", "all.cc", "-I", prefix / "include", "-L", prefix / "lib", "-lyoke")


def build_with_pkg_config(prefix):
    commands = next(each for each in blocks("docs/install.md", "sh") if "pkg-config" in each)
    run("sh", "-ec", commands, PKG_CONFIG_PATH=prefix / "lib/pkgconfig")


def check_shared_and_static(folder):
    for name, needed in ("shared", ["libyoke.so.0"]), ("static", []):
        assert run(folder / name) == MAIN_OUTPUT
        assert re.findall(r"NEEDED +(libyoke\S*)", run("objdump", "-p", folder / name)) == needed


def test_pkg_config_with_clashing_names(prefix, folder):
    internal = [
        name for name in exported(prefix / "lib/libyoke.a") if re.fullmatch(r"yk_\w+", name)
    ]
    assert internal
    with open("main.c", "a") as source:
        source.writelines(f"int {name} = 1;\n" for name in internal)
    build_with_pkg_config(prefix)
    check_shared_and_static(folder)


@pytest.fixture
def spaced_prefix(prefix, folder):
    ignored = shutil.ignore_patterns("bin")
    return shutil.copytree(prefix, folder / "my prefix", symlinks=True, ignore=ignored)


def test_pkg_config_with_a_space(spaced_prefix, folder):
    (command,) = (each for each in blocks("docs/install.md", "sh") if each.startswith("eval"))
    run("sh", "-ec", command, PKG_CONFIG_PATH=spaced_prefix / "lib/pkgconfig")
    assert run(folder / "shared") == MAIN_OUTPUT


def test_cmake(spaced_prefix, folder):
    (project,) = blocks("docs/install.md", "cmake")
    configure = ["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={spaced_prefix}"]
    (folder / "CMakeLists.txt").write_text(project)
    run(*configure)
    run("cmake", "--build", "build")
    check_shared_and_static(folder / "build")
    (folder / "CMakeLists.txt").write_text(project.replace("yoke 0.1", "yoke 99"))
    assert "compatible with requested version" in " ".join(attempt(*configure).stderr.split())


@pytest.mark.parametrize("code", blocks("README.md", "c"), ids=lambda _: "block")
def test_the_readme(prefix, folder, code):
    (folder / "main.c").write_text(code)
    build_with_pkg_config(prefix)
    assert run(folder / "shared") == promised_output(code)


@pytest.mark.system
def test_mpi(prefix, folder):
    command = next(each for each in blocks("docs/install.md", "sh") if "yoke-mpi" in each)
    run("sh", "-ec", command, PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    output = run(ROOT / "tools/ranks", "2", folder / "ranks", YOKE_DEVICES="portable")
    assert output.startswith("42, the graph is NULL")
    assert "Usage" in run(ROOT / "tools/ranks", "2", prefix / "bin/yoke-bench", "--help")


def check_bench(program):
    flags = ["--size", "96", "--tile", "32", "--policy", "round-robin", "--json"]
    report = json.loads(run(program, "cholesky", *flags))
    assert report["ok"]
    assert [device["nodes"] > 0 for device in report["devices"]] == [True, True]


def test_the_installed_bench_factors_a_matrix(prefix, folder):
    check_bench(prefix / "bin/yoke-bench")


def test_yoke_llama_is_installed(prefix, folder):
    assert "yoke-llama" in run(prefix / "bin/yoke-llama", "--help")


def test_the_installed_driver_is_seen_only_under_yoke_run(prefix, folder):
    source = ROOT / "tests/icd/printer.c"
    run("cc", "-w", source, "-o", "printer", "-lOpenCL")
    result = attempt(prefix / "bin/yoke-run", folder / "printer")
    assert (result.returncode, result.stdout.split("\n")[:2]) == (7, ["yoke", "line 1"])
    assert list(prefix.rglob("*.icd")) == []
    # PyOpenCL brings a later ocl-icd, which reads the variables of both loaders.
    script = "import pyopencl; print(*(each.name for each in pyopencl.get_platforms()))"
    assert run(prefix / "bin/yoke-run", sys.executable, "-c", script) == "yoke\n"
    entries = {"clGetExtensionFunctionAddress", "clIcdGetPlatformIDsKHR"}
    assert exported(prefix / "lib/libyoke-icd.so", "--dynamic") == entries


def test_nothing_installed_searches_the_source_tree(prefix):
    for binary in *prefix.glob("lib/*.so"), *prefix.glob("bin/*"):
        paths = re.findall(r"(?:RPATH|RUNPATH) +(.*)", run("objdump", "-p", binary))
        assert not re.search(f"{re.escape(str(ROOT))}|bazel|_solib", "".join(paths))


@pytest.mark.parametrize("flags", [["--prefix"], ["--prefix="], ["--prefx", "a"], ["a"]])
def test_bad_usage(folder, flags):
    result = attempt(ROOT / "tools/install", *flags, DESTDIR=folder / "staged")
    assert (result.returncode, "Usage" in result.stderr) == (2, True)
    assert not (folder / "staged").exists()


@pytest.mark.long
@pytest.mark.system
def test_the_debian_package(folder):
    package = run(ROOT / "tools/package", "--deb").strip()
    assert "libuv1" in run("dpkg-deb", "--field", package, "Depends")
    assert "Inst yoke" in run("apt-get", "install", "--simulate", "--reinstall", package)
    run("dpkg-deb", "--extract", package, "root")
    build_with_pkg_config(folder / "root/usr")
    check_shared_and_static(folder)
    check_bench(folder / "root/usr/bin/yoke-bench")


def test_the_installed_analyser_is_found(prefix, folder):
    source, expected = blocks("docs/inference.md", "c")[0], blocks("docs/inference.md", "text")[0]
    (folder / "smooth.cl").write_text(source)
    assert run(prefix / "bin/yoke-explain", "smooth.cl") == expected
    (folder / "sum.cl").write_text(
        "kernel void sum(global int *all, global int *flag, global int *first, global int *rare,"
        " int n) {\n"
        "  *all += get_global_id(0);\n  *flag = 1;\n  if (!get_global_id(0)) *first += 1;\n"
        "  if (n < 0) *rare += 1;\n}"
    )
    text = run(prefix / "bin/yoke-explain", "sum.cl")
    assert "all: written at line 2, at one address for all work-items" in text
    assert "line 5, at one address for all work-items, which may keep" in text
    assert text.count("launches whole") == 2
    result = attempt(prefix / "bin/yoke-explain", "absent.cl")
    assert (result.returncode, "absent.cl: No such file" in result.stderr) == (1, True)


CARD = """<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
<object type="Machine" os_index="0" {sets} allowed_cpuset="0x1" allowed_nodeset="0x1" gp_index="1">
<object type="NUMANode" os_index="0" {sets} gp_index="2"/>
<object type="PU" os_index="0" {sets} gp_index="3"/>
<object type="PCIDev" gp_index="4" pci_busid="0000:3b:00.0"
  pci_type="0302 [10de:2330] [0000:0000] a1"/>
</object>
</topology>
""".format(sets='cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"')


def test_the_doctor_checks_devices_and_names_what_is_missing(prefix, folder):
    doctor = prefix / "bin/yoke-doctor"
    text = run("env", "YOKE_DEVICES=portable/2", doctor)
    assert (text.count("ok: "), "x: written" in text) == (2, True)
    assert "Nothing is inferred" in run("env", "YOKE_INFERENCE=off", doctor)
    result = attempt("env", "YOKE_DEVICES=portable", "POCL_EXTRA_BUILD_FLAGS=-Duint=ushort", doctor)
    assert (result.returncode, "FAILED" in result.stdout) == (1, True)
    (folder / "card.xml").write_text(CARD)
    (folder / "none").mkdir()
    result = attempt("env", "HWLOC_XMLFILE=card.xml", f"OCL_ICD_VENDORS={folder}/none", doctor)
    assert result.returncode == 1
    assert re.search("(?s)pocl-opencl-icd.*0000:3b:00.0.*nvidia-opencl-icd", result.stdout)


def test_the_doctor_says_why_a_driver_does_not_load(prefix, folder):
    (folder / "gone.icd").write_text(f"{folder}/libgone.so\n")
    (folder / "blank.icd").touch()
    result = attempt(prefix / "bin/yoke-doctor", OCL_ICD_VENDORS=folder)
    assert result.returncode == 1
    assert re.search(r"gone\.icd: .*libgone\.so: cannot open", result.stdout)
    assert "blank.icd: it names no library" in result.stdout
    assert "pocl-cpu from conda-forge" in result.stdout


@pytest.mark.system
def test_the_doctor_says_why_a_device_was_passed_over(prefix):
    text = run(prefix / "bin/yoke-doctor", YOKE_DEVICES="all", RUSTICL_ENABLE="llvmpipe")
    assert re.search("passed over .*llvmpipe", text)
