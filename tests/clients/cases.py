"""Runs one case in one configuration. Each gets a process, so a crash or a hang loses no other."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from .inference import audit_settings, read_verdicts

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "yoke-clients"
BARE, DISCRETE, AUDIT = "bare", "discrete", "audit"
CONFIGURATIONS = {
    BARE: {},
    "portable": {"YOKE_DEVICES": "portable"},
    DISCRETE: {"YOKE_DEVICES": "portable/2", "YOKE_DISCRETE": "1", "YOKE_POLICY": "round-robin"},
}

Status = Literal["pass", "fail", "skip"]


@dataclass
class Result:
    status: Status
    reason: str = ""
    parts: list[str] = field(default_factory=list)  # What passed within the case.
    output: list[str] = field(default_factory=list)  # What must be the same on every platform.
    seconds: float = 0


@dataclass
class Case:
    name: str
    command: list[str]
    judge: Callable[[str], Result]  # Reads the output of a run that exited with status 0.
    environment: dict[str, str] = field(default_factory=dict)
    folder: Path = CACHE
    kernel: str = ""  # A pattern for a kernel that must be in yoke's profile.
    mark: str = ""  # A pattern for what the case must print under yoke.
    own_fault: str = ""  # A message with which it fails on any platform but the few that it names.


def environment() -> dict[str, str]:
    """The user's environment, with PoCL as the only driver."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("OCL_ICD_", "PYOPENCL_"))}
    for name in ("YOKE_PROFILE", *CONFIGURATIONS[DISCRETE]):
        kept.pop(name, None)
    return kept | driver_settings()


def driver_settings() -> dict[str, str]:
    return {"OCL_ICD_VENDORS": str(CACHE / "vendors"), "POCL_CACHE_DIR": str(CACHE / "pocl")}


def log_path(client: str, case: Case, configuration: str) -> Path:
    name = quote(re.sub(r"::| ", "_", case.name), safe="@")
    return CACHE / "logs" / configuration / client / f"{name[:240]}.log"


@dataclass
class Runner:
    yoke_run: str
    timeout: float
    scratch: str  # For the caches of yoke and the clients, which no older yoke has filled.

    def audit(self, case: Case, log: Path) -> Result:
        """Checks the footprints of the launches that a case makes on Oclgrind within the time."""
        log.parent.mkdir(parents=True, exist_ok=True)
        start = time.monotonic()
        settings = case.environment | audit_settings(Path(self.yoke_run).parents[1])
        self.execute(case.command, settings, case.folder, log, self.timeout)
        text, seconds = log.read_text(errors="replace"), time.monotonic() - start
        if failure := re.search("audit: FAILED: (.*)", text):
            return Result("fail", failure[1], seconds=seconds)
        kernels = re.findall(r"audit: (\w+) holds", text)
        return Result("pass" if kernels else "skip", "no launch was audited", kernels, [], seconds)

    def run(self, case: Case, configuration: str, log: Path, bare: Result | None) -> Result:
        """Runs a case bare, or else under yoke, to be compared with its bare result."""
        profile = log.with_suffix(".txt")
        log.parent.mkdir(parents=True, exist_ok=True)
        profile.unlink(missing_ok=True)
        settings = driver_settings() | CONFIGURATIONS[configuration] | case.environment
        if bare and (case.kernel or configuration == DISCRETE):
            settings |= {"YOKE_PROFILE": str(profile), "YOKE_TIMING": "sampled"}
        command = [self.yoke_run, *case.command] if bare else case.command
        timeout = max(self.timeout, 5 * bare.seconds) if bare else 5 * self.timeout

        start = time.monotonic()
        status = self.execute(command, settings, case.folder, log, timeout)
        seconds = round(time.monotonic() - start, 2)
        text = log.read_text(errors="replace").partition("\n")[2]
        if status is None:
            result = Result("fail", f"no end after {timeout:.0f} s")
        elif status and case.own_fault and case.own_fault in text:
            result = Result("skip", f"the test has a fault of its own: {case.own_fault}")
        elif status:
            result = Result("fail", f"signal {-status}" if status < 0 else f"exit status {status}")
        else:
            result = case.judge(re.sub(r"\x1b\[[0-9;]*m", "", text))
        if bare and result.status == "pass":
            if result.output != bare.output:
                result = Result("fail", "the output differs from that on bare PoCL")
            elif not re.search(case.mark, text):
                result = Result("fail", "the output does not name yoke's platform")
            elif case.kernel and not has_kernel(profile, case.kernel):
                result = Result("fail", f"no kernel like '{case.kernel}' in yoke's profile")
            elif missing := [part for part in bare.parts if part not in result.parts]:
                result = Result("skip", "left out " + "; ".join(missing))
        result.seconds = seconds
        return result

    def execute(
        self, command: list[str], settings: dict[str, str], folder: Path, log: Path, timeout: float
    ) -> int | None:
        """Returns the exit status, or None if the time ran out."""
        words = ["env", "-C", str(folder), *(f"{k}={v}" for k, v in settings.items()), *command]
        with log.open("w") as file:
            print(shlex.join(words), file=file, flush=True)
            process = subprocess.Popen(
                words,
                env=environment() | {"XDG_CACHE_HOME": self.scratch},
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        try:
            return process.wait(timeout)
        except subprocess.TimeoutExpired:
            return None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def has_kernel(profile: Path, pattern: str) -> bool:
    return any(re.search(pattern, kernel) for _, kernel, _ in read_verdicts(profile))
