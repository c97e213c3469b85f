"""With this folder on PYTHONPATH, each worker of a run finds a stand-in where MPS would be."""

import sys

if {"indexspec.session.serving", "indexspec.session.forking"} & set(sys.orig_argv):
    import stand_in_device

    stand_in_device.install()
