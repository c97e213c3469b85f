"""Finding clauses by what people call things.

`index()` is all that a search knows. The site gets it as data, and `docs/_static/find.js` ranks by
it as `find` does; a test holds the two together. So each pattern is one that JavaScript reads too.
"""

import re
from functools import cache
from typing import Any

from indexspec.model.clauses import Clause, clauses

QUERY_LENGTH = 500
_CUE = 40  # for the first clause of a cue, and less for each later one
_FILLERS = "a an and by for in is of on or the to with how do does why what i my when it x"
# What people say, and the specification's word for it.
_SYNONYMS = {"boolean": "mask", "assign": "write"}
_ARRAY = r"(?:\[[^\[\]]*\]|\b(?:i|j|idx|index|indices|ids|rows|cols)\b)"

# A name, a framework's message or a part of an expression, and the clauses that it points to.
_CUES = {
    # Names for things
    r"(fancy|advanced|vectori[sz]ed|integer.array)[ -]index": "array.select array.zip "
    "array.broadcast mixed.separated mixed.adjacent view.copy",
    r"basic index": "int.select slice.select view.basic",
    r"(outer|orthogonal) index|\bix_|oindex": "array.broadcast array.zip",
    r"(boolean|bool|logical) (index|array)|masking": "mask.select mask.order mask.shape",
    r"(?<!dimension )out.of.(bounds?|range)|\boob\b|device.side assert": "bounds.read "
    "bounds.integer bounds.write bounds.take bounds.mode",
    r"(duplicate|repeated) ind|non.?determinis|\brace\b": "write.duplicates write.accumulate "
    "write.augmented result.repeatable",
    r"non.?contig|\bstride[sd]?\b|channels.last": "layout.independent",
    r"view (or|vs\.?|versus) copy|copy (or|vs\.?|versus) view|alias": "view.basic view.copy "
    "view.element write.overlap",
    r"\btransposed? (result|axes)|axis order|axes (order|swapped)": "mixed.separated mixed.integer",
    r"negative ind": "int.negative array.negative select.negative",
    r"\bunsqueeze|expand_dims": "newaxis.insert",
    r"\bin.?place\b|__setitem__|item assignment": "write.select write.functional",
    r"torch\.compile|\bjit\b|\beager\b": "mode.agreement program.order",
    r"\bgradients?\b|\bbackward\b|autograd": "grad.read grad.repeated grad.target grad.value",
    # The frameworks' functions
    r"\bgather\b|take_along_(axis|dim)": "along.take along.rank along.broadcast",
    r"index_select|\bembedding|\btake\b": "take.axis take.shape take.flat bounds.take",
    r"scatter_add|index_add|add\.at|\]\.add\b|segment_sum|accumulate": "write.accumulate "
    "along.put put.axis",
    r"scatter_reduce|index_reduce|(max|min)imum\.at|\]\.(max|min)\b": "reduce.extreme "
    "reduce.multiply reduce.mean reduce.without-self",
    r"\bscatter_?\b|put_along_axis": "along.put write.duplicates",
    r"index_put": "write.array-index write.accumulate write.duplicates",
    r"index_(copy|fill)|\bput_?\b": "put.axis put.flat",
    r"gather_?nd": "coords.gather",
    r"scatter_?nd": "coords.scatter",
    r"masked_fill|putmask": "masked.fill masked.broadcast",
    r"masked_select|\bextract\b|\bcompress\b": "masked.select",
    r"masked_scatter": "masked.scatter masked.too-few",
    r"argwhere|\bwhere\(": "nonzero.order",
    r"repeat_interleave": "repeat.each repeat.counts",
    r"one.?hot": "one-hot.encode one-hot.range",
    r"\bnarrow\b|dynamic_slice": "slice.select",
    r"include_self": "reduce.without-self",
    r"\bjvp\b": "grad.forward",
    # Their messages
    r"too many indices": "key.too-many",
    r"step must be greater than zero|negative step": "slice.negative-step",
    r"step cannot be zero": "slice.zero-step",
    r"single ellipsis": "ellipsis.single",
    r"indexing (arrays|tensors) could not be broadcast|incompatible shapes for broad": (
        "array.mismatch array.broadcast"
    ),
    r"boolean index did not match|shape of the mask": "mask.shape",
    r"could not broadcast input|value (array|tensor) of shape|expanded size of the": (
        "write.mismatch write.broadcast"
    ),
    r"boolean array indexing assignment": "write.mask-value write.mismatch",
    r"used as indices must be|indexer must have integer": "coerce.float coerce.int-dtype",
    r"only integers, slices|are valid indices": "coerce.python-float coerce.other",
    r"slice indices must be": "coerce.slice-bound",
    r"non-tuple sequence": "coerce.list",
    r"dtype torch\.uint8": "coerce.uint8",
    r"boolean indices must be concrete|nonconcreteboolean": "mask.select",
    r"single memory location|unsupported operation: some": "write.overlap write.index-overlap",
    r"dtypes match|expected self\.dtype to be": "write.cast",
    r"are immutable": "write.functional",
    r"array element with a sequence": "write.element",
    r"same number of dimensions": "along.rank",
    r"expected dtype int(32|64)": "coerce.int32 coerce.int-dtype",
    r"class values must be": "one-hot.range",
    r"dimension out of range|axis -?\d+ is out of bounds": "select.axis",
    r"without overflow|python integer -?\d+ out of": "write.scalar-range",
    r"indices should be either on cpu|on the same device": "device.host-index device.host-value",
    r"fall.?back": "device.fallback",
    # Expressions
    rf"\w\[(?:[^\[\]]*,)? *(?:{_ARRAY}|-?\d+) *,[^\[\]]*(?::|\.\.\.|none)[^\[\]]*, *{_ARRAY}"
    rf"|\w\[(?:[^\[\]]*,)? *{_ARRAY} *,[^\[\]]*(?::|\.\.\.|none)[^\[\]]*, *-?\d+ *[,\]]": (
        "mixed.separated mixed.integer"
    ),
    rf"\w\[(?:[^\[\]]*,)? *{_ARRAY} *, *{_ARRAY}": "array.zip array.broadcast",
    r"\w\[(?:[^\]]*(?:[<>~]|[=!]=|mask|true|false)|m\])": "mask.select mask.order mask.shape",
    r"\w\[[^\]]*:[^\],]*: *-": "slice.negative-step",
    r"\] *\+=": "write.augmented",
    r"\] *=[^=]|\]\.set\(": "write.select write.broadcast",
    r"\w\[[^\]]*\]\[": "program.order view.copy",
    rf"\w\[(?:[^\[\]]*,)? *{_ARRAY}": "array.select array.shape",
    r"\w\[[^\]]*(?:none|newaxis)": "newaxis.insert",
    r"\w\[[^\]]*\.\.\.": "ellipsis.expand",
    r"\w\[(?:[^\]]*,)? *-\d+ *[,\]]": "int.negative",
    r"\w\[[^\]]*(?:\d *:|: *-?\w)": "slice.select slice.clamp",
    r"\w\[(?:[^\]]*,)? *\d+ *[,\]]": "int.select",
}


