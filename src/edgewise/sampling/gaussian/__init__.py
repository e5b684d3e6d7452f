"""The collapsed column Gibbs sampler, for continuous data."""
