"""A pytest plugin that cuts the corpus to its examples, so that a whole tier takes a second."""

from indexspec import corpus

FAMILIES = [
    family
    for family in corpus.all_families()
    if family.name in ("common", "examples.basic", "examples.arrays", "examples.masks")
]
corpus.all_families = lambda: FAMILIES
