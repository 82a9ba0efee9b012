"""Your own algorithm. From this folder:

zla train --algorithm own_algorithm:MyAlgorithm --n-inputs 10 --vocab-size 5 --max-len 4
"""

from dataclasses import dataclass, replace

import torch
from torch import nn

from zla_env import TorchEnv


class MyAlgorithm(nn.Module):  # nn.Module brings state_dict and load_state_dict
    """A table of logits for each input and position, by REINFORCE, and a linear listener."""

    budget = 1000  # updates

    @dataclass
    class Options:  # set with --batch-size, --learning-rate, --option entropy=0.05
        batch_size: int = 512
        learning_rate: float = 10.0
        entropy: float = 0.02

    def __init__(self, game, options, device):
        super().__init__()
        self.options, self.device = options, device
        self.env = TorchEnv(replace(game, reward="log_likelihood"), options.batch_size, device)
        shape = (game.n_inputs, game.max_len - 1, game.vocab_size)
        self.table = nn.Parameter(torch.zeros(shape))
        self.reader = nn.EmbeddingBag(game.max_len * game.vocab_size, game.n_inputs, mode="mean")
        self.register_buffer("offsets", torch.arange(game.max_len) * game.vocab_size)
        self.to(device)
        self.optimiser = torch.optim.SGD(
            self.parameters(), options.learning_rate
        )  # it has no state

    def update(self):
        policy = torch.distributions.Categorical(logits=self.table[self.env.reset()])
        symbols = policy.sample()  # (rounds, positions)
        for column in symbols.T:
            self.env.speak(column)
        rewards = self.env.guess(self.listen(self.env.messages))
        said = torch.arange(symbols.shape[1], device=self.device) < self.env.lengths[:, None]
        advantage = (rewards - rewards.mean()).detach()[:, None]
        speaking = advantage * policy.log_prob(symbols) + self.options.entropy * policy.entropy()
        self.optimiser.zero_grad()
        (-(rewards + (speaking * said).sum(1)).mean()).backward()
        self.optimiser.step()
        return {"rounds": len(rewards), "reward": rewards.mean()}

    def speak(self, inputs):
        return self.table[inputs].argmax(2)

    def listen(self, messages):
        return self.reader(torch.as_tensor(messages, device=self.device) + self.offsets)
