"""The processes of a comparison: graft's programs, run to their end, and live peers, asked line by line."""

from __future__ import annotations

import contextlib
import json
import os
import select
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PEERS = Path(__file__).parent / "peers"


class Failure(Exception):
    def __init__(self, reason: str, status: str = "failed"):
        super().__init__(reason)
        self.status = status

    def row(self) -> dict:
        return {"status": self.status, "reason": str(self)}


def out_of_time(doing: str) -> Failure:
    return Failure(f"its time ran out while {doing}", "timed out")


def failure_of(exit_status: int, errors: str) -> Failure:
    """Named by the last exception in a process's standard error, or else by its last line."""
    lines = errors.strip().splitlines() or [f"exit status {exit_status}"]
    raised = [line for line in lines if line.partition(": ")[0].endswith(("Error", "Failed", "Exception"))]
    reason = f"killed by signal {-exit_status}" if exit_status < 0 else (raised or lines)[-1][:400]
    return Failure(reason)


def environment(threads: int) -> dict[str, str]:
    # A forced OpenBLAS kernel would slow the peer.
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    return kept | {"OMP_NUM_THREADS": str(threads)}


def output_of(command: list[object], threads: int, deadline: float, accepted: tuple[int, ...] = (0,)) -> str:
    try:
        done = subprocess.run(
            list(map(str, command)),
            env=environment(threads),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=max(0, deadline - time.monotonic()),
        )
    except subprocess.TimeoutExpired:
        raise out_of_time("graft ran") from None
    if done.returncode not in accepted or not done.stdout:
        raise failure_of(done.returncode, done.stderr)
    return done.stdout


class Peer:
    """A script of bench/peers, which starts to prepare its job at once. A Failure ends it."""

    def __init__(self, script: str, job: dict, threads: int):
        self.errors = tempfile.TemporaryFile("w+", errors="replace")
        self.process = subprocess.Popen(
            [sys.executable, "-B", PEERS / script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
            env=environment(threads),
            text=True,
        )
        self.send(job)

    def send(self, request: dict) -> None:
        with contextlib.suppress(BrokenPipeError):  # receive() says why
            print(json.dumps(request), file=self.process.stdin, flush=True)

    def receive(self, deadline: float, doing: str) -> dict:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
            self.close()
            raise out_of_time(doing)
        if line := self.process.stdout.readline():
            return json.loads(line)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(5)
        self.errors.seek(0)
        errors = self.errors.read()
        self.close()
        print(errors[-4000:], file=sys.stderr)
        raise failure_of(self.process.returncode, errors)

    def ready(self, deadline: float) -> dict:
        """Waits for the preparation, and gives the versions of the peer's packages."""
        return self.receive(deadline, "the peer compiled or warmed up")

    def ask(self, request: dict, deadline: float) -> dict:
        self.send(request)
        return self.receive(deadline, "the peer was timed")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        for stream in (self.process.stdin, self.process.stdout, self.errors):
            with contextlib.suppress(BrokenPipeError):
                assert stream
                stream.close()
