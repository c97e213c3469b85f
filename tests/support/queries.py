"""What people search for, and the clause that should come first."""

QUERIES = {
    "negative step": "slice.negative-step",
    "boolean order": "mask.order",
    "fancy indexing": "array.select",
    "Advanced Indexing": "array.select",
    "out of bounds": "bounds.read",
    "out of bounds write": "bounds.write",
    "torch.gather": "along.take",
    "gather gradient": "grad.read",
    "index_select": "take.axis",
    "scatter_add": "write.accumulate",
    "scatter_reduce": "reduce.extreme",
    "ValueError: step must be greater than zero": "slice.negative-step",
    "IndexError: too many indices for tensor of dimension 1": "key.too-many",
    "Dimension out of range (expected to be in range of [-2, 1], but got 3)": "select.axis",
    "x[0, :, [0, 1]]": "mixed.separated",
    "scores[scores > 0]": "mask.select",
    "x[i] += 1": "write.augmented",
    "logits[:, -1]": "int.negative",
}
