"""One compared group's draws, as those of a single network."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from edgewise.model.layout import Layout
from edgewise.sampling.run.draws import Draws


def group_draws(layout: Layout, chains: Sequence[Draws]) -> list[tuple[Draws, ...]]:
    """By group and chain. A continuous variable's weights are in units of its conditional SD, as groups share them."""
    return list(zip(*(_split(layout, draws) for draws in chains), strict=True))


def _split(layout: Layout, draws: Draws) -> list[Draws]:
    shared, gated = sparse.csr_array(draws.dense[:, layout.groups * layout.per_group :]), draws.gated(layout)
    pair_of = np.arange(layout.pairs, dtype=np.int32).repeat(layout.lengths // layout.width)
    opens_pair, found = np.diff(pair_of, prepend=-1) > 0, []
    for group in range(layout.groups):
        loadings = sparse.kron(sparse.eye_array(len(pair_of)), layout.contrasts[group, :, None], format="csr")
        loadings.eliminate_zeros()
        weights = (shared + gated @ loadings).sorted_indices()  # the sum keeps no zeros
        firsts = opens_pair[weights.indices]
        own = replace(
            draws,
            dense=draws.dense[:, group * layout.per_group : (group + 1) * layout.per_group],
            counts=np.diff(np.append(0, np.cumsum(firsts))[weights.indptr]),
            pairs=pair_of[weights.indices[firsts]],
            values=weights.data,
        )
        found.append(own)
    return found
