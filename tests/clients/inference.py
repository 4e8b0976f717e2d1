"""Reads what yoke inferred for a case's launches, and what the audit on Oclgrind found."""

import re
from collections import Counter
from pathlib import Path

# The first pattern that a launch's verdict matches gives its column.
VERDICTS = {
    "Split": "^can be split",
    "One work-group": "one work-group, or",
    "Data, atomics or printf": "depends on|atomic|print",
    "Other": "",
}
REACH_HEAD = ["Client", "Launches", *VERDICTS, "Split of split and other"]


def read_verdicts(profile: Path) -> list[tuple[int, str, str]]:
    """The launches, the kernel and the verdict of each entry in a summary."""
    text = profile.read_text(errors="replace") if profile.exists() else ""
    entries = re.findall(r"(?m)^ +(\d+)  (\S.*)\n {16}(.*)", text.partition("was inferred\n")[2])
    return [(int(count), kernel, verdict) for count, kernel, verdict in entries]


def count_verdicts(profile: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for launches, _, verdict in read_verdicts(profile):
        counts[next(name for name, own in VERDICTS.items() if re.search(own, verdict))] += launches
    return counts


def reach_row(client: str, counts: Counter[str]) -> list[str]:
    candidates = counts["Split"] + counts["Other"]
    share = f"{counts['Split'] / candidates:.1%}" if candidates else ""
    return [client, str(counts.total()), *(str(counts[name]) for name in VERDICTS), share]


def audit_settings(built: Path) -> dict[str, str]:
    """`built` has the programs as Bazel lays them out."""
    return {
        "OCL_ICD_VENDORS": "/usr/lib/oclgrind/liboclgrind-rt-icd.so",
        "OCLGRIND_PLUGINS": f"{built}/tests/inference/libaudit.so",
        "OCLGRIND_MAX_ERRORS": "1",
        "YOKE_ANALYSER": f"{built}/icd/yoke-analyser",
        "PYOPENCL_NO_CACHE": "1",  # The audit needs the sources.
    }
