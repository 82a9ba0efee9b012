"""The recipes, as data. docs/training.md explains each field."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from zla_env.checks import real, whole
from zla_env.game import Game
from zla_train.algorithms.networks import Networks


@dataclass(frozen=True)
class Recipe(Networks):
    """The defaults are the fast recipe's."""

    # The objective
    entropy_coeff: float = 1.0
    impatient: bool = False
    lazy: bool = False
    # The estimator
    batch_size: int = 256
    flatten: float = 0.5
    focus: float = 0.0
    systematic: bool = True
    input_baseline: bool = True
    baseline_decay: float = 0.9
    # The optimiser
    learning_rate: float = 0.003
    beta2: float = 0.99
    muon: bool = True
    table_rate: float = 10.0
    head_rate: float = 1.0
    forget_rate: float = 30.0
    hold: float = 0.4
    final_rate: float = 0.1
    average: float = 0.99
    # Departures from PyTorch's initialisation
    forget_bias: float = 0.0
    table_scale: float = 0.0
    # When to stop
    updates: int = 8000
    target: float = 0.99
    evaluate_every: int = 50

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("batch_size", "updates", "evaluate_every"):
            whole(name, getattr(self, name), 1)
        for name in ("flatten", "focus", "baseline_decay", "hold", "final_rate", "target"):
            real(name, getattr(self, name), most=1)
        for name in ("beta2", "average"):
            real(name, getattr(self, name), most=0.99999)
        for name in (
            "entropy_coeff",
            "learning_rate",
            "table_rate",
            "head_rate",
            "forget_rate",
            "table_scale",
        ):
            real(name, getattr(self, name))


PAPER: Mapping[str, Any] = {
    "speaker_hidden": 250,
    "listener_embedding": 10,
    "batch_size": 5120,
    "flatten": 1.0,
    "focus": 0.0,
    "systematic": False,
    "input_baseline": False,
    "learning_rate": 0.001,
    "beta2": 0.999,
    "muon": False,
    "table_rate": 1.0,
    "head_rate": 1.0,
    "forget_rate": 0.0,
    "hold": 1.0,
    "final_rate": 1.0,
    "average": 0.0,
    "updates": 250_000,
    "target": 0.9999,
    "evaluate_every": 100,
}


def fast(game: Game, given: Mapping[str, Any]) -> dict[str, Any]:
    return {}
