"""The `edgewise` command. Nothing here imports NumPy, pandas or Numba until a command runs, so that help is instant."""

from edgewise.cli.commands import main

__all__ = ["main"]
