"""A trained pair plays rendered rounds: python play_trained.py RUN_FOLDER"""

import sys

import zla_env
import zla_train

speaker, listener = zla_train.load_pair(sys.argv[1])
agents = {"speaker_0": speaker, "listener_0": listener}
env = zla_env.env(render_mode="ansi", **speaker.game.as_dict() | {"reward": "accuracy"})
for seed in range(5):
    env.reset(seed=seed)
    for agent in env.agent_iter():
        observation, _, terminated, _, _ = env.last()
        env.step(None if terminated else agents[agent].act(observation))
    print(env.render())
