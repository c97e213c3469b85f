"""One backend, running: its worker, and the profile and known deviations that it is held to."""
