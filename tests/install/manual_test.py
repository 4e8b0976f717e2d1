"""The manual against the code, so that neither drifts from the other."""

import re
from pathlib import Path

import pytest

from user import PAGES, ROOT, attempt, blocks, promised_output, run

# These may also name what is not in the public headers.
FOR_CONTRIBUTORS = ["CONTRIBUTING.md", "docs/architecture.md", "docs/planner.md", "docs/testing.md"]
CORE = ["base", "compiler", "devices", "profile", "runtime", "scheduler"]
FOLDERS = [*CORE, "bench", "examples", "icd", "kernels", "mpi", "packaging", "python"]
FOLDERS += ["tests", "tools"]
NAME = r"\b(?:yoke|YOKE|yk|YK|bench)_\w+"


def text_of(path: str | Path) -> str:
    return (ROOT / path).read_text()


def prose_of(page: str | Path) -> str:
    return re.sub(r"^```.*?^```", "", text_of(page), flags=re.M | re.S)


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def names_in(*patterns: str) -> set[str]:
    paths = [path for pattern in patterns for path in ROOT.glob(pattern)]
    return set(re.findall(NAME, " ".join(f"{path.stem} {text_of(path)}" for path in paths)))


@pytest.fixture(scope="module")
def public_names() -> set[str]:
    return names_in("include/*.h", "mpi/include/*.h")


@pytest.fixture(scope="module")
def all_names(public_names) -> set[str]:
    endings = "*.[ch]", "*.bzl", "*.py"
    return public_names | names_in(*(f"{each}/**/{end}" for each in FOLDERS for end in endings))


def test_the_table_has_every_setting_and_no_other():
    read = set(re.findall(r'"(YOKE_\w+)"', text_of("runtime/settings.c")))
    listed = re.findall(r"^\| `(YOKE_\w+)` \|", text_of("docs/settings.md"), re.M)
    assert read
    assert sorted(listed) == sorted(read)


def test_the_table_has_every_workaround_and_no_other():
    rows = re.findall(r'\{YK_QUIRK_\w+, (true|false), "([\w-]+)"', text_of("devices/quirks.c"))
    listed = re.findall(r"^\| `([\w-]+)` \|[^|]*\| (yes|no) \|", text_of("docs/drivers.md"), re.M)
    assert rows
    words = {"true": "yes", "false": "no"}
    assert sorted(listed) == sorted((name, words[is_harmless]) for is_harmless, name in rows)


def test_the_diagram_has_the_packages_of_the_core():
    (diagram,) = blocks("docs/architecture.md", "text")
    builds = [*ROOT.glob("*/BUILD"), *ROOT.glob("scheduler/*/BUILD")]
    packages = {str(build.parent.relative_to(ROOT)) for build in builds}
    drawn = set(re.findall(r"([a-z/]+)/ ", diagram))
    assert {each for each in packages if each.split("/")[0] in CORE} - drawn == set()
    assert [each for each in drawn if not (ROOT / each).is_dir()] == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if f"]({page})" not in text_of("README.md")] == ["README.md"]


@pytest.mark.parametrize("page", PAGES)
def test_a_page_names_only_what_exists(page, public_names, all_names):
    for_tests = {name for name in all_names if name.startswith("YOKE_TEST_")}
    for_tests.add("YOKE_TOOLCHAIN")  # Of tools/environment.
    known = for_tests | (all_names if page in FOR_CONTRIBUTORS else public_names)
    # A name that ends with an underscore stands for all that start with it.
    known = known | {name[: end.end()] for name in known for end in re.finditer("_", name)}
    assert {name for name in re.findall(NAME, text_of(page)) if "NAME" not in name} - known == set()
    paths = re.findall(rf"`((?:{'|'.join(FOLDERS)})/[\w./-]*)[` ]", prose_of(page))
    assert [path for path in paths if "NAME" not in path and not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)([^)]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def build(code: str, prefix: Path) -> None:
    """Builds ./main as the tutorial says to."""
    Path("main.c").write_text(code)
    command = next(each for each in blocks("docs/tutorial.md", "sh") if "pkg-config" in each)
    run("sh", "-ec", command.splitlines()[0], PKG_CONFIG_PATH=prefix / "lib/pkgconfig")


@pytest.mark.parametrize("page", ["docs/porting.md", "docs/tutorial.md"])
def test_the_whole_programs(prefix, folder, page):
    for code in blocks(page, "c"):
        build(code, prefix)
        assert run(folder / "main") == promised_output(code)


def test_the_tutorial_on_two_devices(prefix, folder):
    code = blocks("docs/tutorial.md", "c")[-1]
    command = next(each for each in blocks("docs/tutorial.md", "sh") if "YOKE_PROFILE" in each)
    build(code, prefix)
    # Cuts by measured speed may leave a device out on a busy machine.
    output = run("sh", "-ec", command, YOKE_POLICY="round-robin")
    assert output.startswith(promised_output(code))
    assert re.findall(r"^ +(\d) +[1-9].* smooth$", output, re.M) == ["0", "1"]

    build(code.replace(", .halo = 1", ""), prefix)
    result = attempt(folder / "main", YOKE_SPLITTING="check")
    assert (result.returncode, "argument 0 (now)" in result.stderr) == (1, True)
