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
    flatten: float = 0.75
    focus: float = 0.5
    systematic: bool = True
    input_baseline: bool = True
    baseline_decay: float = 0.7
    # The optimiser
    learning_rate: float = 0.006
    muon: bool = True
    table_rate: float = 10.0
    forget_rate: float = 40.0
    average: float = 0.99
    # The schedules
    schedule: int = 4000
    hold: float = 0.3
    final_rate: float = 0.1
    final_entropy: float = 0.05
    cost_warmup: float = 0.0
    # Departures from PyTorch's initialisation
    forget_bias: float = 0.0
    table_scale: float = 0.0
    # When to stop
    updates: int = 8000
    target: float = 0.99
    evaluate_every: int = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("batch_size", "schedule", "updates", "evaluate_every"):
            whole(name, getattr(self, name), 1)
        for name in (
            "flatten",
            "focus",
            "baseline_decay",
            "hold",
            "final_rate",
            "cost_warmup",
            "target",
        ):
            real(name, getattr(self, name), most=1)
        real("average", self.average, most=0.99999)
        for name in (
            "entropy_coeff",
            "learning_rate",
            "table_rate",
            "final_entropy",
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
    "muon": False,
    "table_rate": 1.0,
    "forget_rate": 0.0,
    "final_entropy": 1.0,
    "final_rate": 1.0,
    "average": 0.0,
    "updates": 250_000,
    "target": 0.9999,
    "evaluate_every": 100,
}


PAYING_FOR_LENGTH: Mapping[str, Any] = {
    "batch_size": 384,
    "flatten": 0.65,
    "final_entropy": 0.5,
    "cost_warmup": 0.5,
}
"""The fast recipe of `hybrid` where the game has a length cost. Charged in full from the start,
the cost ends messages before the listener has learned to read a second symbol."""


def fast(game: Game, stretch: float = 1.0) -> dict[str, Any]:
    """The schedule and the budget grow with the number of inputs."""
    schedule = round(stretch * Recipe.schedule * (game.n_inputs / 1000) ** 0.4)
    return {
        "schedule": schedule,
        "updates": max(2 * schedule, 2000),
        "evaluate_every": max(schedule // 40, 20),
    }


def bonus_scale(n_inputs: int) -> float:
    """A factor for entropy bonuses under the 0/1 reward: among more inputs a guess is right less
    often, and a fixed bonus would drown that."""
    return min(1.0, 15 / n_inputs)
