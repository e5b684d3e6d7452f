"""The moves of one iteration, for any model."""
