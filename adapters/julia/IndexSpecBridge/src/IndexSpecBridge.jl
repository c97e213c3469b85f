"""
indexspec's bridge protocol, spoken for Julia's arrays. Requests arrive column-major and counted
from 1, so what is left to do here is to call Julia's own indexing.
"""
module IndexSpecBridge

using Base64

include("json.jl")
include("arrays.jl")
include("keys.jl")
include("spellings.jl")

# More than a Julia that only interprets gets through in a second.
const OPERAND_BYTES = 2^16

function hello(types::Types, names)
    features = ["views", "reversed-views", "aliases", "scalars", "augment"]
    details = Dict{String,Any}(string(root(T)) => string(pkgversion(root(T))) for T in named(types))
    if !isnothing(types.gpu) || !isnothing(types.counter)
        push!(features, "host-reads")
        details["host_reads"] = isnothing(types.counter) ? "disallowed" : "counted"
    end
    for name in names
        load(name) === types.one_hot && (details["one_hot"] = name)
    end
    return Dict(
        "protocol" => 1,
        "framework" => "julia",
        "version" => string(VERSION),
        "device" => types.array === Array ? "cpu" : string(nameof(types.array)),
        "dtypes" => [name for (name, T) in DTYPES if holds(types, T)],
        "spellings" => map(offer, SPELLINGS),
        "features" => features,
        "details" => details,
        "axis_order" => "column-major",
        "index_base" => 1,
        "operand_bytes" => OPERAND_BYTES,
    )
end

function answer(types::Types, request)
    case = request["case"]::Dict{String,Any}
    given = Dict{String,Any}[operand for operand in case["operands"]::Vector{Any}]
    steps = Vector{Any}[operand["view"] for operand in given]
    buffers, operands, before = Any[], Any[], Any[]
    try
        for (operand, view_steps) in zip(given, steps)
            push!(buffers, upload(types, operand))
            push!(operands, viewed(buffers[end], view_steps))
            push!(before, read_back(types, operands[end], view_steps))
        end
    catch error
        return Dict{String,Any}("status" => "transfer", "message" => describe(error))
    end
    reply = Dict{String,Any}("operands" => before, "status" => "returned")
    x, writes = operands[1], !isnothing(case["value"])
    reads = host_reads(types)
    try
        result = spelling(case["op"], request["spelling"]).call(Call(types, case, operands))
        reply["host_reads"] = host_reads(types) - reads
        if !writes
            reply["result"] = download(types, result)
            reply["shares"] = result isa AbstractArray && Base.mightalias(storage(result), buffers[1])
            reply["misplaced"] = misplaced(types, result)
        end
    catch error
        if error isa Unsupported
            return Dict{String,Any}(
                "status" => "unsupported", "message" => error.what, "clause" => error.clause
            )
        end
        reply["status"], reply["message"] = "raised", describe(error)
    end
    reply["buffers"] = Any[download(types, buffer) for buffer in buffers]
    writes && (reply["result"] = read_back(types, x, steps[1]))
    return reply
end

# Showing these takes longer than all else, since they print the types and values involved.
describe(error::BoundsError) = "BoundsError"
describe(error::InexactError) = "InexactError"
describe(error::MethodError) = "MethodError: no method matching $(error.f)"
function describe(error)
    hasproperty(error, :msg) || return sprint(showerror, error)
    return "$(nameof(typeof(error))): $(first(eachsplit(error.msg, '\n')))"
end

function serve(types::Types, names)
    readline(stdin)
    send(hello(types, names))
    for line in eachline(stdin)
        request = parse_json(line)
        reply = answer(types, request)
        reply["seq"] = request["seq"]
        send(reply)
    end
end

function send(@nospecialize(message))
    line = IOBuffer()
    write_json(line, message)
    write(line, '\n')
    write(stdout, take!(line))
    flush(stdout)
    return nothing
end

"`names` are array types, such as `JLArrays.JLArray`."
main(names) = invokelatest(serve, invokelatest(Types, map(load, names)), names)

# What every request goes through is compiled ahead.
precompile(serve, (Types, Vector{String}))
precompile(answer, (Types, Dict{String,Any}))
precompile(send, (Any,))
precompile(write_json, (IOBuffer, Any))
precompile(tensor, (Array,))
precompile(upload, (Types, Dict{String,Any}))
precompile(viewed, (Any, Vector{Any}))
precompile(read_back, (Types, Any, Vector{Any}))
precompile(download, (Types, Any))
precompile(describe, (BoundsError,))
precompile(storage, (Any,))
precompile(misplaced, (Types, Any))
precompile(operand, (Any, Dict{String,Any}, Vector{Any}))
foreach(f -> precompile(f, (Call,)), (key, value, index, paired, set!))
foreach(s -> precompile(s.call, (Call,)), SPELLINGS)
precompile(spelling, (String, String))
precompile(indices, (Any, Vector{Any}, Vector{Any}))

end
