"""What the specification says of a line, as text, as JSON and as a picture."""
