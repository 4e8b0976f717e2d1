import os
import shutil
from pathlib import Path

import pytest

from user import INSTALLERS, ROOT, WITH_CONDA, run


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not os.environ.get("YOKE_TEST_LONG"):
        pytest.skip("needs tools/test --long")
    if item.get_closest_marker("system") and WITH_CONDA:
        pytest.skip("needs the system's tools, with MPI and rusticl")


@pytest.fixture
def folder(tmp_path, monkeypatch) -> Path:
    """The current folder, which has only the application's source."""
    for name in "main.c", "main.py", "ranks.c":
        shutil.copy(Path(__file__).with_name(name), tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def prefix(tmp_path_factory) -> Path:
    """An installation that has been moved."""
    parent = tmp_path_factory.mktemp("install")
    mpi = [] if WITH_CONDA else ["--mpi"]
    run(ROOT / "tools/install", *mpi, "--prefix", "first place", cwd=parent)
    return (parent / "first place").rename(parent / "prefix")


@pytest.fixture(scope="session")
def repository(tmp_path_factory) -> tuple[str, str]:
    """The URL and commit of a git repository with this tree's files, committed or not."""
    path = tmp_path_factory.mktemp("git") / "yoke.git"
    run("git", "init", "--bare", path)
    git = ["git", f"--git-dir={path}", f"--work-tree={ROOT}"]
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "--no-gpg-sign", "-m", "Test")
    return path.as_uri(), run(*git, "rev-parse", "HEAD").strip()


@pytest.fixture(scope="session")
def conda_bazel() -> str:
    """conda-forge's Bazel, which builds with conda-forge's compiler."""
    if not any(map(shutil.which, INSTALLERS)):
        pytest.skip("needs micromamba, mamba or conda")
    script = "source tools/environment && tools/setup library && command -v bazel"
    return run("bash", "-c", script, cwd=ROOT, YOKE_TOOLCHAIN="conda").strip()
