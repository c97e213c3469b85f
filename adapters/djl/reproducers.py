"""A case as a Java program that needs DJL alone."""

import base64
import zlib
from textwrap import indent, wrap

import numpy as np

from indexspec.adapters.djl.script import (
    Script,
    data_type,
    float_text,
    literal,
    numbers,
    source,
    statement_source,
)
from indexspec.model.case import Case
from indexspec.model.dtypes import Values, dtype_name, same_bits
from indexspec.model.layout import laid_out

WRITTEN_OUT = 256
# Each dtype's Java element type, and the dtype that DJL makes from an array of those.
_ELEMENTS = {
    "bool": ("boolean", "bool"),
    "int8": ("byte", "int8"),
    "uint8": ("int", "int32"),
    "int32": ("int", "int32"),
    "int64": ("long", "int64"),
    "float16": ("float", "float32"),
    "float32": ("float", "float32"),
    "float64": ("double", "float64"),
}
# Each package, with the names that call for it.
_IMPORTS = {
    "ai.djl.*": ("Device.",),
    "ai.djl.ndarray.*": ("NDManager",),
    "ai.djl.ndarray.index.*": ("NDIndex",),
    "ai.djl.ndarray.types.*": ("Shape", "DataType"),
    "ai.djl.training.*": ("GradientCollector",),
    "java.io.*": ("unpack(",),
    "java.nio.*": ("unpack(",),
    "java.util.*": ("unpack(",),
    "java.util.zip.*": ("unpack(",),
}
_PROGRAM = """\
// With DJL's PyTorch engine on the class path: DJL_OFFLINE=true OPT_OUT_TRACKING=true java FILE
{imports}

class Reproducer {{
  public static void main(String[] args){throws} {{
    NDManager manager = NDManager.newBaseManager({device}, "PyTorch");
{body}
  }}
{methods}}}
"""
_KEPT = ("result.operands", "write.functional", "bounds.refused-write")
_UNPACK = """
  static NDArray unpack(NDManager manager, Shape shape, DataType type, String... parts)
      throws IOException {
    byte[] packed = Base64.getDecoder().decode(String.join("", parts));
    byte[] bytes = new InflaterInputStream(new ByteArrayInputStream(packed)).readAllBytes();
    return manager.create(ByteBuffer.wrap(bytes).order(ByteOrder.nativeOrder()), shape, type);
  }
"""


def program(
    case: Case,
    script: Script,
    expected: Values | None,
    shares: bool | None,
    device: str,
    clause: str,
) -> str:
    """Operands are checked afterwards only if the broken clause is about them."""
    lines, kept = [], []
    for (role, array), binding in zip(case.arrays(), script.operands, strict=True):
        if array.place == "python":
            continue
        lines.append(f"NDArray {binding.buffer} = {_created(laid_out(array).buffer)};")
        if binding.view:
            lines.append(statement_source(binding.view))
        if clause in _KEPT and (role != "x" or not script.in_place or expected is None):
            kept.append(binding.name.name)
    lines += [f"NDArray {name}Before = {name}.duplicate();" for name in kept]
    calls = [statement_source(statement) for statement in script.statements]
    if expected is None:
        lines += _refused(calls, script.result)
    else:
        if case.op in ("one_hot", "one_hot_map"):  # the framework picks the dtype
            expected = expected.astype("float32")
        lines += [*calls, f"NDArray expected = {_created(expected)};"]
        lines.append(_same(script.result, "expected"))
    lines += [_same(name, f"{name}Before") for name in kept]
    if shares is not None and expected is not None:
        lines += _sharing(script.operands[0].buffer, script.result, shares)
    body = indent("\n".join(lines), " " * 4)
    packed = "unpack(" in body
    used = f"Device. NDManager {body}"
    packages = [
        package for package, names in _IMPORTS.items() if any(name in used for name in names)
    ]
    return _PROGRAM.format(
        imports="\n".join(f"import {name};" for name in packages),
        throws=" throws IOException" if packed else "",
        device='Device.of("mps", -1)' if device == "mps" else f"Device.{device}()",
        body=body,
        methods=_UNPACK if packed else "",
    )


def _same(got: str, expected: str) -> str:
    """Java that throws unless two arrays have the same dtype, shape and bits."""
    unlike = f"!java.util.Arrays.equals({got}.encode(), {expected}.encode())"
    return f"if ({unlike})\n  throw new AssertionError({got}.toDebugString(true));"


def _refused(calls: list[str], result: str) -> list[str]:
    return [
        "try {",
        *(f"  {call}" for call in calls),
        f'  throw new AssertionError("not refused: " + {result}.toDebugString(true));',
        "} catch (RuntimeException refusal) { System.out.println(refusal); }",
    ]


def _sharing(buffer: str, result: str, shares: bool) -> list[str]:
    wanted = "a view of x, but is a copy" if shares else "a copy, but is a view of x"
    return [
        f"var earlier = {result}.toByteBuffer();",
        f'{buffer}.set(new NDIndex("..."), {buffer}.eq(0));',
        f"if ({'' if shares else '!'}{result}.toByteBuffer().equals(earlier))",
        f'  throw new AssertionError("the result should be {wanted}");',
    ]


def _created(values: Values) -> str:
    dtype = dtype_name(values.dtype)
    shape, wanted = source(numbers("Shape", values.shape)), source(data_type(dtype))
    if not values.size:
        return f"manager.zeros({shape}, {wanted})"
    element, made = _ELEMENTS.get(dtype, ("", ""))
    if values.size > 6 and element not in ("", "boolean") and values.size <= 2**24:
        with np.errstate(over="ignore"):
            counted = np.arange(values.size).astype(values.dtype).reshape(values.shape)
        if same_bits(values, counted):
            cast = "" if dtype == "int32" else f".toType({wanted}, false)"
            return f"manager.arange({values.size}){cast}.reshape({shape})"
    if element and values.size <= WRITTEN_OUT and _has_plain_nans(values):
        texts = ", ".join(_element(element, value) for value in values.ravel().tolist())
        if len(texts) > 40:
            texts = "".join(f"\n    {row}" for row in wrap(texts, 80, break_on_hyphens=False))
        cast = "" if made == dtype else f".toType({wanted}, false)"
        return f"manager.create(new {element}[] {{{texts}}}, {shape}){cast}"
    packed = base64.b64encode(zlib.compress(values.tobytes())).decode()
    # A Java string constant holds at most 65,535 bytes.
    parts = [f'"{packed[start : start + 60_000]}"' for start in range(0, len(packed), 60_000)]
    return f"unpack(manager, {shape}, {wanted},\n    " + ",\n    ".join(parts) + ")"


def _has_plain_nans(values: Values) -> bool:
    """Whether Java's one NaN literal gives the bits of every NaN here."""
    if values.dtype.kind != "f":
        return True
    nans = values[np.isnan(values)]
    return same_bits(nans, np.full_like(nans, np.nan))


def _element(element: str, value: bool | int | float) -> str:
    if isinstance(value, float):
        return literal(element, float_text(value))
    return literal(element, str(value)) if abs(value) >= 2**31 else str(value).lower()
