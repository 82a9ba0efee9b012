"""65,536 rounds at once on `TorchEnv`, on a GPU if there is one."""

import torch

import zla_env

game = zla_env.Game(length_cost=0.01)
env = zla_env.TorchEnv(game, num_envs=65536, device="auto")
inputs = env.reset(seed=0)
for _ in range(game.max_len - 1):  # a round that has ended ignores further symbols
    env.speak(torch.randint_like(inputs, game.vocab_size))
rewards = env.guess(torch.zeros_like(inputs))  # always guess the most frequent input
print(f"mean length {env.lengths.float().mean():.2f}, mean reward {rewards.mean():.3f}")
