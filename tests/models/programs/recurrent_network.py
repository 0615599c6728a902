"""A character-level GRU language model with dropout, scored by cross-entropy on a minibatch."""

import numpy as np
from scipy.special import expit, log_softmax

TEXT = "the quick brown fox jumps over the lazy dog and runs away"


def init_params(vocab, embed, hidden, rng):
    def dense(n_in, n_out):
        return {"W": rng.normal(size=(n_in, n_out)) / np.sqrt(n_in), "b": np.zeros(n_out)}

    return {
        "embedding": 0.5 * rng.normal(size=(vocab, embed)),
        "gates": dense(embed + hidden, 2 * hidden),
        "candidate": dense(embed + hidden, hidden),
        "readout": dense(hidden, vocab),
        "h0": 0.1 * rng.normal(size=hidden),
    }


def affine(layer, x):
    return x @ layer["W"] + layer["b"]


def gru_cell(params, h, x):
    gates = expit(affine(params["gates"], np.concatenate([x, h], axis=-1)))
    reset, update = np.split(gates, 2, axis=-1)
    candidate = np.tanh(affine(params["candidate"], np.hstack([x, reset * h])))
    return (1 - update) * h + update * candidate


def forward(params, tokens, rng, dropout=0.1):
    h = np.tile(params["h0"], (len(tokens), 1))
    states = []
    for x in params["embedding"][tokens].swapaxes(0, 1):
        h = gru_cell(params, h, x)
        states.append(h)
    states = np.stack(states, axis=1)
    keep = rng.random(states.shape) > dropout
    return affine(params["readout"], states * keep / (1 - dropout))


def loss(params, batch, weight_decay):
    rng = np.random.default_rng(1)
    inputs, targets = batch[:, :-1], batch[:, 1:]
    logp = log_softmax(forward(params, inputs, rng), axis=-1)
    nll = -np.take_along_axis(logp, targets[..., None], axis=-1).mean()
    penalty = sum(np.sum(params[name]["W"] ** 2) for name in ("gates", "candidate", "readout"))
    return nll + weight_decay * penalty


def problem():
    alphabet = sorted(set(TEXT))
    tokens = np.array([alphabet.index(c) for c in TEXT])
    params = init_params(len(alphabet), 6, 8, np.random.default_rng(0))
    return loss, (params, tokens[:48].reshape(4, 12), 1e-3)
