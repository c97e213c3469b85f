"""Programs: what happens around the main call. Each template returns the outputs."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from indexspec.corpus.build.drafts import Draft
from indexspec.corpus.build.traits import Dice, Traits
from indexspec.model.case import SOURCE, Array, Case, Count, Distinct, Ref, Shape, Slice, ViewOf
from indexspec.model.contents import contents, written_out
from indexspec.model.keys import indexed_length, indices, is_mask
from indexspec.model.operations import REDUCTIONS
from indexspec.model.programs import Builder

_VIEWS = ("slice", "row", "transpose", "newaxis")
# With these, no position is written twice, which would leave the program's result open.
_DISTINCT = {"index_form": "as-long", "entries": "scattered", "pairing": "same"}


def program(traits: Traits, call: Callable[[Traits], tuple[Case, Shape]]) -> Case:
    """The program around a main call. `call` builds that, with the shape that it selects."""
    main, selected = call(traits)
    if _writes_twice(main):
        main, selected = call(replace(traits, **_DISTINCT, index_layout="contiguous"))
    draft = Draft(main, selected, traits, Dice(traits.salt + 1))
    outputs = _TEMPLATES[traits.template](draft)
    return draft.builder.case(*dict.fromkeys(outputs))


def _writes_twice(call: Case) -> bool:
    if call.combine in REDUCTIONS or not (isinstance(call.value, Array) and call.value.shape):
        return False
    for slot, index in indices(call).items():
        if index.shape and (length := indexed_length(call, slot)):
            axis = call.axis if call.operation.index == "lanes" else None
            if not np.diff(np.sort(contents(index) % length, axis), axis=axis or 0).all():
                return True
    return False


def _fused(draft: Draft) -> Sequence[Ref]:
    kinds = draft.traits.before.split()
    if not (kinds or draft.traits.after):
        kinds = ["scale"]
    source = draft.before(kinds)
    fresh = bool(kinds) and kinds[-1] in ("gather", "copy")
    result = draft.main(source, in_place=fresh)
    last = draft.after(result, draft.result)
    return [last, *draft.dice.pick(([], [], [], [result], [source]))]


def _view_kind(draft: Draft) -> str:
    return draft.traits.before if draft.traits.before in _VIEWS else draft.dice.pick(_VIEWS[:3])


def _view_written(draft: Draft) -> Sequence[Ref]:
    """A view is written, and then its base is read."""
    first = [] if draft.dice.below(4) else ["slice"]
    view = draft.before([*first, _view_kind(draft)])
    draft.main(view, in_place=True)
    return [draft.after(SOURCE, draft.builder.x.shape), *draft.dice.pick(([], [view]))]


def _base_written(draft: Draft) -> Sequence[Ref]:
    """A view is read after its base is written, and perhaps before too."""
    view = draft.after(SOURCE, draft.call.x.shape, _view_kind(draft))
    earlier = [draft.alike("scale", view, ())] if draft.dice.below(2) else []
    draft.main(in_place=True)
    return [draft.alike("scale", view, ()) if draft.traits.after else view, *earlier]


def _kept(draft: Draft) -> Sequence[Ref]:
    """A result is kept while its source is overwritten."""
    result = draft.main()
    if draft.dice.below(2):
        result = draft.after(result, draft.result, draft.traits.after and "scale")
    draft.overwrite(SOURCE, draft.call.x.shape)
    return [result]


def _copied_back(draft: Draft) -> Sequence[Ref]:
    result = draft.main()
    draft.step("setitem", SOURCE, key=("...",), value=result, in_place=True)
    if not draft.dice.below(4):
        draft.overwrite(draft.dice.pick((SOURCE, result)), draft.result)
    return [draft.after(result, draft.result) if draft.dice.below(3) == 0 else result]


def _own_value(draft: Draft) -> Sequence[Ref]:
    """What is written comes from the same elements, changed or in another order."""
    call = draft.call
    if call.op == "masked_fill":
        return _rewritten(draft)
    read = call.changed(op=call.operation.read or call.op, value=None, combine="replace")
    value: Ref = draft.builder.call(read, False, lambda _: None)
    for kind in draft.dice.pick((["scale"], ["flip", "scale"], ["flip", "copy"])):
        value = draft.alike(kind, value, draft.selected)
    return [draft.after(draft.main(in_place=bool(draft.dice.below(4)), value=value), draft.result)]


def _shifted(draft: Draft) -> Sequence[Ref]:
    """What is written is a copy of elements that the write overlaps."""
    call = draft.call
    if not isinstance(call.value, ViewOf) or any(isinstance(entry, ViewOf) for entry in call.key):
        raise ValueError(f"the overlap {draft.traits.overlap!r} has no view as its value")
    view = draft.read(SOURCE, *call.value.key) if call.value.key else SOURCE
    value = draft.alike(draft.dice.pick(("copy", "copy", "scale")), view, ())
    draft.call = call.changed(value=Array(call.x.dtype, ()))
    return [draft.after(draft.main(in_place=True, value=value), call.x.shape)]


def _rewritten(draft: Draft) -> Sequence[Ref]:
    """After a write, the target is read or written again."""
    shape = draft.call.x.shape
    earlier = [draft.alike("scale", SOURCE, shape)] if not draft.dice.below(4) else []
    draft.main(in_place=True)
    match draft.dice.below(4):
        case 0:
            draft.overwrite(SOURCE, shape)
        case 1:
            draft.overwrite(SOURCE, shape)
            draft.main(in_place=True)
        case 2 if draft.computes and not earlier:
            update = draft.step("+", SOURCE, value=draft.alike("flip", SOURCE, shape))
            draft.step("setitem", SOURCE, key=("...",), value=update, in_place=True)
        case _:
            return [draft.after(SOURCE, shape, draft.traits.after or "gather"), *earlier]
    return [SOURCE, *earlier]


def _value_kept(draft: Draft) -> Sequence[Ref]:
    """The value changes after it has been written."""
    given = draft.call.value
    if not (isinstance(given, Array) and given.place == "device" and given.size and given.shape):
        return _rewritten(draft)
    value = draft.alike("scale", draft.builder.given(given, True), ())
    result = draft.main(in_place=bool(draft.dice.below(2)), value=value)
    draft.overwrite(value, given.shape)
    return [result, value]


def _value_written(draft: Draft) -> Sequence[Ref]:
    """The value is an input too, and is written to after it has been used."""
    given = draft.call.value
    if not (isinstance(given, Array) and given.place == "device" and given.size and given.shape):
        return _rewritten(draft)
    value = draft.builder.given(given, True)
    view = draft.read(value, draft.dice.pick((Slice(0), Slice()))) if draft.dice.below(2) else value
    result = draft.main(in_place=bool(draft.dice.below(4)), value=view)
    draft.overwrite(value, given.shape)
    return [draft.after(result, draft.result), value]


def _written_result(draft: Draft) -> Sequence[Ref]:
    """A write to a result reaches x only if that is a view."""
    result = draft.main()
    if not draft.result or 0 in draft.result or draft.call.op == "nonzero":
        return [draft.after(result, draft.result, "newaxis")]
    draft.overwrite(result, draft.result)
    return [result, draft.after(SOURCE, draft.call.x.shape)]


def _called_twice(draft: Draft) -> Sequence[Ref]:
    """Two equal calls are two arrays, and may have a write between them."""
    first = draft.main()
    if draft.dice.below(2):
        draft.overwrite(SOURCE, draft.call.x.shape)
    return [first, draft.main()]


def _indexed(draft: Draft, index: Ref) -> Sequence[Ref]:
    result = draft.main(in_place=bool(draft.dice.below(2)), index=index)
    return [draft.after(result, draft.result)]


def _computed_index(draft: Draft) -> Sequence[Ref]:
    """An earlier step gives the very index that the main call was planned for."""
    index = draft.index
    if index is None or not index.size:
        return _fused(draft)
    values, pick = contents(index), draft.dice.below(6)
    length = indexed_length(draft.call, draft.call.key.index(index))

    def given(array: object) -> Ref:
        return draft.builder.given(written_out(array))  # type: ignore[arg-type]

    if is_mask(index):
        made = draft.step(">", given(values.astype("int32") * 5), value=2)
    elif pick == 0 and length and values.min() >= 0:
        made = draft.step("%", given(values + length), value=length)
    elif pick == 1 and index.shape:
        made = draft.step("flip", given(values[::-1]), axis=0)
    elif pick == 2 and index.shape:
        backwards = Array("int64", index.shape[:1], tuple(range(len(values)))[::-1])
        made = draft.read(given(values[::-1]), backwards)
    elif pick == 3:
        made = draft.step("reshape", given(values.reshape(1, -1)), sizes=index.shape)
    elif pick == 4 and length:
        made = draft.step("-", given(values + length), value=length)
    else:
        made = draft.step("+", given(values - 1), value=1)
    return _indexed(draft, made)


def _own_index(draft: Draft) -> Sequence[Ref]:
    """The index is worked out from the array that it indexes."""
    index, call = draft.index, draft.call
    shape = call.x.shape
    if index is None or not (index.size and draft.computes):
        return _computed_index(draft)
    if is_mask(index):
        if index.shape != shape or (isinstance(call.value, Array) and call.value.shape):
            return _computed_index(draft)
        draft.call = call.changed(x=replace(call.x, values=Distinct(1, 31, draft.traits.seed)))
        draft.builder, draft.result = Builder(draft.call.x), shape if call.writes else (0,)
        return _indexed(draft, draft.step(draft.dice.pick("<>"), SOURCE, value=15))
    length = indexed_length(call, call.key.index(index))
    if not length or call.operation.index in ("coordinates", "counts"):
        return _computed_index(draft)
    value = call.value
    if isinstance(value, Array):
        value = replace(value, dtype="int64", values=(7,) if value.place == "python" else Count(50))
    draft.call = call.changed(x=replace(call.x, dtype="int64", values=Count(1)), value=value)
    draft.builder = Builder(draft.call.x)
    if index.shape == shape:
        origin: Ref = SOURCE
    elif len(index.shape) == 1 and index.size <= shape[-1]:
        origin = draft.read(SOURCE, *[0] * (len(shape) - 1), Slice(None, index.size))
    else:
        flat = Array("int64", index.shape, Distinct(0, min(length, call.x.size)))
        origin = draft.step("take", SOURCE, key=(draft.builder.given(flat),))
    return _indexed(draft, draft.step("%", origin, value=length))


def _index_twice(draft: Draft) -> Sequence[Ref]:
    """One array stands twice in the key, or in two steps."""
    call = draft.call
    slots = [slot for slot, index in indices(call).items() if not is_mask(index)]
    if len(slots) < 2 or len({call.key[n].shape for n in slots}) > 1:  # type: ignore[union-attr]
        return _called_twice(draft)
    shortest = call.key[min(slots, key=lambda slot: indexed_length(call, slot) or 0)]
    key = tuple(shortest if slot in slots else entry for slot, entry in enumerate(call.key))
    value = call.value
    if isinstance(value, Array) and call.combine == "replace":
        value = replace(value, shape=(), layout="contiguous")
    draft.call = call.changed(key=key, value=value)
    result = draft.main(in_place=True)
    return [draft.after(result, draft.result, draft.traits.after or "scale")]


_TEMPLATES: dict[str, Callable[[Draft], Sequence[Ref]]] = {
    "fused": _fused,
    "view-written": _view_written,
    "base-written": _base_written,
    "kept": _kept,
    "copied-back": _copied_back,
    "own-value": _own_value,
    "shifted": _shifted,
    "rewritten": _rewritten,
    "value-kept": _value_kept,
    "value-written": _value_written,
    "written-result": _written_result,
    "called-twice": _called_twice,
    "computed-index": _computed_index,
    "own-index": _own_index,
    "index-twice": _index_twice,
}
