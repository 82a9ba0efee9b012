import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zla_env import Code, Game, InputError, load_code, optimal_code, save_code, save_corpus


@pytest.mark.parametrize(("vocab", "weighted"), [(5, 3.5466), (40, 2.2948)])
def test_the_optimal_code_has_the_right_mean(vocab, weighted):
    code = optimal_code(Game(vocab_size=vocab))
    assert code.probabilities @ code.lengths == pytest.approx(weighted, abs=1e-4)
    assert len(np.unique(code.messages, axis=0)) == 1000


def test_the_optimal_code_follows_frequency_not_position():
    assert optimal_code(Game(4, 3, 3, distribution=[1, 5, 9, 4])).lengths.tolist() == [3, 2, 1, 2]


def test_as_a_listener_a_code_knows_its_messages_and_else_gives_the_prior():
    code = Code([[1], [2, 1], [1]], [0.2, 0.3, 0.5])
    logits = code.listen([[2, 1, 0], [1, 0, 0], [2, 2, 0]])
    assert np.isfinite(logits).all()
    posterior = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    np.testing.assert_allclose(
        posterior, [[0, 1, 0], [2 / 7, 0, 5 / 7], [0.2, 0.3, 0.5]], atol=1e-9
    )
    assert code.decode([[2, 1, 0], [1, 0, 0], [2, 2, 0]]).tolist() == [1, 2, 2]


@given(
    st.lists(
        st.tuples(st.lists(st.integers(1, 300), max_size=5), st.integers(1, 99), st.text()),
        min_size=1,
    )
)
def test_a_code_survives_its_file(tmp_path_factory, entries):
    messages, counts, labels = zip(*entries, strict=True)
    code = Code(messages, counts, guesses=[0] * len(counts), labels=labels)
    path = tmp_path_factory.mktemp("code") / "code.json"
    save_code(code, path)
    assert load_code(path) == code


def test_a_corpus_is_drawn_by_frequency(tmp_path):
    save_corpus(Code(np.array([[1, 0], [2, 0]]), [3, 1]), tmp_path / "corpus.jsonl", 4000)
    lines = [json.loads(line) for line in (tmp_path / "corpus.jsonl").read_text().splitlines()]
    assert lines.count([1, 0]) + lines.count([2, 0]) == 4000
    assert lines.count([1, 0]) == pytest.approx(3000, abs=100)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format": 1', '"format": 2', "format"),
        ('"input": 1', '"input": 0', "twice"),
        ("[2, 0]", "[9, 0]", "symbols"),
        ("[2, 0]", "[0, 2]", "goes on after"),
        ("0.25", "-1", "entry 2"),
        ("0.25", "oops", "line 3"),
    ],
)
def test_a_bad_code_file_names_its_fault(tmp_path, old, new, cause):
    path = tmp_path / "code.json"
    save_code(Code([[1], [2]], [3, 1]), path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_code(path)
