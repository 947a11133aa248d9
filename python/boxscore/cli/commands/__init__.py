"""One module for each command, named after it.

A module's docstring is its help text. It defines `USAGE`, `add_arguments(parser)` and
`run(arguments)`.
"""
