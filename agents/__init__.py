"""Speakers and listeners: torch networks, and Stable-Baselines3 policies as partners."""

from zla_agents.base import InputTable, Listener, Speaker, SymbolEmbedding
from zla_agents.feedforward import ConvListener, TransformerListener, TransformerSpeaker
from zla_agents.policies import PolicyListener, PolicySpeaker
from zla_agents.recurrent import RecurrentListener, RecurrentSpeaker

__all__ = [
    "ConvListener",
    "InputTable",
    "Listener",
    "PolicyListener",
    "PolicySpeaker",
    "RecurrentListener",
    "RecurrentSpeaker",
    "Speaker",
    "SymbolEmbedding",
    "TransformerListener",
    "TransformerSpeaker",
]
