"""The priors: as users state them, and as densities inside kernels."""
