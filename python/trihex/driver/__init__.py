"""Runs the `trihex` command on Triton's kernels and launches."""
