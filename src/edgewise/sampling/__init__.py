"""Moves, warm-up and the chains that run them."""
