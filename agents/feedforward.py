"""Transformer agents, and a convolutional listener. All are causal: a state depends only on the
symbols so far."""

import torch
from torch import Tensor, nn

from zla_agents.base import InputTable, Listener, Speaker, SymbolEmbedding
from zla_agents.talk import State
from zla_env.game import Game


class Block(nn.Module):
    """A pre-norm Transformer layer that can go on from the keys and values of earlier steps,
    which `nn.TransformerEncoderLayer` cannot."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.heads = max(heads for heads in (1, 2, 4) if hidden % heads == 0)
        self.project = nn.Sequential(nn.LayerNorm(hidden), nn.Linear(hidden, 3 * hidden))
        self.merge = nn.Linear(hidden, hidden)
        self.feed = nn.Sequential(
            nn.LayerNorm(hidden),
            nn.Linear(hidden, 2 * hidden),
            nn.ReLU(),
            nn.Linear(2 * hidden, hidden),
        )

    def forward(self, x: Tensor, past: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """`x` is (rounds, steps, hidden): all steps, or the one step that follows `past`."""
        parts = self.project(x).unflatten(2, (3, self.heads, -1)).permute(0, 2, 3, 1, 4)
        memory = parts[:, 1:] if past is None else torch.cat([past, parts[:, 1:]], 3)
        mixed = nn.functional.scaled_dot_product_attention(
            parts[:, 0], memory[:, 0], memory[:, 1], is_causal=past is None
        )
        x = x + self.merge(mixed.transpose(1, 2).flatten(2))
        return x + self.feed(x), memory


def _places(game: Game, hidden: int) -> nn.Parameter:
    return nn.Parameter(torch.randn(game.max_len, hidden))


class TransformerSpeaker(Speaker):
    """The input is the first token. The state is that token, then each layer's keys and values."""

    def __init__(self, game: Game, hidden: int = 100, layers: int = 1) -> None:
        super().__init__(game)
        self.inputs = InputTable(game.n_inputs, hidden)
        self.embedding = SymbolEmbedding(game.vocab_size, hidden)
        self.places = _places(game, hidden)
        self.blocks = nn.ModuleList(Block(hidden) for _ in range(layers))
        self.head = nn.Sequential(nn.LayerNorm(hidden), nn.Linear(hidden, game.vocab_size))

    def begin(self, inputs: Tensor) -> State:
        return (self.inputs(inputs),)

    def forward(self, state: State, previous: Tensor | None) -> tuple[Tensor, State]:
        first, *pasts = state
        x = first if previous is None else self.embedding(previous)
        x = (x + self.places[pasts[0].shape[3] if pasts else 0])[:, None]
        memories = []
        for layer, block in enumerate(self.blocks):
            x, memory = block(x, pasts[layer] if pasts else None)
            memories.append(memory)
        return self.head(x[:, 0]), (first, *memories)


class TransformerListener(Listener):
    def __init__(self, game: Game, hidden: int = 100, layers: int = 1) -> None:
        super().__init__(game, hidden)
        self.embedding = SymbolEmbedding(game.vocab_size, hidden)
        self.places = _places(game, hidden)
        self.blocks = nn.ModuleList(Block(hidden) for _ in range(layers))
        self.norm = nn.LayerNorm(hidden)

    def states(self, messages: Tensor) -> Tensor:
        x = self.embedding(messages) + self.places[: messages.shape[1]]
        for block in self.blocks:
            x, _ = block(x)
        states: Tensor = self.norm(x)
        return states


class ConvListener(Listener):
    """Convolutions three symbols wide, max-pooled over the message so far."""

    WIDTH = 3

    def __init__(self, game: Game, hidden: int = 100, embedding: int = 10, layers: int = 1) -> None:
        super().__init__(game, hidden)
        self.embedding = SymbolEmbedding(game.vocab_size, embedding)
        sizes = [embedding] + [hidden] * (layers - 1)
        self.convolutions = nn.ModuleList(nn.Conv1d(size, hidden, self.WIDTH) for size in sizes)

    def states(self, messages: Tensor) -> Tensor:
        x: Tensor = self.embedding(messages).transpose(1, 2)
        for convolution in self.convolutions:
            x = convolution(nn.functional.pad(x, (self.WIDTH - 1, 0))).relu()
        return x.cummax(2).values.transpose(1, 2)
