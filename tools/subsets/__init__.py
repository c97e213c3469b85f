"""Choosing the standard tier and each costly backend's subset; see `__main__`."""
