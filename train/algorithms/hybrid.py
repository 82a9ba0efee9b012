"""The paper's algorithm: REINFORCE for the speaker, backpropagation for the listener."""

from collections.abc import Collection
from typing import Any, ClassVar

import torch
from torch import Tensor

from zla_agents.fused import listener_pass, speaker_pass
from zla_env.game import Game
from zla_env.torch_env import TorchEnv
from zla_train.algorithms.estimator import Baseline, InputMeans
from zla_train.algorithms.gradient import GradientAlgorithm, Rounds
from zla_train.algorithms.recipes import PAPER, PAYING_FOR_LENGTH, Recipe, fast


class Hybrid(GradientAlgorithm):
    recipes: ClassVar[Collection[str]] = ("fast", "paper")

    def __init__(
        self, game: Game, options: Recipe, device: torch.device, fixed_shapes: bool = False
    ) -> None:
        super().__init__(game, options, device, fixed_shapes)
        self.speaker_pass = speaker_pass(self.speaker, self.rows, self.fixed_shapes)
        self.listener_pass = listener_pass(
            self.listener, self.rows, options.impatient, self.fixed_shapes
        )
        self.baseline = self.state["baseline"] = Baseline(game.n_inputs, options).to(device)
        self.accuracy = self.state["accuracy"] = InputMeans(1, decay=0.9).to(device)

    @property
    def may_stop(self) -> bool:
        """Not before the whole length cost is charged. A lazy speaker's cost sets in only once
        accuracy is high, so its run takes its budget."""
        return not self.options.lazy and bool(self.progress >= self.options.cost_warmup)

    @classmethod
    def configure(cls, game: Game, recipe: str, given: dict[str, Any]) -> dict[str, Any]:
        if recipe == "paper":
            return {**PAPER, **given}
        return (
            {**fast(game, 1.5), **PAYING_FOR_LENGTH, **given}
            if game.length_cost
            else fast(game) | given
        )

    def hear(self, env: TorchEnv) -> tuple[Tensor, Tensor, Rounds]:
        """Finish the rounds. Return their costs, the listener's objective, and values to log."""
        heard = self.listener_pass(env)
        cost = -env.guess(heard.logits)
        loss = cost + self.game.pay(0.0, env.lengths)  # the cross-entropy alone
        if heard.prefix_loss is not None:
            cost = cost - loss + (loss + heard.prefix_loss) / env.lengths
        return cost.detach(), cost, {"loss": loss, "accuracy": heard.logits.argmax(1) == env.inputs}

    def play(self, env: TorchEnv) -> Rounds:
        chances = torch.rand(self.game.max_len - 1, env.num_envs, device=self.device)
        speech = self.speaker_pass(env, chances.to(self.listener.head.weight.dtype))
        cost, listening, logged = self.hear(env)
        if warmup := self.options.cost_warmup:
            cost = cost + (1 - self.progress / warmup).clamp(min=0) * self.game.pay(
                0.0, env.lengths
            )
        if self.options.lazy:
            cost = cost + self.accuracy.means**45 / 10 * env.lengths
        entropy = speech.entropy / env.lengths
        speaking = (cost - self.baseline(env.inputs)) * speech.log_prob
        objective = listening + speaking - self.entropy_coeff * entropy
        return logged | {
            "objective": objective,
            "cost": cost,
            "entropy": entropy,
            "length": env.lengths,
        }

    def observe(self, inputs: Tensor, weights: Tensor, rounds: Rounds) -> None:
        self.baseline.observe(inputs, rounds["cost"])
        if self.options.lazy:
            right = (rounds["accuracy"] * weights).sum() / weights.sum()
            self.accuracy.observe(inputs.new_zeros(1), right[None])
