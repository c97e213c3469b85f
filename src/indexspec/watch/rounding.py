"""What real data permits beyond the reference's bits.

The corpus adds only exactly summable values and picks its NaNs with care. A program does neither,
so a failure is judged once more, against an answer that allows for that.
"""

from dataclasses import replace as replace_field

import ml_dtypes
import numpy as np
from msgspec.structs import replace

from indexspec.judging.trial import Trial
from indexspec.model.case import Array, Case
from indexspec.model.contents import contents, held
from indexspec.model.dtypes import Values, kind
from indexspec.reference.cases import permitted
from indexspec.session.session import Session


def reconsider(session: Session, trial: Trial) -> Trial:
    answer, blob = trial.answer, trial.observed.result
    if blob is None or not answer.results:
        return trial
    got, expected = blob.values(), answer.results[0]
    if (got.shape, got.dtype) != (expected.shape, expected.dtype) or kind(got.dtype) not in "fc":
        return trial
    fine = np.isnan(got) & np.isnan(expected)
    if trial.case.combine == "accumulate":
        fine = fine | _within_rounding(session, trial.case, got, expected)
    if trial.case.writes:
        fine = fine | _as_written(trial, got, expected)
    widened = replace_field(answer, results=(np.where(fine, got, expected), *answer.results))
    again = session.judged(trial.case, widened, [trial.observed])
    return trial if again.failed else again


def _wide(values: Values) -> Values:
    return values.astype("complex128" if values.dtype.kind == "c" else "float64")


def _within_rounding(session: Session, case: Case, got: Values, expected: Values) -> Values:
    """Two orders of adding n terms differ by at most about n * eps * the sum of their sizes."""
    x = contents(case.x)
    value = contents(case.value) if isinstance(case.value, Array) else None
    if value is None:
        return np.ones(got.shape, bool)  # the terms are a view of the target, read at any time

    def total(start: Values, terms: Values) -> Values:
        summed = replace(case, x=held(np.asarray(start)), value=held(np.asarray(terms)))
        return permitted(summed, session.profile.choices).results[0]

    counts = total(np.zeros(x.shape), np.ones(value.shape))
    sizes = total(abs(_wide(x)), abs(_wide(value)))
    limits = ml_dtypes.finfo(got.real.dtype if got.dtype.kind == "c" else got.dtype)
    bound = 2 * (counts + 1) * (float(limits.eps) * sizes + float(limits.tiny))
    may_overflow = ~(sizes + bound < float(limits.max))
    return np.asarray((counts > 0) & (may_overflow | (abs(_wide(got) - _wide(expected)) <= bound)))


def _as_written(trial: Trial, got: Values, expected: Values) -> Values:
    """A NaN among the values sent to one position, or a 16-bit float rounded by way of 32 bits."""
    fine = np.zeros(got.size, bool)
    flat, value = got.reshape(-1), trial.case.value
    if trial.answer.candidates is not None:
        positions, sent = trial.answer.candidates
        fine[positions[np.isnan(sent) & np.isnan(flat[positions])]] = True
    if got.itemsize == 2 and isinstance(value, Array) and contents(value).itemsize > 2:
        single = contents(value).real.astype("float32")
        twice = permitted(replace(trial.case, value=held(single))).results
        if twice and twice[0].shape == expected.shape:
            fine |= flat == twice[0].reshape(-1)
    return fine.reshape(got.shape)
