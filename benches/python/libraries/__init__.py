"""restride beside NumPy, PyTorch, JAX and OpenCV, each making a new array."""
