"""What real data permits beyond the reference's bits.

The corpus picks its NaNs and the values that it converts with care. A program does not, so a
failure is judged once more, against an answer that allows for that.
"""

from dataclasses import replace as replace_field

import numpy as np

from indexspec.judging.trial import Trial
from indexspec.model.case import Array
from indexspec.model.contents import contents, held
from indexspec.model.dtypes import Values, kind
from indexspec.reference import sums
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
    if answer.first.summed:  # a framework may add in a wider dtype than the target's
        fine = fine | sums.within(answer.first, got, any_precision=True).reshape(got.shape)
    if trial.case.writes and not trial.case.transforms:
        fine = fine | _as_written(trial, got, expected)
    output = replace_field(answer.first, results=(np.where(fine, got, expected), *answer.results))
    widened = replace_field(answer, outputs=(output, *answer.outputs[1:]))
    again = session.judged(trial.case, widened, [trial.observed])
    return trial if again.failed else again


def _as_written(trial: Trial, got: Values, expected: Values) -> Values:
    """Where `got` is a NaN that was sent there, or a 16-bit float rounded by way of 32 bits."""
    fine = np.zeros(got.size, bool)
    flat, value = got.reshape(-1), trial.case.value
    if trial.answer.first.candidates is not None:
        positions, sent = trial.answer.first.candidates
        fine[positions[np.isnan(sent) & np.isnan(flat[positions])]] = True
    if got.itemsize == 2 and isinstance(value, Array) and contents(value).itemsize > 2:
        single = contents(value).real.astype("float32")
        twice = permitted(trial.case.changed(value=held(single))).results
        if twice and twice[0].shape == expected.shape:
            fine |= flat == twice[0].reshape(-1)
    return fine.reshape(got.shape)
