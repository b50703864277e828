"""The four published methods, one in each file."""
