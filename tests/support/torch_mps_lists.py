"""Print, as JSON, the dtypes that torch's own tests expect each operator to take on a given Mac.

Usage: torch_mps_lists.py CHIP MACOS_VERSION. It poses as that Mac, so it needs a process to itself.
"""

import json
import platform
import sys
import unittest
from functools import cache
from types import SimpleNamespace

import torch


def operators(chip, macos):
    platform.mac_ver = lambda: (macos, ("", "", ""), "arm64")
    torch.backends.mps.is_available = cache(lambda: True)
    torch.backends.mps.get_name = cache(lambda: chip)
    # torch's tests import this package, which torch does not install and the lists do not use.
    sys.modules.setdefault("expecttest", SimpleNamespace(TestCase=unittest.TestCase))
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.testing._internal.common_mps import mps_ops_modifier

    for operator in op_db:
        operator.decorators = ()  # those of single tests, which say nothing of a dtype
    return mps_ops_modifier(op_db)


def on_mps(operator):
    dtypes = set(operator.supported_dtypes("mps"))
    for expected_failure in operator.decorators:
        if expected_failure.test_name is None:
            dtypes -= set(expected_failure.dtypes or dtypes)
    return dtypes


def names(dtypes):
    return sorted(str(dtype).removeprefix("torch.") for dtype in dtypes)


if __name__ == "__main__":
    lists = {
        operator.full_name: {
            "cpu": names(operator.supported_dtypes("cpu")),
            "mps": names(on_mps(operator)),
        }
        for operator in operators(*sys.argv[1:])
    }
    print(json.dumps(lists))
