"""Runs a library under the simulator, compares it with eager PyTorch, and reports."""
