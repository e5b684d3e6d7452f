"""Chains, what they record, and the runner that takes them to their goal."""
