"""From what was permitted and what was observed to a verdict, under a backend's declarations."""
