"""Keys between square brackets."""

from functools import lru_cache
from math import prod

from indexspec.corpus.build import indices, levels, masks
from indexspec.corpus.build.operands import Plan
from indexspec.corpus.build.shapes import index_shape, source_shape
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import Array, Entry, Shape, Slice
from indexspec.model.keys import WHOLE
from indexspec.model.operations import OPERATIONS

_CONSUMED = {"n": 0, "e": 0, "b": 0, "M": 2, "W": 3}


def plan(traits: Traits, dice: Dice) -> Plan:
    letters, widths, starts = _laid_out(traits.action.key, traits.rank, traits.axis, traits.padding)
    rank = sum(widths)
    # The traits speak of one entry of each kind, the lead. Any others vary by themselves.
    subjects = _subjects(letters)
    subject = dice.pick(subjects) if subjects else 0
    axis = starts[subject] + dice.below(widths[subject]) if subjects else 0
    shape = source_shape(traits, rank, axis, dice)
    stride = abs(traits.step or 1)
    lead_slice = subject if letters[subject : subject + 1] == "s" else letters.find("s")
    if lead_slice >= 0 and traits.geometry == "unequal" and not traits.length and stride < 40:
        shape[starts[lead_slice]] = max(shape[starts[lead_slice]], stride * (1 + dice.below(2)) + 2)

    covered = [tuple(shape[s : s + w]) for s, w in zip(starts, widths, strict=True)]
    if 0 in shape and not traits.stray:
        # An axis with no elements takes no integer.
        marked = zip(letters, covered, strict=True)
        letters = "".join(":" if a in "iz" and n == (0,) else a for a, n in marked)
    indexer = OPERATIONS[traits.action.op].indexer
    made = _apart if indexer == "oindex" else _advanced
    advanced, zipped, repeating = made(traits, letters, covered, subject, dice)
    key: list[Entry] = []
    selected: list[int] = []
    front = None
    for place, letter in enumerate(letters):
        lengths = covered[place]
        if letter in "iazbmMWF" and front is None:
            front = len(selected)
        match letter:
            case "i" | "z":
                key.append(_integer(traits, letter, lengths[0], place == subject, dice))
            case "s":
                entry = _slice(traits, lengths[0], place == lead_slice, dice)
                key.append(entry)
                selected.append(len(range(lengths[0])[entry.python()]))
            case ":":
                key.append(WHOLE)
                selected += lengths
            case "n":
                key.append(None)
                selected.append(1)
            case "e" | "_":
                key += ["..."] if letter == "e" else []
                selected += lengths
            case _:
                key.append(array := advanced[place])
                if indexer == "oindex":
                    selected += array.shape if letter == "a" else [masks.true_count(array)]
    if advanced:
        front = 0 if indexer or _separated(letters) else front
        selected[front:front] = zipped
    tupled = len(key) == 1 and dice.below(6) == 0
    return Plan(tuple(shape), tuple(key), tuple(selected), None, tupled, repeating)


@lru_cache(maxsize=4096)
def _laid_out(core: str, rank: int, axis: int, padding: str) -> tuple[str, Shape, Shape]:
    """All of a key's letters, with the axes that each covers and the first of them.

    `_` stands for the axes that the key leaves unmentioned.
    """
    spare = max(0, rank - sum(_CONSUMED.get(letter, 1) for letter in core))
    letters, absorbed = core, spare
    if "F" in core:
        absorbed = 0
    elif "e" not in core:
        before = 0 if padding == "none" else axis % (spare + 1)
        after = spare - before
        if padding == "ellipsis" and before:
            letters, absorbed = "e" + core + ":" * after, before
        elif padding == "colons":
            letters = ":" * before + core + ":" * after
        else:
            letters, absorbed = ":" * before + core + ("e" if padding == "ellipsis" else "_"), after
    sizes = _CONSUMED | {"e": absorbed, "_": absorbed, "F": spare + 1}
    widths = tuple(sizes.get(letter, 1) for letter in letters)
    return letters, widths, tuple(sum(widths[:place]) for place in range(len(widths)))


@lru_cache(maxsize=4096)
def _subjects(letters: str) -> list[int]:
    for kinds in ("a", "mMWF", "izs", ":"):
        if found := [place for place, letter in enumerate(letters) if letter in kinds]:
            return found
    return []


@lru_cache(maxsize=4096)
def _separated(letters: str) -> bool:
    return any(letter in "s:ne" for letter in letters.strip("s:ne_"))


