"""The model in plain NumPy, written from its definition and sharing no arithmetic with the package."""
