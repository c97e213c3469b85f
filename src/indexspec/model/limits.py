"""The stated limits. Each lies well above real use, and input past it is refused at once."""

from indexspec.model.errors import LimitError

RANK = 32
RESULT_ELEMENTS = 2**28
OPERAND_ELEMENTS = 2**33
STEPS = 12
OUTER_ELEMENTS = 2**22
PROGRAM_ELEMENTS = 2**22
EXPRESSION_LENGTH = 100_000
EXPRESSION_DEPTH = 80
FILE_BYTES = 64 * 2**20


def within(what: str, amount: int, limit: int) -> None:
    if amount > limit:
        shown = f"{amount:,}" if amount < 10**30 else "more than 10^30"
        raise LimitError(f"{what} is {shown}, past the limit of {limit:,}")
