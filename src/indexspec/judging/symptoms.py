"""What a refusal or a crash says, without the words that change from one case to the next."""

import re

RUNAWAY = "the worker was stopped for taking memory"

_WORDS = 9
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>")
_VARYING = re.compile(
    r"'[^']*'|\"[^\"]*\"|\S*[\d/\\]\S*|[(\[{].*"
    r"|\b(?i:bool|byte|char|short|int|long|half|(complex)?(float|double))_?\b"
)
_SOURCE = re.compile(r"\A\S+: \[([A-Za-z_:]+)\]")  # as MLX names the function that refuses
# torch.compile opens every error alike, and quotes the real one on its second line.
_WRAPPED = re.compile(r"\A(\w+): .*(?:raised:\n|\n.*: got )(\w+)[:(]['\"]?")
_ENDING = re.compile(r"SIG[A-Z]+|status -?\d+")
_HEAP = re.compile(r"(free|malloc|realloc|munmap_chunk|malloc_consolidate)\(\): |corrupt")


def of_refusal(message: str) -> str:
    """The error's class and its opening words."""
    line = _WRAPPED.sub(r"\1 \2: ", message).partition("\n")[0]
    line = _SOURCE.sub(lambda found: re.sub(r"[\[\]]", "", found[0]), line)
    for _ in range(3):  # brackets nest
        line = _BRACKETED.sub(" ", line)
    return " ".join(re.findall(r"[^\W\d]+", _VARYING.sub(" ", line))[:_WORDS])


def of_crash(message: str) -> str:
    """The signal, and for an abort the reason that was printed just before it."""
    ending, _, output = message.partition(": ")
    if ending == RUNAWAY:
        return "memory"
    how = found[0] if (found := _ENDING.search(ending)) else ""
    said = [line for line in output.splitlines() if not line.startswith("Fatal Python error")]
    if how != "SIGABRT" or not said:
        return how
    # Which of its checks notices a damaged heap is the allocator's chance.
    reason = "a damaged heap" if _HEAP.search(said[-1]) else of_refusal(said[-1])
    return f"{how} {reason}".strip()
