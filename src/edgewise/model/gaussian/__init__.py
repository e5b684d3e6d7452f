"""The continuous variables given the discrete ones."""
