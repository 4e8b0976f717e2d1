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


@pytest.mark.long
def test_a_module_depends_on_a_git_url(folder, repository, conda_bazel):
    write_workspace(folder, repository, "BUILD", "MODULE.bazel")
    stand_ins = (ROOT / "tools/bazel/modules").iterdir()
    flags = [f"--override_module={each.name}={each}" for each in stand_ins]
    build_and_run(folder, conda_bazel, f"--registry={folder.as_uri()}", *flags)


@pytest.mark.system
def test_a_link_that_another_bazel_left_is_not_searched(folder, repository):
    run("git", "clone", repository[0], "yoke")
    (folder / "outputs").mkdir()
    (folder / "outputs/BUILD").write_text("This is no package of yoke's.")
    (folder / "yoke/bazel-yoke").symlink_to(folder / "outputs")
    startup = ["--batch", "--nohome_rc", f"--output_base={folder}.output"]
    assert "//base:" in run("bazel", *startup, "query", "//...", cwd=folder / "yoke")
