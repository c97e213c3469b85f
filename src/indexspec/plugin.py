"""The pytest entry point. It loads in every project, so it only declares options.

The gate itself is imported when a backend is asked for.
"""

from collections.abc import Callable, Generator

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser.getgroup("indexspec", "indexspec gate (--backend=NAME)").addoption)


def add_options(add: Callable[..., object]) -> None:
    add("--spec-backend", metavar="NAME", help="the same as --backend, where that name is taken")
    add("--spec-tier", metavar="TIER", help="quick, standard (the default) or full")
    add(
        "--spec-clause", metavar="GLOB", action="append", help="only cases that apply these clauses"
    )
    add("--spec-case", metavar="ID", action="append", help="only this case: id, notation or file")
    add("--spec-shard", metavar="I/N", help="only part I of N, counting from 1")
    add("--spec-fuzz", metavar="SECONDS", type=float, help="search at random instead of the corpus")
    add("--spec-seed", metavar="N", type=int, help="the seed for --spec-fuzz")
    add("--spec-report", metavar="FILE", help="write the JSON report here")
    add("--spec-profile", metavar="FILE", help="hold the backend to this profile: a file or a name")
    add("--spec-known", metavar="FILE", action="append", help="add these known deviations")
    add("--spec-no-known", action="store_true", help="leave out the shipped known deviations")
    add("--spec-strict-known", action="store_true", help="fail if a known deviation is gone")
    add("--spec-write-known", metavar="FILE", help="write the new failures as known deviations")
    add("--spec-timeout", metavar="SECONDS", type=float, help="the time limit for one small case")
    add("--spec-shrink", metavar="SECONDS", type=float, help="limit all diagnosis; 0 for none")
    add("--spec-in-process", action="store_true", help="use no worker process, for a debugger")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    parser: pytest.Parser, args: list[str]
) -> Generator[None, object, object]:
    """Claim --backend only if it is given and no conftest or other plugin has defined it."""
    result = yield
    if any(map(_is_backend, args)):
        # Asked with a plain value: argparse takes an unknown option with a space for a path.
        _, unknown = parser.parse_known_and_unknown_args(["--backend=numpy"])
        if unknown:
            parser.getgroup("indexspec").addoption("--backend", dest="spec_backend")
    return result


def _is_backend(argument: object) -> bool:
    return str(argument).partition("=")[0] == "--backend"


def pytest_configure(config: pytest.Config) -> None:
    if config.option.help:
        return
    if config.option.spec_backend is not None:
        from indexspec.gate.pytest_gate import Gate

        config.pluginmanager.register(Gate(config), "indexspec-gate")
    elif (config.option.pyargs and "indexspec" in config.args) or any(
        getattr(config.option, f"spec_{name}")
        for name in ("tier", "clause", "case", "report", "fuzz")
    ):
        raise pytest.UsageError(
            "indexspec needs a backend: give --backend=NAME, or --spec-backend=NAME in a project "
            "that has a --backend of its own. `indexspec backends` lists them."
        )
