"""`indexspec.explain` and `indexspec.check`: asking about an array in the user's own process."""
