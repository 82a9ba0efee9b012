"""REINFORCE for both agents: the listener too learns from the 0/1 reward alone."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from zla_agents.talk import sample
from zla_env.checks import InputError, real
from zla_env.game import Game
from zla_env.torch_env import TorchEnv
from zla_train.algorithms.gradient import Rounds
from zla_train.algorithms.hybrid import Hybrid
from zla_train.algorithms.recipes import Recipe, bonus_scale, fast


@dataclass(frozen=True)
class ReinforceOptions(Recipe):
    listener_entropy_coeff: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        real("listener_entropy_coeff", self.listener_entropy_coeff)
        if self.impatient:
            raise InputError("the impatient listener needs --algorithm hybrid")


class Reinforce(Hybrid):
    Options = ReinforceOptions
    recipes = ("fast",)
    reward = "accuracy"
    options: ReinforceOptions

    @classmethod
    def configure(cls, game: Game, recipe: str, given: dict[str, Any]) -> dict[str, Any]:
        bonus = 0.1 * bonus_scale(game.n_inputs)
        return fast(game) | {"entropy_coeff": bonus, "listener_entropy_coeff": bonus} | given

    def hear(self, env: TorchEnv) -> tuple[Tensor, Tensor, Rounds]:
        logs = self.listener_pass(env).logits.log_softmax(1)
        guesses = sample(logs.detach().exp(), torch.rand_like(logs[:, 0]))
        cost = -env.guess(guesses).to(logs.dtype)
        entropy = -(logs.exp() * logs).sum(1)
        objective = (cost - self.baseline(env.inputs)) * logs.gather(1, guesses[:, None])[:, 0]
        right = guesses == env.inputs
        logged = {"loss": (~right).to(logs.dtype), "accuracy": right, "listener_entropy": entropy}
        return cost, objective - self.options.listener_entropy_coeff * entropy, logged
