"""Text to Program, and back. Text is parsed and never run.

`walk` goes through a syntax tree, and looks each function up in `table`. `statements` gives the
steps that it recorded to `program`. There are two ways in: `notation.parse` only records, and
`lines.read` also asks the reference at each step, and so can read what needs a shape or a value.
`as_written` then picks the spellings with which a backend makes the line's own calls.
"""
