"""Files and frames, read into columns of cells."""
