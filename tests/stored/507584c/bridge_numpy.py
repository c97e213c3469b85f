"""A whole bridge, with NumPy as its framework. It uses nothing of indexspec.

pytest --backend="bridge:python examples/bridge_numpy.py"
"""

import base64
import json
import sys

import numpy as np

OPERATIONS = {
    "getitem": lambda x, key, value, case: x[key],
    "setitem": lambda x, key, value, case: x.__setitem__(key, value),
    "take_along_axis": lambda x, key, value, case: np.take_along_axis(x, key[0], case["axis"]),
    "tile": lambda x, key, value, case: np.tile(x, case["sizes"]),
}
HELLO = {
    "protocol": 1,
    "framework": "numpy",
    "version": np.__version__,
    "device": "cpu",
    "dtypes": ["bool", "uint8", "int32", "int64", "float32", "float64"],
    "spellings": [{"op": op, "name": op} for op in OPERATIONS],
    "features": ["views", "reversed-views"],
}


def decode(tensor):
    data = bytearray(base64.b64decode(tensor["data"]))
    return np.frombuffer(data, tensor["dtype"]).reshape(tensor["shape"])


def encode(array):
    data = base64.b64encode(array.tobytes()).decode()
    return {"dtype": array.dtype.name, "shape": array.shape, "data": data}


def entry(given, operands=()):
    match given["kind"]:
        case "integer":
            return given["value"]
        case "slice":
            return slice(given["start"], given["stop"], given["step"])
        case "ellipsis":
            return ...
        case "new-axis":
            return None
        case "operand":
            return operands[given["position"]]


def view(array, steps):
    for step in steps:
        match step["kind"]:
            case "index":
                array = array[tuple(map(entry, step["key"]))]
            case "permute":
                array = array.transpose(step["axes"])
            case "flip":
                array = np.flip(array, step["axes"])
            case "broadcast":
                array = np.broadcast_to(array, step["shape"])
    return array


def run(case, line_bytes):
    buffers = [decode(operand["buffer"]) for operand in case["operands"]]
    operands = [view(b, o["view"]) for b, o in zip(buffers, case["operands"], strict=True)]
    reply = {"operands": [encode(operand) for operand in operands]}
    x = operands[0]
    key = tuple(entry(given, operands) for given in case["key"])
    value = case["value"] and entry(case["value"], operands)
    try:
        result = OPERATIONS[case["op"]](x, key, value, case)
    except Exception as error:
        reply |= {"status": "raised", "message": f"{type(error).__name__}: {error}"}
    else:
        reply["status"] = "returned"
        if result is not None:
            if result.nbytes > line_bytes // 4:
                return {"status": "unsupported", "message": "a result past the line limit"}
            reply["result"] = encode(result)
    if case["op"] == "setitem":
        reply["result"] = encode(x)
    return reply | {"buffers": [encode(buffer) for buffer in buffers]}


def main():
    greeting = json.loads(sys.stdin.readline())
    print(json.dumps(HELLO), flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        reply = run(request["case"], greeting["line_bytes"])
        print(json.dumps({"seq": request["seq"], **reply}), flush=True)


if __name__ == "__main__":
    main()
