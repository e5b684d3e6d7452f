"""Warm-up, and the Gaussian guide that shapes proposals."""
