"""Seeded programs with views, writes in place, strays and transforms, as text in the notation."""

import random

from indexspec.model.errors import InputError
from indexspec.reading.notation import parse
from indexspec.reference.cases import permitted

WRAPPERS = (
    "{}",
    "grad({}, x)",
    "grad({}, v)",
    "jvp({}, x)",
    "vmap({}, x=1)",
    "vmap(grad({}, v), x=0)",
    "grad(vmap({}, x=2, v=0), x)",
    "vmap(vmap({}, x=0), x=1, v=1)",
    "jvp(vmap(vmap({}, x=1), x=0), v)",
)
READS = (
    "{a}[1:]",
    "{a}[::2]",
    "{a}[..., :2]",
    "{a}[0]",
    "{a}[None]",
    "{a}[[1, 0, 1]]",
    "{a}[[0, 7]]",
    "{a}.transpose()",
    "{a}.reshape(-1)",
    "{a}.flip(0)",
    "{a}.copy()",
    "{a} * {b}",
    "{a} + {b}",
    "{a} * 2",
    "{a} - 1",
    "{a}.at[[1, 0]].set({b})",
    "{a}.at[[1, 1]].add({b})",
    "take({a}, [1, 1], axis=-1)",
    "tile({a}, (2,))",
)
WRITES = ("{a}[0] = 5", "{a}[...] = {b}", "{a}[1:] += {b}", "{a}[[1, 0]] = {b}", "{a}[..., 0] += 2")


def _operands(wrapper, dice):
    """Each member of x and of v has the shape (2, 2), since every batch has two."""
    lines = []
    for name, start in (("x", 1), ("v", 3)):
        shape = (2,) * (2 + wrapper.count(f"{name}="))
        layout = dice.choice(["contiguous", "contiguous", "stepped", "transposed"])
        lines.append(f'{name} = count({shape}, float32, start={start}, layout="{layout}")')
    if wrapper == "{}":
        lines.append(f"u = view({dice.choice(['x[1:]', 'x.transpose(1, 0)', 'v[:, ::2]', 'x'])})")
    return lines


def drawn(seed):
    """A program whose outcome is defined, and which the reader takes."""
    dice = random.Random(seed)
    wrapper = WRAPPERS[seed % len(WRAPPERS)]
    while True:
        lines = _operands(wrapper, dice)
        names = [line[0] for line in lines]
        for number in range(dice.randint(2, 5)):
            operands = {"a": dice.choice(names[-3:]), "b": dice.choice(names)}
            if dice.random() < 0.35:
                lines.append(dice.choice(WRITES).format(**operands))
            else:
                lines.append(f"y{number} = {dice.choice(READS).format(**operands)}")
                names.append(f"y{number}")
        outputs = names[-1]
        if "grad" not in wrapper and "jvp" not in wrapper and dice.random() < 0.4:
            outputs = f"({outputs}, {dice.choice(names[:-1])})"
        text = "; ".join([*lines, wrapper.format(outputs)])
        try:
            answer = permitted(parse(text))
        except InputError:
            continue
        if answer.results or (answer.refusal and dice.random() < 0.1):
            return text
