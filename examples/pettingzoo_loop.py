"""The PettingZoo loop, with random agents."""

import zla_env

env = zla_env.env(n_inputs=10, vocab_size=5, max_len=4, render_mode="ansi")
for seed in range(3):
    env.reset(seed=seed)
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, info = env.last()
        env.step(None if terminated or truncated else env.action_space(agent).sample())
    print(env.render())
