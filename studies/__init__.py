"""Studies and benchmarks, which anyone can rerun."""