@cache
def index() -> dict[str, Any]:
    return {
        "length": QUERY_LENGTH,
        "fillers": _FILLERS.split(),
        "synonyms": _SYNONYMS,
        # An earlier cue is the more particular, and wins a tie.
        "cues": [
            (pattern, {id: _CUE - 2 * at - number / 100 for at, id in enumerate(ids.split())})
            for number, (pattern, ids) in enumerate(_CUES.items())
        ],
        "clauses": [
            {
                "id": clause.id,
                "chapter": clause.chapter,
                "title": clause.title.replace("`", ""),
                "places": [
                    (" ".join(text.replace("{clause}", "").lower().split()), weight)
                    for text, weight in (
                        (clause.id, 4),
                        (clause.title, 4),
                        (clause.text, 2),
                        (clause.reason, 1),
                    )
                ],
            }
            for clause in clauses().values()
        ],
    }


def find(given: str) -> list[Clause]:
    """The best first. What a cue points to comes before what has most of the words."""
    known = index()
    query = given[:QUERY_LENGTH].strip().lower()
    if query in clauses():
        return [clauses()[query]]
    scores: dict[str, float] = {}
    for pattern, weights in known["cues"]:
        for id, weight in weights.items() if re.search(pattern, query, re.ASCII) else ():
            scores[id] = max(scores.get(id, 0), weight)
    words = [word for word in re.findall(r"[a-z0-9+=]+", query) if word not in known["fillers"]]
    patterns = [re.compile(_pattern(word)) for word in words]
    found = {
        clause["id"]: [sum(w for text, w in clause["places"] if p.search(text)) for p in patterns]
        for clause in known["clauses"]
    }
    # The words of a phrase tell clauses apart. Those of a message or a line would mislead.
    is_phrase = len(words) <= 5 and "[" not in query
    most = max(sum(map(bool, weights)) for weights in found.values())
    by_words = most and (not scores or (is_phrase and most == len(words)))
    for id, weights in found.items():
        if id in scores:
            scores[id] += _titled(weights) if is_phrase else 0
        elif by_words and sum(map(bool, weights)) == most:
            scores[id] = sum(weights)
    matching = (clause for clause in clauses().values() if clause.id in scores)
    return sorted(matching, key=lambda clause: -scores[clause.id])


def _titled(scores: list[int]) -> int:
    return 5 * sum(score >= 8 for score in scores)


def _pattern(word: str) -> str:
    stem = re.sub(r"(?<=\w{4})(ing|ed|es|s|e)$", "", word).replace("+", r"\+")
    stems = [stem, *(meant for said, meant in _SYNONYMS.items() if word.startswith(said))]
    return f"(?<![a-z])(?:{'|'.join(stems)})"
