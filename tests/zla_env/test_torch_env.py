import pytest
import torch

from zla_env import Game, InputError, TorchEnv, TurnError


def test_a_seed_fixes_the_inputs_and_they_follow_the_power_law():
    env = TorchEnv(Game(), 100_000)
    inputs = env.reset(seed=3)
    assert torch.equal(inputs, env.reset(seed=3))
    assert not torch.equal(inputs, env.reset())
    assert float((inputs == 0).float().mean()) == pytest.approx(0.13359, abs=0.004)


def test_a_round_reads_nothing_back_from_the_device():
    env = TorchEnv(Game(noise=0.1), 8, "meta")  # reading a meta tensor raises
    inputs = env.reset()
    for _ in range(30):
        env.speak(inputs)
    assert env.guess(inputs).shape == (8,)


def test_bad_calls_raise(small):
    env = TorchEnv(Game(**small), 2)
    env.reset()
    for symbols, cause in ([0, 5], "between"), ([-1, 0], "between"), ([0.0, 1.0], "whole"):
        with pytest.raises(InputError, match=cause):
            env.speak(torch.tensor(symbols))
    with pytest.raises(TurnError, match="before every message"):
        env.guess(torch.tensor([0, 0]))
    env.speak(torch.tensor([0, 0]))
    env.guess(torch.tensor([0, 0]))
    with pytest.raises(TurnError, match="reset"):
        env.speak(torch.tensor([0, 0]))


def test_too_many_slots_are_refused_before_allocating():
    with pytest.raises(InputError, match="memory"):
        TorchEnv(Game(), 10**10)
