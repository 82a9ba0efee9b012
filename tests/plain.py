"""The paper's surrogate loss in plain torch, written from the paper alone. The tests take it as
the right answer, and the benchmarks as the speed to beat."""

import torch
from torch.nn.functional import cross_entropy, one_hot


def plain_speech(speaker, inputs, messages=None):
    """Sample messages, or score the given ones: (messages, lengths, log P, summed entropy)."""
    game, cell = speaker.game, speaker.cells[0]
    table = speaker.inputs.table
    h = one_hot(inputs, game.n_inputs).to(table.dtype) @ table + speaker.inputs.bias
    c, fed = torch.zeros_like(h), speaker.start.expand(len(h), -1)
    talking, said, log_prob, entropy = torch.ones_like(inputs), [], 0, 0
    for t in range(game.max_len - 1):
        h, c = cell(fed, (h, c))
        policy = torch.distributions.Categorical(logits=speaker.head(h), validate_args=False)
        symbol = policy.sample() if messages is None else messages[:, t]
        log_prob = log_prob + talking * policy.log_prob(symbol)
        entropy = entropy + talking * policy.entropy()
        said.append(symbol * talking)
        talking = talking * (symbol != 0)
        fed = speaker.embedding.weight[symbol]
    messages = torch.stack([*said, torch.zeros_like(inputs)], 1)
    return messages, (messages != 0).sum(1) + 1, log_prob, entropy


def plain_states(listener, messages):
    """(rounds, steps, hidden) The listener's state after each symbol."""
    state, states = None, []
    for symbols in messages.T:
        state = listener.cells[0](listener.embedding.weight[symbols], state)
        states.append(state[0])
    return torch.stack(states, 1)


def plain_cost(listener, inputs, messages, lengths, impatient=False):
    states = plain_states(listener, messages)
    if impatient:
        steps = torch.arange(messages.shape[1])
        targets = inputs[:, None].expand(messages.shape)
        losses = cross_entropy(listener.head(states).transpose(1, 2), targets, reduction="none")
        loss = (losses * (steps < lengths[:, None])).sum(1) / lengths
    else:
        last = states[torch.arange(len(inputs), device=inputs.device), lengths - 1]
        loss = cross_entropy(listener.head(last), inputs, reduction="none")
    return loss + listener.game.length_cost * lengths.to(loss.dtype)


def plain_loss(speaker, listener, inputs, messages=None, baseline=0.0, impatient=False):
    messages, lengths, log_prob, entropy = plain_speech(speaker, inputs, messages)
    cost = plain_cost(listener, inputs, messages, lengths, impatient)
    return (cost + (cost.detach() - baseline) * log_prob - entropy / lengths).mean()
