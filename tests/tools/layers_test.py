"""tools/layers, on small trees that have one fault each."""

import subprocess
from pathlib import Path

import pytest

LAYERS = Path(__file__).parents[2] / "tools/layers"

# `top` uses `low` by every means, and `low` has only things that look like uses of `top`.
SOUND = {
    "api.h": "typedef struct thing thing;\nvoid api_start(void);\nextern int api_count;\n",
    "top.h": "typedef struct thing thing;\n",
    "top.c": '#include "lib/api.h"\n#include "lib/low.h"\nint api_count = 1;\n'
    "static void helper(void) {}\nvoid api_start(void) {\n  low_step();\n  helper();\n}\n",
    "low.h": '#include "lib/api.h"\nvoid low_step(void);\nstruct thing {\n  int api_count;\n};\n',
    "low.c": '#include "lib/low.h"\nstatic void helper(void) {}\nvoid low_step(void) {\n'
    '  helper(); // api_start()\n  puts("api_start() }");\n  table->api_start();\n}\n',
    "__init__.py": "from ._top import Top\n",
    "_top.py": "from . import _middle\n",
    "_middle.py": "import lib._low\n",
    "_low.py": "import os\n",
    "tests/double.c": "typedef int thing;\n",
}


def check(root, file="low.c", addition=""):
    for name, text in {**SOUND, file: SOUND.get(file, "") + addition}.items():
        (root / "lib" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "lib" / name).write_text(text)
    done = subprocess.run([LAYERS, "lib"], cwd=root, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_one_way_dependencies_pass(tmp_path):
    assert check(tmp_path) == (0, "")


@pytest.mark.parametrize(
    ("file", "addition", "finding"),
    [
        ("low.h", '#include "lib/top.h"\n', "lib/low -> lib/top: #include top.h"),
        ("low.c", "void again(void) {\n  api_start();\n}\n", "lib/low -> lib/top: api_start"),
        ("low.c", "static const entry table[] = {api_start};\n", "lib/low -> lib/top: api_start"),
        ("low.h", "#define COUNT() \\\n  api_count\n", "lib/low -> lib/top: api_count"),
        ("api.h", '#include "top.h"\n', "lib/api -> lib/top: #include top.h"),
        ("_low.py", "def f():\n    from ._top import Top\n", "lib/_low.py -> lib/_top.py: Top"),
        ("_low.py", "if TYPE_CHECKING:\n    from lib import Top\n", "-> lib/__init__.py: Top"),
        ("top.c", "typedef struct {\n  int a;\n} thing;\n", "thing is defined in lib/low.h and"),
        ("top.c", "typedef void (*thing)(int a);\n", "thing is defined in lib/low.h and"),
        ("top.c", "typedef ARRAY(int) thing;\n", "thing is defined in lib/low.h and"),
    ],
)
def test_a_fault_is_named(tmp_path, file, addition, finding):
    status, output = check(tmp_path, file, addition)
    assert status == 1
    assert finding in output


def test_a_missing_folder_is_refused(tmp_path):
    assert subprocess.run([LAYERS, "lib"], cwd=tmp_path, capture_output=True).returncode == 2
