import itertools
import subprocess
import sys

import numpy as np
import pytest

from zla_env import Game, InputError


def test_the_power_law_has_the_papers_values():
    p = Game().probabilities
    assert p[0] == pytest.approx(0.13359, abs=1e-5)
    assert -(p @ np.log(p)) == pytest.approx(5.191, abs=1e-3)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"exponent": 2}, np.array([36, 9, 4]) / 49),
        ({"distribution": "uniform"}, [1 / 3] * 3),
        ({"distribution": [1, 0, 3]}, [0.25, 0, 0.75]),
    ],
)
def test_inputs_are_drawn_by_their_probabilities(fields, expected):
    game = Game(3, **fields)
    assert game.probabilities == pytest.approx(expected)
    drawn = game.draw_inputs(np.random.default_rng(0), 100_000)
    assert np.bincount(drawn) / 100_000 == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(("vocab", "max_len"), [(2, 5), (3, 6), (1000, 2), (4, 4)])
def test_the_count_of_messages_matches_enumeration(vocab, max_len):
    count = sum(1 for n in range(max_len) for _ in itertools.product(range(1, vocab), repeat=n))
    assert Game(1, vocab, max_len).n_messages == count


def test_best_accuracy_with_too_few_messages():
    assert Game(4, 2, 2, distribution=[1, 4, 2, 3]).best_accuracy() == pytest.approx((0.5, 0.7))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"n_inputs": 0}, "n_inputs"),
        ({"n_inputs": 2.5}, "whole number"),
        ({"n_inputs": 10**12}, "at most"),
        ({"vocab_size": 1}, "vocab_size"),
        ({"max_len": 0}, "max_len"),
        ({"length_cost": float("nan")}, "finite"),
        ({"reward": "points"}, "reward"),
        ({"noise": 2}, "noise"),
        ({"noise": 0.1, "vocab_size": 2}, "at least 3"),
        ({"n_inputs": 2, "distribution": [1, -1]}, "negative"),
        ({"n_inputs": 2, "distribution": [1, float("nan")]}, "finite"),
        ({"n_inputs": 2, "distribution": [0, 0]}, "zero"),
        ({"n_inputs": 3, "distribution": [1, 1]}, "n_inputs is 3"),
    ],
)
def test_impossible_games_are_refused_by_cause(fields, cause):
    with pytest.raises(InputError, match=cause):
        Game(**fields)


def test_importing_the_environments_leaves_torch_alone():
    script = "import sys, zla_env; zla_env.env().reset(); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
