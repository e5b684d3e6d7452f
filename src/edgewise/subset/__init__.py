"""Which k of n correlated measurements carry a unit shift."""
