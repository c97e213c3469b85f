"""The recipes of spec/notation.md, written again from its words alone."""

import random
from itertools import count
from math import gcd

import pytest

from indexspec.model.contents import contents
from indexspec.reading.notation import parse


def made(recipe):
    return contents(parse(f"x = {recipe}; x[...]").x).tolist()


def words(seed):
    """MT19937 after `init_genrand`, which Python's own generator does not offer."""
    state = [seed]
    for n in range(1, 624):
        state.append((1812433253 * (state[-1] ^ state[-1] >> 30) + n) % 2**32)
    twister = random.Random()
    twister.setstate((3, (*state, 624), None))
    return lambda: twister.getrandbits(32)


def test_coins():
    word = words(7)
    wanted = [(word() // 32 * 2**26 + word() // 64) / 2**53 < 0.3 for _ in range(200)]
    assert made('coins((200,), "bool", percent=30, seed=7)') == wanted


@pytest.mark.parametrize(("low", "high"), [(-5, 6), (3, 4), (0, 2**32), (-(2**40), 2**40 + 9)])
def test_drawn(low, high):
    word, most, wanted = words(11), high - low - 1, []
    while len(wanted) < 200:
        drawn = most and (word() << 32 | word() if most >= 2**32 else word())
        if (kept := drawn % 2 ** most.bit_length()) <= most:
            wanted.append(low + kept)
    assert made(f'drawn((200,), "int64", low={low}, high={high}, seed=11)') == wanted


@pytest.mark.parametrize("length", [1, 2, 26, 300])
def test_distinct(length):
    step = next(own for own in count(5 * length // 13 + 1) if gcd(own, length) == 1)
    wanted = [(k * step + length - 1 + 4) % length - 2 for k in range(length)]
    assert made(f'distinct(({length},), "int64", low=-2, high={length - 2}, seed=4)') == wanted
