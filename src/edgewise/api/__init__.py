"""Arguments in, results out: the functions that users call, and what they return."""
