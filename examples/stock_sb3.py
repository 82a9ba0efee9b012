"""Stock Stable-Baselines3 on a bare Gymnasium id: a listener learns the optimal code."""

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

env = gymnasium.make("zla_env:zla/Listener-v0", n_inputs=5, vocab_size=5, max_len=4)
model = PPO("MlpPolicy", env, gamma=1, n_steps=256, ent_coef=0.2, seed=0).learn(3000)
print("accuracy", evaluate_policy(model, model.get_env(), n_eval_episodes=200)[0])
