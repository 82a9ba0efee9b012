"""Which symbols a code uses. Each input counts once, and eos is left out."""

from typing import NamedTuple

import numpy as np

from zla_analysis.reference import control_code
from zla_env.checks import Floats, Ints
from zla_env.code import Code
from zla_env.game import EOS

CONTROLS = 25
CONTROL_CELLS = 2_500_000  # shuffled in all


class Grams(NamedTuple):
    """A distribution, commonest first."""

    grams: Ints
    """(count, 1) for unigrams and (count, 2) for bigrams."""
    shares: Floats

    @property
    def entropy(self) -> float | None:
        """In nats. None where the code has no such gram."""
        return float(self.shares @ np.log(1 / self.shares)) if len(self.shares) else None


class Repetition(NamedTuple):
    """Of the `tested` commonest symbols, how many have P(s, s) > P(s)²."""

    repeating: int
    tested: int


def _count(keys: Ints) -> tuple[Ints, Floats]:
    values, counts = np.unique_counts(keys)
    order = np.argsort(-counts, kind="stable")
    return values[order], counts[order] / max(len(keys), 1)


def unigrams(code: Code) -> Grams:
    symbols, shares = _count(code.messages[code.messages != EOS])
    return Grams(symbols[:, None], shares)


def bigrams(code: Code) -> Grams:
    first, second = code.messages[:, :-1], code.messages[:, 1:]
    keys, shares = _count((first * code.vocab_size + second)[second != EOS])
    return Grams(np.stack(np.divmod(keys, code.vocab_size), 1), shares)


def repetition_test(code: Code, top: int = 10) -> Repetition:
    singles, pairs = unigrams(code), bigrams(code)
    twice = pairs.grams[:, 0] == pairs.grams[:, 1]
    doubled = dict(zip(pairs.grams[twice, 0], pairs.shares[twice], strict=True))
    commonest = list(zip(singles.grams[:top, 0], singles.shares[:top], strict=True))
    return Repetition(sum(bool(doubled.get(s, 0) > p * p) for s, p in commonest), len(commonest))


def control_bigrams(code: Code, seed: int = 0) -> list[Grams]:
    """The bigrams of 25 matched controls. A large code, whose controls hardly differ, has fewer."""
    count = min(CONTROLS, -(-CONTROL_CELLS // code.messages.size))
    return [bigrams(control_code(code, seed + n)) for n in range(count)]
