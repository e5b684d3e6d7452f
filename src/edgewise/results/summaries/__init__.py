"""Tables of edges, variables, graphs and chains."""
