"""Algorithms, runs on disk, sweeps and the `zla` command. Names load on first use, as most of
them need torch."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zla_train.algorithm import Algorithm
    from zla_train.algorithms.vec_env import BatchedVecEnv
    from zla_train.errors import RunFailed
    from zla_train.folder import load_result, load_results
    from zla_train.pair import load_pair
    from zla_train.run import resume, train

# GNU OpenMP reads this once, as torch loads. By default a waiting thread spins for milliseconds,
# so one busy core makes each of an update's many small operations wait for the scheduler.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")

_HOMES = {
    "Algorithm": "algorithm",
    "BatchedVecEnv": "algorithms.vec_env",
    "RunFailed": "errors",
    "load_pair": "pair",
    "load_result": "folder",
    "load_results": "folder",
    "resume": "run",
    "train": "run",
}
__all__ = [
    "Algorithm",
    "BatchedVecEnv",
    "RunFailed",
    "load_pair",
    "load_result",
    "load_results",
    "resume",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"zla_train.{_HOMES[name]}"), name)
