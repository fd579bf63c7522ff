"""Exceptions that the compiled module raises."""


class SizeOverflowError(OverflowError, ValueError):
    """A size past the address space. NumPy raises either base for that, so both catch it."""
