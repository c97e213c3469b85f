"""
The fault of Flux.jl#958, with no GPU: an array that counts the elements read from it one at a time,
and a one-hot array over it, with and without the method that mended Flux's.
"""
module Flux958

const READS = Ref(0)

"indexspec calls this before and after an operation."
host_reads() = READS[]

struct DeviceArray{T,N} <: AbstractArray{T,N}
    data::Array{T,N}
end
Base.size(x::DeviceArray) = size(x.data)
Base.Array(x::DeviceArray) = copy(x.data)
Base.dataids(x::DeviceArray) = Base.dataids(x.data)
Base.similar(x::DeviceArray, ::Type{T}, dims::Dims) where {T} = DeviceArray(similar(x.data, T, dims))
Base.setindex!(x::DeviceArray{T,N}, v, I::Vararg{Int,N}) where {T,N} = (x.data[I...] = v)
function Base.getindex(x::DeviceArray{T,N}, I::Vararg{Int,N}) where {T,N}
    READS[] += 1
    return x.data[I...]
end

"A kernel reads what it likes, and the host sees none of it."
function kernel(f)
    before = READS[]
    result = f()
    READS[] = before
    return result
end

struct OneHot{Mended,N,L} <: AbstractArray{Bool,N}
    labels::L
    depth::Int
end
OneHot{Mended}(labels, depth) where {Mended} = OneHot{Mended,ndims(labels) + 1,typeof(labels)}(labels, depth)
const FaultyOneHot = OneHot{false}
const MendedOneHot = OneHot{true}

Base.size(x::OneHot) = (x.depth, size(x.labels)...)
Base.getindex(x::OneHot{M,N}, I::Vararg{Int,N}) where {M,N} = x.labels[Base.tail(I)...] == first(I)
Base.similar(x::OneHot, ::Type{T}, dims::Dims) where {T} = DeviceArray(Array{T}(undef, dims))

# Broadcasting runs on the device. Without the last line, `map` falls back to Base's loop.
Base.Broadcast.broadcasted(f, x::OneHot) = kernel(() -> DeviceArray(map(f, Array(x))))
Base.map(f, x::MendedOneHot) = f.(x)

end
