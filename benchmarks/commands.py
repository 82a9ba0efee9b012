"""The `zla` command, as whole processes."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import header, process, row

ZLA = (sys.executable, "-m", "zla_train")


def main() -> None:
    header("command", "seconds", "peak MB", "against importing numpy")
    unit = min(process([sys.executable, "-c", "import numpy"])[0] for _ in range(3))

    def time(name: str, *arguments: object, status: int = 0) -> None:
        took, peak, _ = process([*ZLA, *arguments], status)
        row(name, took, peak, took / unit)

    time("zla --help", "--help")
    time("zla train --help", "train", "--help")
    time("a bad flag", "train", "--no-such-flag", status=2)
    with tempfile.TemporaryDirectory() as folder:
        code, page = Path(folder, "code.json"), Path(folder, "report.html")
        for count in (1000, 10_000, 100_000):
            time(
                f"reference monkey, {count:,}",
                "reference",
                "monkey",
                "--n-inputs",
                count,
                "--out",
                code,
            )
            time(f"analyze, {count:,}", "analyze", code)
            time(f"report, {count:,}", "report", code, "--out", page)


def whole_runs(device: str, seeds: int = 5) -> None:
    """The default run from start to end, its report included."""
    keys = ("accuracy_uniform", "mean_length_weighted", "p_anti", "episodes", "seconds")
    header("seed", *keys, "whole process", "peak MB")
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(seeds):
            out = Path(folder, str(seed))
            took, peak, _ = process(
                [*ZLA, "train", "--seed", seed, "--device", device, "--out", out]
            )
            summary = json.loads((out / "summary.json").read_text())
            row(seed, *(summary[key] for key in keys), took, peak)
            times.append(took)
    print(f"\nMedian: {statistics.median(times):.0f} s.")
