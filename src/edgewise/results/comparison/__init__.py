"""What differs between groups."""
