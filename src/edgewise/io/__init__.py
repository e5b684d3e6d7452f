"""The file format, checkpoints and exports."""
