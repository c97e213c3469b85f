# Julia's ways to say each operation.

struct Call
    types::Types
    case::Dict{String,Any}
    operands::Vector{Any}
end

source(c::Call) = c.operands[1]
value(c::Call) = operand(source(c), c.case["value"], c.operands)
depth(c::Call) = only(c.case["sizes"])
shifts(c::Call) = ntuple(d -> d == c.case["axis"] ? only(c.case["sizes"]) : 0, ndims(source(c)))

function key(c::Call)
    I = indices(source(c), c.case["key"], c.operands)
    if !isnothing(c.types.gpu) && all(i -> i isa Integer, I)
        throw(Unsupported("one element, since scalar indexing is disallowed", "int.select"))
    end
    return I
end

"A function's index or count."
function index(c::Call)
    entry = only(c.case["key"])
    return entry["kind"] == "integer" ? entry["value"] : operand(source(c), entry, c.operands)
end

"For each position of the index, that position with the index's element on the function's axis."
function lanes(c::Call)
    i, axis = index(c), c.case["axis"]
    return CartesianIndex.((d == axis ? i : getindex.(CartesianIndices(i), d) for d in 1:ndims(i))...)
end

"The key, with its neighbouring integers and index arrays paired into one index."
function paired(c::Call)
    I = key(c)
    places = findall(i -> !(i isa Union{Colon,AbstractRange}) && i !== NEW_AXIS, I)
    from, to = extrema(places)
    return (I[1:(from - 1)]..., CartesianIndex.(I[from:to]...), I[(to + 1):end]...)
end

function set!(c::Call)
    x, I, v = source(c), key(c), value(c)
    # One element takes a number, which is what an array of no axes stands for.
    x[I...] = all(i -> i isa Integer, I) && ndims(v) == 0 ? v[] : v
end

function assign!(c::Call, I)
    x, v = source(c), value(c)
    if c.case["combine"] == "augment"
        x[I...] .+= v
    else
        x[I...] .= v
    end
end

function one_hot(c::Call, labels, depth)
    isnothing(c.types.one_hot) || return c.types.one_hot(labels, depth)
    return (1:depth) .== reshape(labels, 1, size(labels)...)
end

function coordinates(c::Call)
    x = source(c)
    found = Array(eltype(x) === Bool ? findall(x) : findall(!iszero, x))
    # The protocol lists a position's coordinates from the last axis to the first.
    return Int[found[n][d] for d in ndims(x):-1:1, n in eachindex(found)]
end

function repeated(c::Call)
    x, count = source(c), index(c)
    return repeat(x; inner=ntuple(d -> d == c.case["axis"] ? count : 1, ndims(x)))
end

struct Spelling
    call::Function
    op::String
    name::String
end

const SPELLINGS = Spelling[
    (Spelling(c -> source(c)[key(c)...], op, "getindex") for op in ("getitem", "oindex"))...,
    (Spelling(c -> view(source(c), key(c)...), op, "view") for op in ("getitem", "oindex"))...,
    Spelling(c -> source(c)[paired(c)...], "getitem", "CartesianIndex"),
    (Spelling(set!, op, "setindex!") for op in ("setitem", "oindex_set"))...,
    (Spelling(c -> assign!(c, key(c)), op, ".=") for op in ("setitem", "oindex_set"))...,
    Spelling(c -> assign!(c, paired(c)), "setitem", "CartesianIndex"),
    Spelling(c -> source(c)[index(c)], "take", "linear"),
    Spelling(c -> selectdim(source(c), c.case["axis"], index(c)), "take", "selectdim"),
    Spelling(c -> source(c)[index(c)] .= value(c), "put", "linear"),
    Spelling(c -> selectdim(source(c), c.case["axis"], index(c)) .= value(c), "put", "selectdim"),
    Spelling(c -> source(c)[lanes(c)], "take_along_axis", "CartesianIndex"),
    Spelling(c -> source(c)[lanes(c)] .= value(c), "put_along_axis", "CartesianIndex"),
    Spelling(c -> source(c)[index(c)], "masked_select", "logical"),
    Spelling(c -> source(c)[index(c)] .= value(c), "masked_fill", "logical"),
    Spelling(coordinates, "nonzero", "findall"),
    Spelling(c -> repeat(source(c), c.case["sizes"]...), "tile", "repeat"),
    Spelling(repeated, "repeat", "repeat"),
    Spelling(c -> circshift(source(c), shifts(c)), "roll", "circshift"),
    Spelling(c -> one_hot(c, source(c), depth(c)), "one_hot", "onehot"),
    Spelling(c -> map(v -> 2v + 1, one_hot(c, source(c), depth(c))), "one_hot_map", "map"),
    Spelling(c -> (v -> 2v + 1).(one_hot(c, source(c), depth(c))), "one_hot_map", "broadcast"),
]

const MANUAL = "https://docs.julialang.org/en/v1"
const VIEWS = [
    (clause, "view", "$MANUAL/base/arrays/#Base.view: it refers to the parent's memory")
    for clause in ("view.basic", "view.element", "view.copy")
]
# Where a spelling departs from the profile.
const CHOICES = Dict(
    "view" => VIEWS,
    "selectdim" => VIEWS,
    "setindex!" => [(
        "write.broadcast",
        "exact",
        "$MANUAL/manual/arrays/#man-indexed-assignment: the value has the shape of the indices",
    )],
    "CartesianIndex" => [(
        "array.zip",
        "zip",
        "$MANUAL/manual/arrays/#Cartesian-indices: an array of them indexes pointwise",
    )],
)

spelling(op::String, name::String) = only(filter(s -> s.op == op && s.name == name, SPELLINGS))

function offer(s::Spelling)
    choices = [Dict(zip(("clause", "choice", "source"), c)) for c in get(CHOICES, s.name, ())]
    return Dict("op" => s.op, "name" => s.name, "choices" => choices)
end
