"""Which clauses a case applies. Attribution, coverage and the Array API's scope all rest on it."""

import pytest

from indexspec.reading.notation import parse, parse_array
from indexspec.reference.cases import permitted

OPERANDS = {
    "x": parse_array("count((2, 3))"),
    "t": parse_array("count((2, 3, 4))"),
    "v": parse_array("count(3)"),
    "f": parse_array('count(3, "float32")'),
    "c": parse_array('count(3, "complex64")'),
    "b": parse_array('zeros(3, "bool")'),
    "u": parse_array('count(3, "uint8")'),
    "z": parse_array("array(7)"),
    "m": parse_array("[True, False, True]"),
}
ROUTINE = {"result.dtype", "result.bits", "write.select", "write.untouched", "key.axes"}
WHOLE = "slice.select slice.defaults"

# Each line is a case and every clause that it applies, but for the routine ones.
TABLE = f"""
v[0]                    | int.select result.zero-d
v[-1]                   | int.select int.negative result.zero-d
v[0,]                   | int.select key.tuple result.zero-d
x[0]                    | int.select key.trailing
x[0, ...]               | int.select ellipsis.expand
z[()]                   | key.empty result.zero-d
z[None]                 | newaxis.insert
v[0:3:1]                | slice.select
v[:]                    | {WHOLE}
v[0:3:2]                | slice.select slice.step
v[-3:-3]                | slice.select slice.negative-bound slice.empty
v[3:2:-1]               | slice.select slice.negative-step slice.empty
v[2:-4:-1]              | slice.select slice.negative-step slice.negative-bound
v[2:-5:-1]              | slice.select slice.negative-step slice.negative-bound slice.clamp
v[2:3:-1]               | slice.select slice.negative-step slice.empty slice.clamp
v[0:4]                  | slice.select slice.clamp
v[0:-4]                 | slice.select slice.negative-bound slice.empty slice.clamp
v[-4:3]                 | slice.select slice.negative-bound slice.clamp
zeros(0)[0:0:-1]        | slice.select slice.negative-step slice.empty
zeros(0)[0:1:-1]        | slice.select slice.negative-step slice.empty slice.clamp
v[[0, 1]]               | array.select
v[[1, 1]]               | array.select array.repeat
v[zeros(64, "int64")]   | array.select array.repeat
v[zeros(65, "int64")]   | array.select
v.at[2**70].get(mode="clamp") | bounds.integer bounds.mode result.zero-d
v[[[-3]]]               | array.select array.shape array.negative
x[[0], [1]]             | array.select array.zip
x[[0], [1, 2]]          | array.select array.zip array.broadcast
x[0, [1]]               | array.select int.select
v[m]                    | mask.select
v[b]                    | mask.select mask.none
v[zeros(0, "bool")]     | mask.select mask.none mask.empty-axis
x[[True, False]]        | mask.select mask.partial
x[ones((2, 3), "bool")] | mask.select mask.order
x[0, m]                 | mask.select mask.partial mixed.mask int.select
x[m, :]                 | mask.shape
x[:, [0]]               | array.select mixed.adjacent {WHOLE}
t[0, :, [0]]            | array.select int.select mixed.integer mixed.separated {WHOLE}
t[[0], :, [0]]          | array.select array.zip mixed.separated {WHOLE}
t[[0], ..., [0]]        | array.select array.zip mixed.separated ellipsis.expand
x[[0], ..., [0]]        | array.select array.zip mixed.separated ellipsis.expand \
                          mixed.empty-ellipsis
x[[0], None, [0]]       | array.select array.zip mixed.separated newaxis.insert mixed.newaxis
x[[0], None, ..., [0]]  | array.select array.zip mixed.separated newaxis.insert ellipsis.expand
v[True]                 | coerce.bool
v[array(True), ...]     | coerce.zero-d-bool mixed.mask mixed.adjacent ellipsis.expand
x[array(0), ...]        | coerce.zero-d int.select ellipsis.expand view.zero-d
x[array(0), [0], ...]   | coerce.zero-d int.select array.select mixed.integer mixed.adjacent \
                          ellipsis.expand
v[array([0], "int32")]  | array.select coerce.int32
v[array([0], "int16")]  | array.select coerce.int-dtype
v[array([0], "uint32")] | array.select coerce.int-dtype
v[array([0], "uint8")]  | array.select coerce.int-dtype coerce.uint8
v[array([0], "int8")]   | array.select coerce.int-dtype
v[list([0])]            | array.select coerce.list
v[list([])]             | array.select coerce.list coerce.empty-list
v[1.0]                  | coerce.python-float
v[array(0, place="numpy")] | coerce.index-protocol int.select result.zero-d view.zero-d \
                          device.host-index
v[array([0], place="numpy")] | array.select device.host-index
v[array([0], layout="offset")] | array.select layout.independent
v[array([2**63], "uint64")] | array.select coerce.int-dtype bounds.unsigned bounds.read
v[array([2**63 - 1], "uint64")] | array.select coerce.int-dtype bounds.read
v.at[[3]].get(mode="clamp") | array.select bounds.mode
v.at[[2]].get(mode="clamp") | array.select
x[[-3], []]             | array.select array.zip array.broadcast bounds.unused
x[[2], []]              | array.select array.zip array.broadcast bounds.unused
x[[[-2], [1]], []]      | array.select array.shape array.zip array.broadcast
x[[[0], [2]], []]       | array.select array.shape array.zip array.broadcast bounds.unused
x[[[0], [-3]], []]      | array.select array.shape array.zip array.broadcast bounds.unused
host_reads(v[m])        | mask.select device.bulk
runs = 2; v[m]          | mask.select result.repeatable
v[m] = 1                | mask.select write.scalar
v[b] = 1                | mask.select mask.none write.scalar write.empty
x[[True, False]] = 1    | mask.select mask.partial write.scalar
v[[0, 1]] = array(1)    | array.select write.array-index
v[[0, -3]] = [1, 2]     | array.select array.negative write.array-index write.duplicates
v[[3]] = array(1)       | array.select write.array-index bounds.write bounds.refused-write
v[m] = [1]              | mask.select write.broadcast
v[...] = [[1, 2, 3]]    | ellipsis.expand write.leading-ones
v[m] = list([1, 2])     | mask.select write.list
v[m] = [0.5, 1.0]       | mask.select write.cast
v[m] = array(1, place="host") | mask.select device.host-value
v[m] = True             | mask.select write.scalar write.scalar-cast
v[m] = 1.0              | mask.select write.scalar write.scalar-cast
u[m] = 1                | mask.select write.scalar
b[m] = True             | mask.select write.scalar
b[m] = 1                | mask.select write.scalar write.scalar-cast
f[m] = 1                | mask.select write.scalar
f[m] = 1.5              | mask.select write.scalar
f[m] = inf              | mask.select write.scalar
f[m] = 1e-40            | mask.select write.scalar result.subnormal
f[m] = 1.1754943508222875e-38 | mask.select write.scalar
c[m] = 1                | mask.select write.scalar
c[m] = 1j               | mask.select write.scalar
v[m] += 1               | mask.select write.scalar write.augmented
v.at[[0, 0]].add(1)     | array.select array.repeat write.array-index write.scalar write.accumulate
x = v; x[...] = x       | ellipsis.expand key.empty key.trailing write.overlap
x = b; x[x] = True      | mask.select mask.none key.empty key.trailing write.index-overlap \
                          write.scalar write.empty
x = b; x[x]             | mask.select mask.none key.empty key.trailing
take(v, [0])            | take.axis
take(x, [-1])           | take.flat select.negative
take(x, 0, 0)           | take.axis take.shape
take(x, [0], -1)        | take.axis select.axis
take(v, [3], mode="wrap") | take.axis take.wrap
take(v, [-1], mode="clip") | take.axis take.clip
take(v, [0], mode="clip") | take.axis
put(x, [0], array(1))   | put.flat
put(x, [0], array(1), 0) | put.axis
take_along_axis(x, [[0], [1]], 1) | along.take
take_along_axis(x, [[0]], 1) | along.take along.broadcast
take_along_axis(x, [0]) | along.take along.flat
put_along_axis(v, [0], [1], 0) | along.put
gather_nd(x, [[0], [-1]]) | coords.gather select.negative
gather_nd(x, [[0], [3]]) | coords.gather bounds.read
scatter_nd(x, [[0], [0]], [1]) | coords.scatter
nonzero(m)              | nonzero.order
nonzero(v)              | nonzero.order nonzero.truth
masked_select(v, m)     | masked.select
masked_select(x, m)     | masked.select masked.broadcast
masked_fill(v, m, array(1)) | masked.fill
masked_scatter(v, m, [1, 2]) | masked.scatter
tile(v, 2)              | tile.whole
tile(x, 0)              | tile.whole tile.rank tile.count
repeat(v, 2)            | repeat.each repeat.flat
repeat(v, [2], 0)       | repeat.each repeat.counts
roll(v, 1, 0)           | roll.shift
roll(v, 0)              | roll.shift roll.far roll.flat
one_hot(v, 3)           | one-hot.encode
one_hot_map(v, 3)       | one-hot.encode one-hot.map
one_hot_select(v, [0])  | one-hot.encode one-hot.select
grad(f[m], f)           | mask.select grad.read
grad(f[[0, -3]], f)     | array.select array.negative grad.read grad.repeated
grad(f.at[m].set(1), f) | mask.select write.scalar grad.target
grad(f.at[m].add(1), f) | mask.select write.scalar write.accumulate grad.accumulate
w = ones(3, float32); grad(f.at[...].set(w), w) | ellipsis.expand grad.value
"""


@pytest.mark.parametrize("row", TABLE.strip().splitlines(), ids=lambda row: row[:32].strip())
def test_the_clauses_of_a_case(row):
    case, expected = row.split("|")
    assert set(permitted(parse(case, OPERANDS)).clauses) - ROUTINE == set(expected.split())


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("v[m]", "mask.select result.dtype result.bits"),
        ("x[1, 1:2]", "key.axes int.select slice.select result.dtype result.bits"),
        ("v[m] = [1, 2]", "mask.select write.select write.untouched"),
        # The clause that refuses comes last, even if it was applied before.
        ("v[[3]] = 1", "array.select bounds.refused-write write.select write.array-index "
                       "write.scalar bounds.write"),
    ],
)  # fmt: skip
def test_the_order_of_the_clauses(case, expected):
    assert permitted(parse(case, OPERANDS)).clauses == tuple(expected.split())
