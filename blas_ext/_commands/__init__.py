"""What ``python -m blas_ext`` does. Each command's `run` returns the exit status."""
