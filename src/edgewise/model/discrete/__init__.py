"""The field of the discrete variables: its pseudolikelihood and its normaliser."""
