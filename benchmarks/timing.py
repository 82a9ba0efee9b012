"""Timing and memory, shared by the benchmarks."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence

import psutil


def seconds(work: Callable[[], object], device: str = "cpu", budget: float = 1.0) -> float:
    """The median time of a call, over at least three after a warm-up."""

    def once() -> float:
        began = time.perf_counter()
        work()
        if device != "cpu":
            sys.modules["torch"].cuda.synchronize()
        return time.perf_counter() - began

    for _ in range(1 if device == "cpu" else 5):  # a CUDA graph is captured at the fourth
        once()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        times.append(once())
    return statistics.median(times)


def process(command: Sequence[object], status: int = 0) -> tuple[float, float, str]:
    """Run a whole process: (seconds, peak resident MB, standard output)."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        began, peak = time.perf_counter(), 0
        child = psutil.Popen(list(map(str, command)), stdout=out, stderr=errors)
        while child.poll() is None:
            peak = max(peak, _peak(child))
            time.sleep(0.01)
        took = time.perf_counter() - began
        out.seek(0)
        errors.seek(0)
        if child.returncode != status:
            raise RuntimeError(f"{command} exited {child.returncode}:\n{errors.read()[-2000:]}")
        return took, peak / 1e6, out.read()


def _peak(child: psutil.Process) -> int:
    try:
        return int(child.memory_info().rss)
    except psutil.Error:
        return 0


def row(*cells: object) -> None:
    print("|", " | ".join(map(_text, cells)), "|", flush=True)


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.3g}" if cell < 100 else f"{cell:,.0f}"
    return str(cell)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
