from functools import partial

import gymnasium
import numpy as np
import pytest
import torch

import zla_agents as agents
import zla_env
from zla_agents.feedforward import Block

GAME = zla_env.Game(10, 5, 6)
RECURRENT = [{"cell": "lstm"}, {"cell": "gru", "layers": 2}, {"cell": "rnn"}, {"layers": 2}]
SPEAKERS = [partial(agents.RecurrentSpeaker, **own) for own in RECURRENT]
SPEAKERS.append(partial(agents.TransformerSpeaker, layers=2))
LISTENERS = [partial(agents.RecurrentListener, **own) for own in RECURRENT]
LISTENERS += [partial(kind, layers=2) for kind in (agents.TransformerListener, agents.ConvListener)]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)


def test_the_speaker_starts_as_the_papers_does():
    speaker = agents.RecurrentSpeaker(zla_env.Game(), embedding=400)
    assert speaker.inputs.table.abs().max().item() == pytest.approx(1000**-0.5, rel=0.01)
    assert speaker.start.std().item() == pytest.approx(0.01, rel=0.15)


@pytest.mark.parametrize("make", SPEAKERS)
def test_acting_in_pettingzoo_gives_the_batched_messages(make):
    speaker, listener = make(GAME, 16), agents.RecurrentListener(GAME, 16)
    messages = speaker.speak(np.arange(10))
    env = zla_env.env(**GAME.as_dict())
    for input in range(10):
        env.reset(options={"input": input})
        while env.agent_selection == "speaker_0":
            env.step(speaker.act(env.last()[0]))
        assert (env.last()[0] == messages[input]).all()
        assert listener.act(env.last()[0]) == listener.listen(messages)[input].argmax()


def test_networks_are_gymnasium_partners():
    speaker, listener = agents.RecurrentSpeaker(GAME), agents.RecurrentListener(GAME)
    env = gymnasium.make("zla/Listener-v0", speaker=speaker, **GAME.as_dict())
    assert (env.reset(options={"input": 2})[0] == speaker.speak([2])[0]).all()
    env = gymnasium.make("zla/Speaker-v0", listener=listener, **GAME.as_dict())
    env.reset(options={"input": listener.act(np.zeros(6, int))})
    assert env.step(0)[1] == 1


@pytest.mark.parametrize("make", LISTENERS)
def test_a_listener_reads_through_eos_and_no_further(make):
    logits = make(GAME, 16)(
        torch.tensor([[1, 2, 0, 0, 0, 0], [1, 2, 0, 4, 3, 0], [3, 2, 0, 0, 0, 0]])
    )
    torch.testing.assert_close(logits[0], logits[1])
    assert not torch.allclose(logits[0], logits[2])


@pytest.mark.parametrize("make", LISTENERS)
def test_relaxed_endings_are_the_states_of_the_cut_messages(make):
    listener = make(GAME, 16)
    relaxed = torch.nn.functional.one_hot(torch.tensor([[3, 1]]), 5).float()
    cut = torch.tensor([[0, 0, 0], [3, 0, 0], [3, 1, 0]])
    torch.testing.assert_close(listener.endings(relaxed)[0], listener.encode(cut))


def test_a_transformer_layer_step_by_step_equals_all_at_once():
    block, x, past = Block(8), torch.randn(3, 5, 8), None
    for t in range(5):
        step, past = block(x[:, t : t + 1], past)
        torch.testing.assert_close(step[:, 0], block(x)[0][:, t])
