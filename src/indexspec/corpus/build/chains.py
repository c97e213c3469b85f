"""Programs that are drawn forward: each step acts on the latest array, as the reference gives it.

A chain is written with a letter for each step:

v  a view                     r  a change of shape in place
m  a move, a join or a slice  s  a supporting step
w  a write to the latest      b  a write to the array that the last views are of
x  a write to x                i  a read, or `j` a write, by an index that steps work out
"""

from typing import Any

from msgspec.structs import replace

from indexspec.corpus.build.drawing import DRAWERS, OF_MATRICES, drawn_source
from indexspec.corpus.build.rearranging import Drawing
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import SOURCE, Array, Case, Count, Distinct, Grad, Ref, Slice, Step, Vmap
from indexspec.model.contents import as_dtype
from indexspec.model.dtypes import dtype_name
from indexspec.model.operations import OPERATIONS, Op
from indexspec.model.programs import Builder
from indexspec.reference.cases import permitted

VIEWS = tuple(op for op in DRAWERS if OPERATIONS[op].role == "views")
MOVES = tuple(op for op in DRAWERS if op not in VIEWS and OPERATIONS[op].moves)
IN_PLACE = ("swapaxes", "swapaxes", "squeeze", "expand_dims", "as_strided")
# After any of these, an array may no longer be contiguous, so these could not follow.
_FIRST_ONLY = ("as_strided", "as_strided_scatter", "reshape_view", "bitcast")
_LARGEST = 2000


class _Chain:
    def __init__(self, traits: Traits) -> None:
        self.traits, self.dice = traits, Dice(traits.salt)
        x, _ = drawn_source(traits, self.dice)
        x = replace(x, values=Distinct(1, max(x.size, 30) + 1, traits.seed))
        self.builder = Builder(x)
        # Each is a reference, and an array of its dtype and shape.
        self.latest: tuple[Ref, Array] = SOURCE, x
        self.base: tuple[Ref, Array] = SOURCE, x
        self.asked: Op | None = traits.action.op
        self.is_refused = False

    def step(self, op: Op, x: Ref, *key: Any, **fields: Any) -> Ref:
        operation = OPERATIONS[op]
        names = [parameter.name for parameter in operation.parameters]
        settings = operation.settings(**{name: fields.pop(name) for name in names})
        return self.builder.add(Step(op, x, key, settings=settings, **fields))

    def rearrange(self, pool: tuple[Op, ...], in_place: bool = False) -> None:
        ref, x = self.latest
        later = [
            op for op in pool if op not in _FIRST_ONLY and (x.shape[1:] or op not in OF_MATRICES)
        ]
        op = self.asked if self.asked in pool else self.dice.pick(later)
        traits = (
            self.traits if op == self.asked or "dynamic" in op else replace(self.traits, stray="")
        )
        self.asked = None if op == self.asked else self.asked
        call = DRAWERS[op](Drawing(op, x, self.dice.below(len(x.shape)), traits, self.dice))
        answer = permitted(call, {"dynamic.range": "clamp"})
        if answer.undefined or (answer.results and answer.results[0].size > _LARGEST):
            return
        made = self.builder.call(call, in_place, lambda array: ref if array is call.x else None)
        result = answer.results[0] if answer.results else None
        self.is_refused = result is None
        if result is not None:
            x = Array(as_dtype(dtype_name(result.dtype)), result.shape)
        self.latest = (ref if in_place else made), x
        if OPERATIONS[op].role != "views" or (in_place and ref == self.base[0]):
            self.base = self.latest

    def support(self) -> None:
        ref, x = self.latest
        axis, kind = self.dice.below(len(x.shape)), self.dice.below(12)
        if not (x.shape and x.size):
            kind = 0
        match kind:
            case 0 | 1 | 2:
                made = self.step("+", ref, value=self.dice.pick((0, 1, 1)))
            case 3 | 4:
                made = self.step("*", ref, value=self.dice.pick((1, 2, 2)))
            case 5:
                made = self.step("-", self.step("zeros_like", ref), value=ref)
            case 6:
                made = self.step(self.dice.pick(("cumsum", "sort")), ref, axis=axis)
            case 7:
                made = self.step("topk", ref, k=1, axis=axis)
                x = replace(x, shape=(*x.shape[:axis], 1, *x.shape[axis + 1 :]))
            case 8:
                made = self.step(self.dice.pick(("sum", "amax")), ref, axis=axis)
                x = replace(x, shape=x.shape[:axis] + x.shape[axis + 1 :])
            case 9 if len(x.shape) == 2 and x.dtype == "float32":
                other = Array(x.dtype, (x.shape[1], 3), Distinct(0, 5, self.traits.seed))
                made = self.step("@", self.step("%", ref, value=7), value=self.builder.given(other))
                x = replace(x, shape=(x.shape[0], 3))
            case 10:
                dtype = as_dtype("int32" if x.dtype == "float32" else "float32")
                made, x = self.step("astype", ref, dtype=dtype), replace(x, dtype=dtype)
            case _:
                low, high = (
                    self.step("<=", ref, value=9),
                    self.step(self.dice.pick((">=", "==")), ref, value=20),
                )
                mask = self.step(self.dice.pick("|^&"), self.step("invert", low), value=high)
                made = self.step("where", ref, mask, value=0)
        self.latest = self.base = made, replace(x, layout="contiguous")

    def write(self, ref: Ref, x: Array) -> None:
        if not (x.shape and x.size):
            return
        kind = self.dice.below(7)
        if kind < 2:
            self.step(self.dice.pick("++*-"), ref, value=self.dice.pick((2, 100)), in_place=True)
        elif kind == 2 and len(x.shape) > 1:
            self.step(self.dice.pick(("tril", "triu")), ref, k=0, in_place=True)
        elif kind == 2:
            self.step(self.dice.pick(("cumsum", "sort")), ref, axis=0, in_place=True)
        elif kind == 3:
            value = self.builder.given(Array(x.dtype, x.shape, Count(100)), is_value=True)
            self.step("setitem", ref, "...", value=value, in_place=True)
        else:
            key = self.dice.pick([(0,), (-1,), ("...", 0), ("...",), (Slice(1),)])
            self.step("setitem", ref, *key, value=99, in_place=True)

    def index(self, writes: bool) -> None:
        ref, x = self.latest
        if not (x.shape and x.size):
            return
        length = x.shape[0]
        lane = self.step("getitem", ref, Slice(), *[0] * len(x.shape[1:])) if x.shape[1:] else ref
        match self.dice.below(7):
            case 0 | 1:
                count = self.dice.pick((length, length + 2, 2 * length))
                index = self.step("iota", ref, start=0, stop=count, step=1, dtype="int64")
                index = self.step(self.dice.pick(("%", "//")), index, value=min(length, 2))
            case 2:
                start, stop, step = self.dice.pick(
                    ((0, length, 1), (length - 1, -1, -1), (0, length, 2))
                )
                index = self.step("iota", ref, start=start, stop=stop, step=step, dtype=None)
                count = len(range(start, stop, step))
            case 3:
                index, count = self.step("argsort", lane, axis=0), length
            case 4:
                index = self.step("argtopk", lane, k=(count := min(length, 2)), axis=0)
            case 5:
                index, count = self.step("expand_dims", self.step("argmax", lane), axis=0), 1
            case _:
                index, count = self.step("cumsum", self.step("!=", lane, value=3), axis=0), length
                index = self.step("-", index, value=1)
        read = self.step("getitem", ref, index)
        if writes:
            self.step("setitem", ref, index, value=self.step("+", read, value=100), in_place=True)
        else:
            self.latest = self.base = read, Array(x.dtype, (count, *x.shape[1:]))


