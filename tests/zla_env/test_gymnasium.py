import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from zla_env import Game, InputError, TurnError, optimal_code

IDS = ["zla_env:zla/Speaker-v0", "zla_env:zla/Listener-v0"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", IDS)
def test_the_checkers_of_gymnasium_and_sb3_pass(name):
    check_env(gymnasium.make(name).unwrapped)
    sb3_check_env(gymnasium.make(name))


def test_the_default_partner_plays_the_optimal_code(small):
    code = optimal_code(Game(**small))
    speaker, listener = (gymnasium.make(name, **small) for name in IDS)
    for input in range(10):
        speaker.reset(options={"input": input})
        assert [speaker.step(symbol)[1] for symbol in code.message(input)][-1] == 1
        assert (listener.reset(options={"input": input})[0] == code.messages[input]).all()


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("name", IDS)
def test_the_batched_form_steps_like_gymnasiums_own(name, mode):
    fields = {"n_inputs": 3, "vocab_size": 3, "max_len": 4, "length_cost": 0.1}
    fields["distribution"] = [0, 0, 1]  # so that the two draw the same inputs
    ours = gymnasium.make_vec(name, 6, autoreset_mode=mode, **fields)
    theirs = gymnasium.make_vec(name, 6, "sync", {"autoreset_mode": mode}, **fields)
    assert ours.metadata["autoreset_mode"] is mode
    assert (ours.reset(seed=0)[0] == theirs.reset(seed=0)[0]).all()
    for actions in np.random.default_rng(0).integers(0, 3, (40, 6)):
        (*got, info), (*expected, their_info) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(got, expected)
        np.testing.assert_equal(info["length"], their_info["length"])
        if "final_obs" in their_info:
            np.testing.assert_equal(
                list(info["final_obs"][got[2]]), list(their_info["final_obs"][got[2]])
            )


@pytest.mark.parametrize("name", IDS)
def test_bad_steps_raise(name, small):
    vector = gymnasium.make_vec(name, 2, **small)
    with pytest.raises(TurnError):
        vector.step([0, 0])
    vector.reset()
    for actions, cause in ([0, 10], "between"), ([0], "shape"), ([0.0, 1.0], "whole"):
        with pytest.raises(InputError, match=cause):
            vector.step(actions)
    single = gymnasium.make(name, **small)
    single.reset()
    single.step(0)
    with pytest.raises(TurnError, match="over"):
        single.step(0)


def test_a_partner_that_does_not_fit_is_refused(small):
    with pytest.raises(InputError, match="does not fit"):
        gymnasium.make(IDS[0], listener=optimal_code(Game()), **small)
