"""The density: priors, parameter layout, likelihoods and coordinates."""
