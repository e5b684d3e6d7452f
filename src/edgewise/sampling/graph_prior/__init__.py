"""The prior over graphs, and the prior odds that it implies."""
