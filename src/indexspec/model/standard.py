"""The sections of the Python Array API standard that clauses point at."""

from indexspec.model.operations import OPS

_ROOT = "https://data-apis.org/array-api/2025.12"
_INDEXING = f"{_ROOT}/API_specification/indexing.html"
_FUNCTION = f"{_ROOT}/API_specification/generated/array_api"

# Each by its heading in the standard.
SECTIONS: dict[str, str] = {
    "Single-axis Indexing": f"{_INDEXING}#single-axis-indexing",
    "Slice Syntax": f"{_INDEXING}#slice-syntax",
    "Multi-axis Indexing": f"{_INDEXING}#multi-axis-indexing",
    "Integer Array Indexing": f"{_INDEXING}#integer-array-indexing",
    "Boolean Array Indexing": f"{_INDEXING}#boolean-array-indexing",
    "Return Values": f"{_INDEXING}#return-values",
    "Data Types": f"{_ROOT}/API_specification/data_types.html",
    "In-place Operators": f"{_ROOT}/API_specification/array_object.html#in-place-operators",
    "In-place Semantics": f"{_ROOT}/API_specification/broadcasting.html#in-place-semantics",
    "Mixing arrays with Python scalars": (
        f"{_ROOT}/API_specification/type_promotion.html#mixing-arrays-with-python-scalars"
    ),
    "Copy-view behavior and mutability": f"{_ROOT}/design_topics/copies_views_and_mutation.html",
    "Device support": f"{_ROOT}/design_topics/device_support.html#semantics",
    "__setitem__": f"{_FUNCTION}.array.__setitem__.html",
    "to_device": f"{_FUNCTION}.array.to_device.html",
    # An operation that the standard has goes by the same name there.
    **{name: f"{_FUNCTION}.{name}.html" for name in (*OPS, "concat", "permute_dims", "unstack")},
}

# These depart from the standard on some operations only, and ordinary ones apply them too.
PARTLY_SHARED = frozenset(
    {
        "key.empty",
        "coerce.zero-d",
        "write.untouched",
        "write.scalar",
        "result.bits",
        "result.zero-d",
        "select.axis",
        "nonzero.order",
        "tile.rank",
        "layout.independent",
    }
)
