"""The other agent of a role environment: how it is called, and what it may answer."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from zla_env.checks import Floats, InputError, Ints, indices, numbers
from zla_env.code import Code, optimal_code
from zla_env.game import EOS, Game
from zla_env.round import log_likelihood

Partner = Callable[[Ints, np.random.Generator], Any]


class Speaks(Protocol):
    def speak(self, inputs: Ints, rng: np.random.Generator, /) -> Any:
        """Return one row of symbols for each input."""


class Listens(Protocol):
    def listen(self, messages: Ints, rng: np.random.Generator, /) -> Any:
        """Return logits (len(messages), n_inputs), or one guess for each message."""


def _resolve(game: Game, partner: Any, method: str) -> Partner:
    if partner is None:
        partner = optimal_code(game)
    if isinstance(partner, Code):
        if len(partner) != game.n_inputs or partner.messages.max() >= game.vocab_size:
            raise InputError(
                f"the partner is a {partner!r}, which does not fit a game of "
                f"{game.n_inputs} inputs and vocab_size {game.vocab_size}"
            )
        if method == "listen" and game.reward == "accuracy":
            return lambda messages, rng: partner.decode(messages)
    call: Partner = getattr(partner, method, partner)
    if not callable(call):
        raise InputError(f"a partner must be a callable or have a {method}() method: {partner!r}")
    return call


def as_speaker(game: Game, partner: Speaks | Partner | None) -> Partner:
    """A function from inputs to checked messages, (len(inputs), max_len)."""
    speak = _resolve(game, partner, "speak")

    def checked(inputs: Ints, rng: np.random.Generator) -> Ints:
        said = indices("the speaker's symbols", speak(inputs.copy(), rng), game.vocab_size)
        if said.ndim != 2 or len(said) != len(inputs):
            raise InputError(f"the speaker must give one row for each input, not {said.shape}")
        messages = np.full((len(inputs), game.max_len), EOS)
        lengths, talking = np.ones(len(inputs), np.int64), np.ones(len(inputs), bool)
        for position, symbols in enumerate(said.T):
            messages[:, position], lengths, talking = game.advance(symbols, lengths, talking)
            if not talking.any():
                break
        return messages

    return checked


def as_listener(game: Game, partner: Listens | Partner | None) -> Partner:
    """A function from messages to the listener's actions, in the form that the reward needs."""
    listen = _resolve(game, partner, "listen")

    def checked(messages: Ints, rng: np.random.Generator) -> Any:
        answer = np.asarray(listen(messages.copy(), rng))
        count = len(messages)
        if game.reward == "accuracy" and answer.ndim == 1:
            return indices("the listener's guesses", answer, game.n_inputs, (count,))
        logits = numbers("the listener's logits", answer, (count, game.n_inputs))
        return logits.argmax(1) if game.reward == "accuracy" else logits

    return checked


def settle(game: Game, actions: Any, inputs: Ints, lengths: Ints) -> tuple[Floats, Any]:
    """The rewards for a batch of the listener's (checked) actions, and which were right."""
    if game.reward == "accuracy":
        right = actions == inputs
        return game.pay(right.astype(np.float64), lengths), right
    return game.pay(log_likelihood(actions, inputs), lengths), actions.argmax(1) == inputs
