"""The compiled kernels. Each has a Python module beside it that checks and passes its arrays."""
