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
    padded_mean: bool = False
    lazy: bool = False
    lazy_cost: float = 0.1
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
    forget_rate: float = 0.0
    average: float = 0.99
    # The schedules
    schedule: int = 6000
    hold: float = 0.3
    final_rate: float = 0.1
    final_entropy: float = 0.05
    cost_warmup: float = 0.0
    # Departures from PyTorch's initialisation
    forget_bias: float = 0.0
    table_scale: float = 0.0
    # When to stop
    updates: int = 12_000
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
        real("final_entropy", self.final_entropy, least=-1)
        real("average", self.average, most=0.99999)
        for name in (
            "entropy_coeff",
            "lazy_cost",
            "learning_rate",
            "table_rate",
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
    "final_entropy": 1.0,
    "final_rate": 1.0,
    "average": 0.0,
    "schedule": 250_000,
    "updates": 250_000,
    "target": 0.9999,
    "evaluate_every": 100,
}


def fast(game: Game, stretch: float = 1.0) -> dict[str, Any]:
    """The schedule and the budget grow with the number of inputs."""
    schedule = round(stretch * Recipe.schedule * (game.n_inputs / 1000) ** 0.4)
    return {
        "schedule": schedule,
        "updates": max(2 * schedule, 2000),
        "evaluate_every": max(schedule // 60, 20),
    }


def bonus_scale(n_inputs: int) -> float:
    """A factor for entropy bonuses under the 0/1 reward: among more inputs a guess is right less
    often, and a fixed bonus would drown that."""
    return min(1.0, 15 / n_inputs)


def fast_hybrid(game: Game, lazy: bool = False) -> dict[str, Any]:
    """The fast recipe of `hybrid`, with what some games need in order to be learned at all."""
    options = fast(game)
    # Learning starts from frequent inputs whose messages happen to end early. Where there are none,
    # an untrained speaker's last symbols must carry a trace of the input, under a small bonus.
    if game.vocab_size > 100:
        options = fast(game, 0.75) | {"forget_rate": 40.0, "forget_bias": 3.0, "table_scale": 1.0}
        # Greedy messages stay unlike the sampled ones until the bonus turns into a penalty.
        options |= {"entropy_coeff": 0.25, "final_entropy": -0.3}
    elif game.probabilities.max() < 0.02:
        options = fast(game, 0.75) | {"forget_bias": 3.0, "table_scale": 3.0}
        options |= {"entropy_coeff": 0.1, "final_entropy": 1.0}
    elif game.vocab_size < 10 and not game.length_cost:
        options |= {"entropy_coeff": 2.0}  # or rare inputs get stuck on the empty message
    if game.length_cost:
        # Charged in full from the start, the cost ends messages before the listener can read a
        # second symbol. Without forget_rate, the meaning settles at the end of a long message.
        options |= fast(game) | {"cost_warmup": 0.4, "forget_rate": 40.0, "final_entropy": 0.25}
        options |= {"batch_size": 384, "flatten": 0.65}
    elif lazy:
        options |= fast(game, 0.75) | {"padded_mean": True, "forget_rate": 40.0}
        budget = max(options["updates"] * 2 // 3, 2000)
        options |= {"final_entropy": 0.02, "final_rate": 0.25, "updates": budget}
    return options
