# A key as Julia's indices. Only the syntax changes: nothing is checked, limited or wrapped.

struct Unsupported <: Exception
    what::String
    clause::String
end
Unsupported(what) = Unsupported(what, "")

"Julia's way to add an axis of length 1."
const NEW_AXIS = [CartesianIndex()]

function operand(@nospecialize(x), entry::Dict{String,Any}, operands::Vector{Any})
    entry["kind"]::String == "operand" && return operands[entry["position"]::Int + 1]
    return view(x, indices(x, entry["key"]::Vector{Any}, operands)...)
end

function indices(@nospecialize(x), key::Vector{Any}, operands::Vector{Any})
    kinds = String[entry["kind"] for entry::Dict{String,Any} in key]
    if count(==("ellipsis"), kinds) > 1
        throw(Unsupported("two ellipses, which Julia cannot write", "ellipsis.single"))
    end
    arrays = Any[
        kind in ("operand", "alias") ? operand(x, entry, operands) : nothing
        for (kind, entry::Dict{String,Any}) in zip(kinds, key)
    ]
    widths = Int[
        array isa AbstractArray{Bool} ? ndims(array) : kind ∉ ("ellipsis", "new-axis")
        for (kind, array) in zip(kinds, arrays)
    ]
    widths[kinds .== "ellipsis"] .= max(0, ndims(x)::Int - sum(widths))

    found, d = Any[], 1
    for (entry::Dict{String,Any}, kind, array, width) in zip(key, kinds, arrays, widths)
        # What `end` is in this place.
        last::Int = widths == [1] ? length(x) : size(x, d)
        if kind == "integer"
            push!(found, position(entry["value"]::Int, last))
        elseif kind == "slice"
            push!(found, range_of(entry, last))
        elseif kind == "ellipsis"
            append!(found, fill(:, width))
        else
            push!(found, kind == "new-axis" ? NEW_AXIS : array)
        end
        d += width
    end
    return found
end

"-1 is `end`, -2 is `end - 1`, and so on."
position(given::Int, last::Int) = given < 0 ? last + given + 1 : given

function range_of(entry::Dict{String,Any}, last::Int)
    start, stop, step = (entry[part]::Union{Int,Nothing} for part in ("start", "stop", "step"))
    start === stop === step === nothing && return (:)
    forward = something(step, 1) > 0
    from = isnothing(start) ? (forward ? 1 : last) : position(start, last)
    to = isnothing(stop) ? (forward ? last : 1) : position(stop, last) - (forward ? 1 : -1)
    return isnothing(step) ? (from:to) : (from:step:to)
end
