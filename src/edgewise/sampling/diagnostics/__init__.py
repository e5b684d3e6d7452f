"""Monte Carlo errors, and when a run has enough draws."""
