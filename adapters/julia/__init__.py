"""Julia, through a bridge that needs only its standard library."""
