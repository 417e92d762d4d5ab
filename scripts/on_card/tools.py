"""What the stages of a run share: the bundle's files, its binary, and a clock that runs out."""

import os
import signal
import subprocess
import time
from pathlib import Path

from benchmarks.harness import Command, Failed

BUNDLE = Path(__file__).resolve().parents[1]
BINARY = BUNDLE / "fusescope"


def finished(command: Command, deadline: float) -> subprocess.CompletedProcess[str]:
    """At the deadline it is ended, with all that it has started. What it has printed by then is kept."""
    if time.time() >= deadline:
        raise Failed("there was no time left")
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True, errors="replace", start_new_session=True) as it:
        try:
            out, err = it.communicate(timeout=deadline - time.time())
        except subprocess.TimeoutExpired:
            os.killpg(it.pid, signal.SIGKILL)
            out, err = it.communicate()[0], "it ran out of time"
    return subprocess.CompletedProcess(command, it.returncode, out, err)


def printed(command: Command, deadline: float) -> str:
    done = finished(command, deadline)
    if done.returncode:
        raise Failed((done.stdout + done.stderr).strip()[-1500:] or f"status {done.returncode}")
    return done.stdout
