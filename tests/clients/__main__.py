"""Runs other projects' OpenCL programs on bare PoCL and under yoke-run, and compares the results.

Whatever passes bare must pass under yoke, and nothing else is run there. A case that yoke's device
makes the client skip is listed, and counts as skipped. Bare results are saved and used again.
Without --all, --sample or --filter, a short fixed sample runs.
"""

import argparse
import dataclasses
import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from .cases import AUDIT, BARE, CACHE, CONFIGURATIONS, DISCRETE, Case, Result, Runner, log_path
from .inference import REACH_HEAD, count_verdicts, reach_row
from .suites import CLIENTS, PYOPENCL, shell

TOOLS = Path(__file__).parents[2] / "tools"


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/clients", description=__doc__)
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--all", action="store_true", help="run every case, which takes hours")
    size.add_argument(
        "--sample", type=positive, metavar="N", help="N cases spread over each client"
    )
    add = parser.add_argument
    add("--client", action="append", choices=CLIENTS, help="may be repeated; the default is all")
    add("--filter", type=pattern, metavar="PATTERN", help="a regular expression for cases' names")
    add(
        "--configuration",
        action="append",
        choices=[*CONFIGURATIONS, AUDIT],
        help="may be repeated. discrete is portable/2 with separate memories, and cuts all it can. "
        "audit, which is no default, checks the footprints against the accesses on Oclgrind",
    )
    add("--yoke-run", metavar="PATH", help="use this program instead of building yoke-run")
    add("--fresh", action="store_true", help="run bare again, even where a result is saved")
    add("--saved", action="store_true", help="choose among the cases that have a saved bare result")
    add(
        "--timeout",
        type=positive,
        default=60,
        metavar="SECONDS",
        help="for a case under yoke, or 5 times its bare time if more. Bare gets 5 times this",
    )
    add("--list", action="store_true", help="print the chosen cases and their saved bare results")
    options = parser.parse_args()
    if options.yoke_run and not shutil.which(options.yoke_run):
        parser.error(f"'{options.yoke_run}' is not a program")
    return options


class Saved:
    """A client's bare results, which hold until its package, PoCL or the case's command changes."""

    def __init__(self, client: str) -> None:
        self.path = CACHE / f"{client}.jsonl"
        self.versions = shell(
            "dpkg-query --show pocl-opencl-icd $1", CLIENTS[client].package
        ).split()
        self.versions += [PYOPENCL] if client == "pyopencl" else []
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        self.results = {key: Result(**fields) for key, fields in map(json.loads, lines)}

    def key(self, case: Case) -> str:
        return shlex.join([*self.versions, case.name, *case.command[1:]])

    def get(self, case: Case) -> Result | None:
        return self.results.get(self.key(case))

    def put(self, case: Case, result: Result) -> None:
        with self.path.open("a") as file:
            print(json.dumps([self.key(case), dataclasses.asdict(result)]), file=file)


