import os
import shutil
import zipfile

import pytest

from user import MAIN_OUTPUT, ROOT, blocks, run


def write_workspace(folder, repository, *names):
    """Writes the files that the docs show."""
    for code in blocks("docs/install.md", "starlark"):
        if (name := code.split()[1]) in names:
            text = code.replace("GIT_URL", repository[0]).replace("COMMIT", repository[1])
            (folder / name).write_text(text)
    # The application's own headers must not stand in for yoke's.
    (folder / "base").mkdir()
    (folder / "base/status.h").write_text("#error The application's header\n")


def build_and_run(folder, bazel, *flags, **environment):
    """Builds from nothing, as cheaply as may be, and leaves no server behind."""
    startup = ["--batch", "--nohome_rc", f"--output_base={folder}.output"]
    startup += [f"--host_jvm_args=-XX:{flag}" for flag in ("TieredStopAtLevel=1", "+UseSerialGC")]
    run(bazel, *startup, "build", "--spawn_strategy=local", *flags, "//:main", **environment)
    assert run(folder / "bazel-bin/main") == MAIN_OUTPUT


@pytest.mark.system
def test_a_workspace_depends_on_a_git_url(folder, repository):
    write_workspace(folder, repository, "BUILD", "WORKSPACE")
    build_and_run(folder, "bazel")


# What Bazel 7 itself depends on. No registry is consulted: these are empty, but for the last two.
MODULES = [
    "apple_support",
    "buildozer",
    "protobuf",
    "rules_java",
    "rules_license",
    "rules_proto",
    "rules_python",
    "zlib",
    "platforms",
    "rules_cc",
]


def stand_in_modules(place, bazel):
    for name in MODULES:
        (place / name).mkdir()
        (place / name / "MODULE.bazel").write_text(f'module(name = "{name}")\n')
    shutil.copytree(ROOT / "tools/bazel/rules_cc/cc", place / "rules_cc/cc")
    with zipfile.ZipFile(f"{bazel}-real") as bundled:
        bundled.extractall(
            place, [name for name in bundled.namelist() if name.startswith("platforms/")]
        )
    with open(place / "platforms/MODULE.bazel", "a") as module:
        module.write(
            'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")'
        )
    return [f"--override_module={name}={place / name}" for name in MODULES]


def test_a_module_depends_on_a_git_url(folder, repository, tmp_path_factory):
    conda = os.environ.get("YOKE_TEST_BAZEL") or pytest.skip("no Bazel 7 in YOKE_TEST_BAZEL")
    bazel = f"{conda}/bin/bazel"
    write_workspace(folder, repository, "BUILD", "MODULE.bazel")
    place = tmp_path_factory.mktemp("modules")
    flags = [
        "--noenable_workspace",
        f"--registry={place.as_uri()}",
        *stand_in_modules(place, bazel),
    ]
    build_and_run(folder, bazel, *flags, JAVA_HOME=f"{conda}/lib/jvm")
