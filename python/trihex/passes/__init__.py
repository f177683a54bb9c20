"""Passes over the captured graph that need its weights. freezing.py runs them."""
