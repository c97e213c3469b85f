"""List what can run here, and why the rest cannot."""

import argparse
from concurrent.futures import ThreadPoolExecutor

from indexspec.adapters import registry
from indexspec.model.errors import InputError, Unavailable
from indexspec.report.wording import plain
from indexspec.session.process import HarnessError
from indexspec.session.session import Session, Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", metavar="NAME", nargs="*", help="probe only these")


def _probe(name: str) -> str:
    try:
        if pending := registry.resolve(name).pending_set_up():
            return f"not set up   {pending}"
        with Session(Settings(name)) as session:
            return f"ready        {session.description.version} on {session.description.device}"
    except (Unavailable, InputError) as error:
        return f"unavailable  {plain(str(error))}"
    except HarnessError as error:
        return f"broken       {plain(str(error).strip().splitlines()[-1])}"


def run(arguments: argparse.Namespace) -> int:
    names = [registry.resolve(name).name for name in arguments.names] or registry.names()
    with ThreadPoolExecutor(4) as pool:
        for name, status in zip(names, pool.map(_probe, names), strict=True):
            print(f"{name:<19} {status}", flush=True)
    if not arguments.names:
        print("\nAlso torch-DEVICE, torch-DEVICE-compile:COMPILER, module:NAME,")
        print("adapter:MODULE:CLASS, julia:TYPE and bridge:COMMAND.")
    return 0
