# The array types under test, and the way of an operand to them and back.

const DTYPES = Pair{String,DataType}[
    "bool" => Bool,
    "int8" => Int8, "int16" => Int16, "int32" => Int32, "int64" => Int64,
    "uint8" => UInt8, "uint16" => UInt16, "uint32" => UInt32, "uint64" => UInt64,
    "float16" => Float16, "float32" => Float32, "float64" => Float64,
    "complex64" => ComplexF32, "complex128" => ComplexF64,
]
const ELTYPES = Dict(DTYPES)
const NAMES = IdDict{Any,String}(T => name for (name, T) in DTYPES)
const GPU_ARRAYS = Base.PkgId(Base.UUID("46192b85-c4d5-4398-a991-12ede77f4527"), "GPUArraysCore")

struct Types
    array::Any  # made as `array(::Array)`
    one_hot::Any  # made as `one_hot(labels, depth)`, or nothing
    gpu::Union{Module,Nothing}  # GPUArraysCore, if `array` is one of its arrays
    counter::Any  # `host_reads` of the module of `array`, or nothing
end

function Types(given::Vector)
    encodings = filter(T -> T <: AbstractArray{Bool}, given)
    array = only([setdiff(given, encodings); Array][1:1])
    gpu = get(Base.loaded_modules, GPU_ARRAYS, nothing)
    isnothing(gpu) || array <: gpu.AbstractGPUArray || (gpu = nothing)
    isnothing(gpu) || gpu.allowscalar(false)
    counter = isdefined(root(array), :host_reads) ? root(array).host_reads : nothing
    return Types(array, get(encodings, 1, nothing), gpu, counter)
end

function load(name::AbstractString)
    package, path... = Symbol.(split(name, '.'))
    found = invokelatest(foldl, getproperty, path; init=Base.require(Main, package))
    found isa Type && found <: AbstractArray || error("$name is not a type of array")
    return found
end

root(T) = Base.moduleroot(parentmodule(T))
named(types::Types) = filter(T -> T ∉ (Array, nothing), Any[types.array, types.one_hot])
host_reads(types::Types)::Int = isnothing(types.counter) ? 0 : types.counter()

function holds(types::Types, T)
    try
        return Array(types.array(ones(T, 2))) == ones(T, 2)
    catch
        return false
    end
end

function upload(types::Types, operand::Dict{String,Any})
    buffer = operand["buffer"]::Dict{String,Any}
    bytes = base64decode(buffer["data"]::String)
    array = Array{ELTYPES[buffer["dtype"]::String]}(undef, Tuple(buffer["shape"]::Vector{Any}))
    GC.@preserve array bytes Libc.memcpy(address(array), pointer(bytes), length(bytes))
    operand["literal"]::Bool && return array[]
    return types.array === Array ? array : types.array(array)
end

address(@nospecialize(array::Array)) = Ptr{UInt8}(pointer(array))::Ptr{UInt8}

function viewed(@nospecialize(array), steps::Vector{Any})
    for step::Dict{String,Any} in steps
        kind = step["kind"]::String
        array = if kind == "index"
            view(array, indices(array, step["key"]::Vector{Any}, Any[])...)
        elseif kind == "permute"
            PermutedDimsArray(array, Tuple(step["axes"]))
        elseif kind == "flip"
            view(array, (d in step["axes"] ? (n:-1:1) : (:) for (d, n) in pairs(size(array)))...)
        else
            view(array, (own == n ? (:) : fill(1, n) for (own, n) in zip(size(array), step["shape"]))...)
        end
    end
    return array
end

function download(types::Types, @nospecialize(array))
    array isa Array && return tensor(array)
    array isa AbstractArray || return tensor(fill(array))
    return tensor(isnothing(types.gpu) ? Array(array) : types.gpu.allowscalar(() -> Array(array)))
end

"""
An operand, read back. A strided view of an `Array` is read by its strides, in compiled code, since
that takes the interpreter longer than the call under test.
"""
function read_back(types::Types, @nospecialize(array), steps::Vector{Any})
    repeats = any(step -> (step::Dict{String,Any})["kind"]::String == "broadcast", steps)
    (isempty(steps) || repeats || types.array !== Array) && return download(types, array)
    dense = Array{eltype(array)}(undef, size(array))
    lengths, steps = Int[size(array)...], Int[strides(array)...]
    width = sizeof(eltype(array))::Int
    GC.@preserve array dense begin
        from, to = Ptr{UInt8}(pointer(array))::Ptr{UInt8}, address(dense)
        for n in 0:(prod(lengths) - 1)
            rest, offset = n, 0
            for d in eachindex(lengths)
                rest, at = divrem(rest, lengths[d])
                offset += at * steps[d]
            end
            Libc.memcpy(to + n * width, from + offset * width, width)
        end
    end
    return tensor(dense)
end

function tensor(@nospecialize(array::Array))
    bytes = Vector{UInt8}(undef, sizeof(array)::Int)
    GC.@preserve array bytes Libc.memcpy(pointer(bytes), address(array), length(bytes))
    return Dict{String,Any}(
        "dtype" => NAMES[eltype(array)], "shape" => Any[size(array)...], "data" => base64encode(bytes)
    )
end

storage(@nospecialize(array)) = parent(array) === array ? array : storage(parent(array))

"The type that holds a result's elements, if it is not the one under test."
function misplaced(types::Types, @nospecialize(result))
    (types.array === Array || !(result isa AbstractArray)) && return ""
    held = storage(result)
    return any(T -> held isa T, named(types)) ? "" : string(nameof(typeof(held)))
end
