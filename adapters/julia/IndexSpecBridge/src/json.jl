# As much of JSON as the gate's requests use: no fractions, and no escapes in strings.

mutable struct Reader
    const text::String
    at::Int
end

parse_json(text::String) = read_json(Reader(text, 1))

next(reader::Reader) = Char(codeunit(reader.text, reader.at))
advance!(reader::Reader, count=1) = (reader.at += count; reader)

function read_json(reader::Reader)
    opening = next(reader)
    if opening == '{' || opening == '['
        items = Any[]
        advance!(reader)
        while next(reader) ∉ ('}', ']')
            push!(items, read_json(reader))
            next(reader) ∈ (',', ':') && advance!(reader)
        end
        advance!(reader)
        opening == '[' && return items
        return Dict{String,Any}(items[n]::String => items[n + 1] for n in 1:2:length(items))
    end
    start = reader.at
    if opening == '"'
        reader.at = findnext('"', reader.text, start + 1)::Int + 1
        return reader.text[(start + 1):(reader.at - 2)]
    end
    reader.at = findnext(in(",]}"), reader.text, start)::Int
    word = reader.text[start:(reader.at - 1)]
    return word == "null" ? nothing : opening ∈ ('t', 'f') ? word == "true" : parse(Int, word)
end

function write_json(io::IOBuffer, @nospecialize(value))
    if value isa String
        write(io, '"')
        for char in value
            if char < ' ' || char == '"' || char == '\\' || !isvalid(char)
                write(io, "\\u", string(isvalid(char) ? UInt32(char) : 0xfffd; base=16, pad=4))
            else
                write(io, char)
            end
        end
        write(io, '"')
    elseif value isa Dict
        write(io, '{')
        for (n, (key, item)) in enumerate(convert(Dict{String,Any}, value)::Dict{String,Any})
            n > 1 && write(io, ',')
            write_json(io, key)
            write(io, ':')
            write_json(io, item)
        end
        write(io, '}')
    elseif value isa Vector
        write(io, '[')
        for (n, item) in enumerate(convert(Vector{Any}, value)::Vector{Any})
            n > 1 && write(io, ',')
            write_json(io, item)
        end
        write(io, ']')
    elseif value isa Bool
        write(io, value ? "true" : "false")
    else
        write(io, string(value::Int))
    end
    return nothing
end
