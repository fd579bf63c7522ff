"""What `convert` needs of Python: other libraries' objects, and arguments in NumPy's forms."""
