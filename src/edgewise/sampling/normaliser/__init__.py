"""Simulating the discrete field, to stand in for the full likelihood's normaliser."""
