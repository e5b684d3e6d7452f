"""Prediction, imputation, simulation and model checks."""
