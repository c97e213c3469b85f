"""How a family crosses its traits, and what the cases then cover."""
