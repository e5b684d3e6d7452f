"""A run as plain data: what was asked for, and what each chain has drawn so far."""

import platform
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import Any

from edgewise.kernels.structs import Matrix, Vector
from edgewise.model.spec import Spec
from edgewise.sampling.normaliser.checks import Checks
from edgewise.sampling.run.draws import Draws, Evidence
from edgewise.sampling.run.watch import Kept


@cache
def installed_versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("edgewise", "numpy", "scipy", "numba", "pandas")}
    return packages | {"python": platform.python_version()}


@dataclass(frozen=True)
class Settings:
    likelihood: str  # as asked for, so it may be "auto"
    normaliser: str
    sampler: str  # never "auto"
    chains: int
    warmup: int
    seed: int


@dataclass(frozen=True, eq=False)
class ChainResult:
    draws: Draws
    evidence: Evidence  # of the whole batches
    masses: Matrix  # against and for each edge, over all draws
    weight_sums: Vector
    checks: Checks | None  # of a simulated normaliser
    numerical_failures: int
    snapshot: dict[str, Any] | None  # arrays, numbers and the generator's state. It can be thrown away


@dataclass(frozen=True, eq=False)
class Run:
    spec: Spec
    settings: Settings
    likelihood: str  # the one used
    reason: str  # for that choice
    chains: tuple[ChainResult, ...]
    goal: int  # draws a chain in the round under way, or last finished
    adaptive: bool  # whether further rounds follow until the result is precise
    failed_chains: tuple[str, ...] = ()  # a sentence on each
    warming: tuple[Kept, ...] = ()  # by chain, in a checkpoint from before the first draw
    versions: dict[str, str] = field(default_factory=lambda: dict(installed_versions()))  # that began the run

    @property
    def draws(self) -> int:
        return len(self.chains[0].draws) if self.chains else 0

    @property
    def lacks_data(self) -> bool:
        """Whether it was saved without them."""
        return any(table.rows > len(table.values) and table.correlation is None for table in self.spec.tables)

    @property
    def complete(self) -> bool:
        return self.draws >= self.goal
