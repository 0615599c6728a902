"""What a `np.random.Generator` is in compiled code: how one is seeded, and how it draws one number."""

from typing import Any

import numpy as np

from enzbench.frontends.python.calls.registry import implements, primitive
from enzbench.frontends.python.context import Context
from enzbench.frontends.python.library.primitives import allocate, dtype_of, operand, refuse, stored
from enzbench.frontends.python.values.model import Array, Known, Number, Stream, Value, constant, ir_type
from enzbench.ir.libc import DRAW

# The constants of NumPy's `SeedSequence`: where each of its two hashes starts, and its multiplier.
_INTO_POOL, _OUT_OF_POOL = (0x43B0D7E5, 0x931E8875), (0x8B51F9DD, 0x58F38DED)
_MIXING = 0xCA01F9DD, 0x4973F715
_POOL = 4


@primitive()
def draw(cx: Context, rng: Stream, name: Known, dtype: Value, *given: Number) -> Value:
    """Calls a function of `runtime/random/draws.c`, whose types these must be."""
    result = dtype_of(cx, dtype)
    arguments = [rng.state.data, *(number.ref for number in given)]
    (drawn,) = cx.code.external(DRAW + name.value, arguments, [ir_type(result)], name="drawn")
    return Number(drawn, result, weak=result.itemsize == 8)


@primitive()
def state_of(cx: Context, rng: Stream) -> Value:
    return rng.state


@primitive()
def stream_of(cx: Context, state: Array) -> Value:
    return Stream((state,))


@primitive()
def is_stream(cx: Context, value: Value) -> Value:
    return constant(isinstance(value, Stream))


def _entropy(seed: Any) -> Any:
    """The seeds in words of 32 bits, with zeros after them, and how many words count."""
    if operand(seed).dtype.kind not in "iu":
        refuse("a seed is an integer, or a list of them", "convert it with int(...)")
    seeds = stored(np.ravel(seed))
    words, count = allocate((2 * len(seeds) + _POOL,), np.uint32), 0
    for each in seeds:
        if each < 0:
            raise ValueError("a seed cannot be negative")
        words[count], words[count + 1] = np.uint32(each), np.uint32(np.uint64(each) >> 32)
        count += 1 + int(words[count + 1] != 0)
    return words, count


def _hashed(word: Any, key: Any, multiplier: Any) -> Any:
    """With the key for the next word."""
    following = key * np.uint32(multiplier)
    word = (word ^ key) * following
    return word ^ (word >> 16), following


def _mixed(x: Any, y: Any) -> Any:
    difference = np.uint32(_MIXING[0]) * x - np.uint32(_MIXING[1]) * y
    return difference ^ (difference >> 16)


def _seed_words(seed: Any) -> Any:
    """What `SeedSequence(seed).generate_state(4, np.uint64)` gives."""
    (entropy, count), key = _entropy(seed), np.uint32(_INTO_POOL[0])
    for i in range(_POOL):  # The pool takes the place of the first words.
        entropy[i], key = _hashed(entropy[i], key, _INTO_POOL[1])
    for source in range(max(count, _POOL)):
        for i in range(_POOL):
            if i != source:
                word, key = _hashed(entropy[source], key, _INTO_POOL[1])
                entropy[i] = _mixed(entropy[i], word)
    words, key = allocate((4,), np.uint64), np.uint32(_OUT_OF_POOL[0])
    for i in range(8):
        word, key = _hashed(entropy[i % _POOL], key, _OUT_OF_POOL[1])
        words[i // 2] |= np.uint64(word) << np.uint64(32 * (i % 2))
    return words


@implements("numpy.random.default_rng", "numpy.random.PCG64", "numpy.random.Generator")
def default_rng(seed: Any = None) -> Any:
    if seed is None:
        refuse("compiled code cannot make a generator without a seed", "give a seed, or pass a generator in")
    if is_stream(seed):
        return seed
    words, state = _seed_words(seed), allocate((6,), np.uint64)
    state[2], state[3] = words[3] << 1 | 1, words[2] << 1 | words[3] >> 63
    state[0] = words[1] + state[2]
    state[1] = words[0] + state[3] + np.uint64(state[0] < state[2])
    rng = stream_of(state)
    draw(rng, "standard_uniform", float)  # PCG takes one step before its first number.
    return rng


def rewinder(streams: Any) -> Any:
    """A function that puts these generators back where they are now."""
    starts = tuple(stored(state_of(rng).copy()) for rng in streams)

    def rewind() -> None:
        for rng, start in zip(streams, starts, strict=True):
            state_of(rng)[:] = start

    return rewind