def choose(client: str, saved: Saved, options: argparse.Namespace) -> list[Case]:
    is_usual = not (options.all or options.sample or options.saved)
    wanted = options.filter or re.compile(CLIENTS[client].usual if is_usual else "")
    cases = [case for case in CLIENTS[client].cases() if wanted.search(case.name)]
    cases = [case for case in cases if not options.saved or saved.get(case)]
    count = min(options.sample or len(cases), len(cases))
    return [cases[i * len(cases) // count] for i in range(count)]


def repeat_command(client: str, case: Case, configuration: str, yoke_run: str | None) -> str:
    name = re.sub(r"[][\\.^$*+?{}|()]", r"\\\g<0>", case.name)
    words = ["tools/clients", "--client", client, "--configuration", configuration]
    words += ["--filter", f"^{name}$", *(["--yoke-run", yoke_run] if yoke_run else [])]
    return shlex.join(words)


def print_table(head: list[str], rows: list[list[str]]) -> None:
    print()
    for row in (head, ["---"] + ["---:"] * (len(head) - 1), *rows):
        print("|", " | ".join(row), "|")


def run_client(
    client: str,
    under: list[str],
    runner: Runner,
    options: argparse.Namespace,
    total: Counter[str],
    reach: dict[str, Counter[str]],
) -> list[str]:
    """Returns the client's row of the table, and counts each case in each configuration."""
    saved = Saved(client)
    cases = choose(client, saved, options)
    if not cases:
        return []
    print(f"== {client}: {len(cases)} chosen")
    results: dict[str, list[Result]] = {name: [] for name in (BARE, *under)}
    for case in cases:
        bare = None if options.fresh else saved.get(case)
        if not bare:
            bare = runner.run(case, BARE, log_path(client, case, BARE), None)
            saved.put(case, bare)
        results[BARE].append(bare)
        if bare.status != "pass":
            continue
        if not under:
            total["pass"] += 1
        for configuration in under:
            log = log_path(client, case, configuration)
            if configuration == AUDIT:
                result = runner.audit(case, log)
            else:
                result = runner.run(case, configuration, log, bare)
            if configuration == DISCRETE:
                reach[client] += count_verdicts(log.with_suffix(".txt"))
            results[configuration].append(result)
            total[result.status] += 1
            title = f"{client} {case.name} ({configuration})"
            if result.status == "skip":
                print(f"SKIP {title}: {result.reason or f'see {log}'}")
            elif result.status == "fail":
                print(f"FAIL {title}: {result.reason}\n  log: {log}")
                print("  repeat:", repeat_command(client, case, configuration, options.yoke_run))
    passed = [sum(result.status == "pass" for result in column) for column in results.values()]
    if not passed[0]:  # Or else a broken installation would pass.
        print(f"FAIL {client}: nothing passes bare\n  log: {log_path(client, cases[0], BARE)}")
        total["fail"] += 1
    seconds = (f"{sum(result.seconds for result in column):.0f}" for column in results.values())
    return [client, str(len(cases)), *map(str, passed), " / ".join(seconds)]


def main() -> int:
    options = parse_options()
    clients = [name for name in CLIENTS if name in (options.client or CLIENTS)]
    chosen = options.configuration or CONFIGURATIONS
    under = [name for name in (*CONFIGURATIONS, AUDIT) if name in chosen and name != BARE]
    (CACHE / "vendors").mkdir(parents=True, exist_ok=True)
    shutil.copy("/etc/OpenCL/vendors/pocl.icd", CACHE / "vendors")

    if options.list:
        for client in clients:
            saved = Saved(client)
            for case in choose(client, saved, options):
                bare = saved.get(case)
                columns = [bare.status, bare.seconds, bare.reason] if bare else []
                print(client, case.name, *columns, sep="\t")
        return 0

    yoke_run = ""
    if options.yoke_run:
        yoke_run = str(Path(shutil.which(options.yoke_run) or "").absolute())
    elif under:
        targets = ["//icd:yoke-run", *(["//tests/inference:libaudit.so"] if AUDIT in under else [])]
        built = subprocess.check_output([TOOLS / "build", *targets], text=True)
        yoke_run = f"{built.strip()}/icd/yoke-run"

    total: Counter[str] = Counter()
    reach: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory(prefix="yoke-clients-") as scratch:
        runner = Runner(yoke_run, options.timeout, scratch)
        rows = [run_client(name, under, runner, options, total, reach) for name in clients]
    rows = [row for row in rows if row]
    if not rows:
        sys.exit("No case matches. --all --list shows their names.")
    head = ["Client", "Cases", "Passed bare", *(f"Passed on {name}" for name in under)]
    head.append(f"Seconds ({' / '.join([BARE, *under])})")
    print_table(head, rows)
    if reach:
        print_table(REACH_HEAD, [reach_row(*item) for item in reach.items() if item[1]])
    print(f"\n{total['pass']} passed, {total['fail']} failed, {total['skip']} skipped")
    return int(total["fail"] > 0)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the running case is ended.
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.output or ''}tools/clients: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