def program(traits: Traits) -> Case:
    chain = _Chain(traits)
    for letter in traits.chain:
        if chain.is_refused:
            chain.latest = chain.step("+", chain.latest[0], value=1), chain.latest[1]
            break
        if len(chain.builder.steps) > 6:
            break
        match letter:
            case "v" | "m":
                chain.rearrange(VIEWS if letter == "v" else MOVES)
            case "r":
                chain.rearrange(IN_PLACE, in_place=True)
            case "s":
                chain.support()
            case "w" | "b" | "x":
                targets = {"w": chain.latest, "b": chain.base, "x": (SOURCE, chain.builder.x)}
                chain.write(*targets[letter])
            case _:
                chain.index(writes=letter == "j")
    if not chain.builder.steps:
        chain.support()
    latest, base = chain.latest[0], chain.base[0]
    if traits.transform:
        return _transformed(chain.builder.case(base if "w" in traits.chain else latest), traits)
    outputs = chain.dice.pick(
        [[latest, base], [base, latest], [latest if base != SOURCE else base]]
    )
    is_used = "w" in traits.chain and not chain.is_refused
    return chain.builder.case(*dict.fromkeys(outputs if is_used else [latest]))


def _transformed(case: Case, traits: Traits) -> Case:
    if traits.transform == "grad":
        return replace(case, transforms=(Grad(),))
    x = replace(case.x, values=Count(1), batch=(min(traits.batch_axis, len(case.x.shape)),))
    program = replace(case.program, inputs=(x, *case.program.inputs[1:]))
    return replace(case, program=program, transforms=(Vmap(traits.members),))