def _integer(traits: Traits, letter: str, length: int, lead: bool, dice: Dice) -> Entry:
    if traits.stray and lead:
        position = indices.stray(traits.stray, length, dice)
    else:
        level = traits.integer if lead or dice.below(3) else dice.pick(levels.INTEGERS)
        position = indices.integer(level, length, dice)
    if letter == "i":
        return position
    if traits.index_dtype.startswith("u") and position < 0:
        position = position + length if position >= -length else length
    dtype = traits.index_dtype if indices.holds(traits.index_dtype, position) else "int64"
    place = "device" if traits.index_place == "python" else traits.index_place
    return Array(dtype, (), (position,), traits.index_layout, place)


def _slice(traits: Traits, length: int, lead: bool, dice: Dice) -> Slice:
    if lead:
        return indices.sliced(traits.start, traits.stop, traits.step, length, dice)
    step = dice.pick((None, None, 2, traits.step))
    return indices.sliced(dice.pick(levels.STARTS), dice.pick(levels.STOPS), step, length, dice)


def _advanced(
    traits: Traits, letters: str, covered: list[Shape], subject: int, dice: Dice
) -> tuple[dict[int, Array], Shape, tuple[Array, int, int] | None]:
    """The key's arrays by place, the shape that they broadcast to, and one that may repeat."""
    made: dict[int, Array] = {}
    at_masks = [place for place, letter in enumerate(letters) if letter in "mMWF"]
    at_arrays = [place for place, letter in enumerate(letters) if letter == "a"]
    zipped: Shape = ()
    if len(at_masks) == 1:
        made[at_masks[0]] = masks.mask_array(traits, covered[at_masks[0]], dice)
        # A lone read has no use for the count, which takes a pass over the mask.
        needed = at_arrays or OPERATIONS[traits.action.op].read or traits.after == "broadcast"
        zipped = (masks.true_count(made[at_masks[0]]) if needed else 1,)
    elif at_masks:
        zipped = (min(2 + dice.below(3), *(prod(covered[place]) for place in at_masks)),)
        made = {p: masks.mask_with(traits, covered[p], zipped[0], dice) for p in at_masks}

    repeating = None
    if at_arrays:
        shortest = min(covered[place][0] for place in at_arrays)
        if not at_masks:
            zipped = index_shape(traits, covered[subject][0] if shortest else 0, dice) or (1,)
            shapes = _paired(traits.pairing, zipped, len(at_arrays), dice)
        else:
            paired = {"outer": (2, 1), "one": (1,)}.get(traits.pairing, zipped)
            shapes = [paired if shortest else (0, 1)] * len(at_arrays)
        zipped = _broadcast([zipped if at_masks else (), *shapes])
        shapes.insert(at_arrays.index(subject), shapes.pop(0))
        for place, shape in zip(at_arrays, shapes, strict=True):
            made[place] = indices.index_array(
                traits, shape, covered[place][0], dice, place, place == subject
            )
        repeating = made[subject], covered[subject][0], prod(zipped)

    for place in range(len(letters)) if "b" in letters else ():
        if letters[place] == "b":
            truth = bool(zipped) or traits.mask not in ("none", "sparse")
            made[place] = Array("bool", (), (truth,), place=dice.pick(("python", "device")))
            zipped = zipped or (int(truth),)
    return made, zipped, repeating


def _apart(
    traits: Traits, letters: str, covered: list[Shape], subject: int, dice: Dice
) -> tuple[dict[int, Array], Shape, None]:
    """As `_advanced`, for arrays that are not paired, and so need not agree."""
    made = {}
    for place, letter in enumerate(letters):
        if letter == "a":
            length, lead = covered[place][0], place == subject
            shape = index_shape(traits, length, dice) if lead else (1 + dice.below(4),)
            shape = (shape or (1,)) if length else (0,)
            made[place] = indices.index_array(traits, shape, length, dice, place, lead)
        elif letter in "mMWF":
            made[place] = masks.mask_array(traits, covered[place], dice)
    return made, (), None


def _paired(pairing: str, shape: Shape, count: int, dice: Dice) -> list[Shape]:
    """Shapes that broadcast together, the lead's first."""
    others: list[Shape] = [shape] * (count - 1)
    match pairing:
        case "outer" if prod(shape) < 12_000:
            others = [(2 + dice.below(2),) + (1,) * (len(shape) + k) for k in range(count - 1)]
        case "inner" if others and prod(shape) < 12_000:
            shape, others = (*shape, 1), [(2 + dice.below(3),)] * (count - 1)
        case "mesh" if others:
            side = min(prod(shape), 70)
            shape, other = dice.shuffled(((side, 1), (1, side)))
            others = [other] * (count - 1)
        case "one":
            others = [dice.pick(((1,), (1,) * len(shape))) for _ in others]
        case "lower":
            others = [shape[-1:] for _ in others]
    return [shape, *others]


def _broadcast(shapes: list[Shape]) -> Shape:
    common = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis in range(-len(shape), 0):
            if shape[axis] != 1:
                common[axis] = shape[axis]
    return tuple(common)
