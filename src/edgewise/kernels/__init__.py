"""What compiled code stands on: the JIT wrapper, structs and vector arithmetic."""
