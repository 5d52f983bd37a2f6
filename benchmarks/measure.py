"""Timing two routes to one answer, side by side."""

import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float
    answer: object = None


@dataclass(frozen=True)
class Row:
    job: str
    ours: Measured
    peer_name: str
    peer: Measured
    target: float | None

    def __str__(self):
        ratio = self.peer.seconds / self.ours.seconds
        verdict = f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.1f}×"
        verdict += "" if ratio >= (self.target or 0) else " (missed)"
        target = f"{self.target:.3g}×" if self.target else ""
        memory = "" if np.isnan(self.ours.megabytes) else f"{self.ours.megabytes:,.0f} / {self.peer.megabytes:,.0f}"
        cells = [self.job, duration(self.ours.seconds), f"{self.peer_name}, {duration(self.peer.seconds)}"]
        return "| " + " | ".join([*cells, verdict, target, memory]) + " |"


HEADER = "| Job | bayes-lecture | Fastest peer | Ratio | Target | Peak MB, ours / peer |\n|---|---|---|---|---|---|"


def duration(seconds):
    seconds = float(f"{seconds:.3g}")
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def timed(call: Callable[[], object], budget=3.0, memory=True):
    """The median of as many calls as fit in `budget` seconds, after one to warm up.

    Memory is the peak of what Python and NumPy allocate in one more call.
    """
    answer, times = call(), []
    while len(times) < 3 or (sum(times) < budget and len(times) < 2000):
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    peak = np.nan
    if memory:
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    return Measured(statistics.median(times), peak, answer)


def in_process(*command, env=None):
    """One whole process: its time, its peak resident memory, and what it printed."""
    # The peak of a child starts from its parent's, so a small process in between does the measuring.
    measurer = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); subprocess.run(sys.argv[2:], check=True);"
        "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == 'darwin' else 1e3);"
        "print(time.perf_counter() - start, peak, file=open(sys.argv[1], 'w'))"
    )
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "usage")
        arguments = [sys.executable, "-c", measurer, log, sys.executable, *command]
        done = subprocess.run(arguments, env=env, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return Measured(*map(float, log.read_text().split()), done.stdout)


def median_of(runs):
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def against(job, ours, peers, target, **tolerance):
    """The row for the fastest of the `peers`, once every one of them has given our answer."""
    for peer in peers.values():
        np.testing.assert_allclose(ours.answer, peer.answer, **(tolerance or {"rtol": 1e-9}), err_msg=job)
    name = min(peers, key=lambda name: peers[name].seconds)
    return Row(job, ours, name, peers[name], target)
