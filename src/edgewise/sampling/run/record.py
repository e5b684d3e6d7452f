"""What kernels write down as a chain runs: evidence for each edge, and draws that hold only the present ones."""

import numpy as np

from edgewise.kernels.jit import inline, kernel
from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Struct, Vector
from edgewise.kernels.vector import copy
from edgewise.model.layout import Layout
from edgewise.model.model import Model
from edgewise.sampling.graph_prior.odds import GraphPrior, edge_probability

STATISTICS = ("lp", "edge_probability", "acceptance_rate", "diverging", "tree_depth", "energy", "effective_states")
LP, EDGE_PROBABILITY, ACCEPTANCE, DIVERGING, DEPTH, ENERGY, EFFECTIVE_STATES = range(len(STATISTICS))
MOST_DRAWS = 256  # between returns to Python


class Record(Struct):
    saved = ("masses", "weight_sums")

    masses: Matrix  # by pair: against the edge, and for it. Two sums, so that neither rounds away
    weight_sums: Vector  # by gated slot, Rao-Blackwellised
    count: int = 0
    dense: Matrix  # by draw, the slots that no indicator gates
    ends: Indices  # of each draw's edges in `pairs`, after a leading 0
    pairs: Indices
    values: Vector  # the slots that they gate
    filled: int = 0  # of `values`
    statistics: Matrix
    labels: IndexMatrix


def make_record(layout: Layout, blocks: int) -> Record:
    pairs, gated = layout.pairs, len(layout.kind) - layout.first_gated
    room = min(pairs * MOST_DRAWS, max(2 * pairs, 2**16))
    return Record(
        masses=np.zeros((pairs, 2)),
        weight_sums=np.zeros(gated),
        dense=np.zeros((MOST_DRAWS, layout.first_gated)),
        ends=np.zeros(MOST_DRAWS + 1, np.int64),
        pairs=np.zeros(room, np.int64),
        values=np.zeros(room * gated // pairs + gated),
        statistics=np.zeros((MOST_DRAWS, len(STATISTICS))),
        labels=np.zeros((MOST_DRAWS, blocks), np.int64),
    )


@inline
def tally(record: Record, pair: int, state: int, flipping: float) -> None:
    """The Rao-Blackwellised draw of an indicator that leaves `state` with probability `flipping`."""
    record.masses[pair, state] += 1 - flipping
    record.masses[pair, 1 - state] += flipping


@kernel
def has_room(record: Record) -> bool:
    for_pairs = record.ends[record.count] + len(record.masses) <= len(record.pairs)
    return record.count < MOST_DRAWS and for_pairs and record.filled + len(record.weight_sums) <= len(record.values)


@kernel
def record_draw(record: Record, model: Model, graph_prior: GraphPrior) -> None:
    layout, draw, size = model.layout, record.count, len(model.present)
    copy(record.dense[draw], model.parameters)
    pair, entry = 0, record.ends[draw]
    for u in range(size):
        for is_present in model.present[u, u + 1 :]:
            if is_present:
                record.pairs[entry] = pair
                for slot in range(layout.starts[pair], layout.starts[pair + 1]):
                    record.values[record.filled] = model.parameters[slot]
                    record.filled += 1
                entry += 1
            pair += 1
    for s, label in enumerate(graph_prior.blocks.labels):
        record.labels[draw, s] = label
    record.statistics[draw, EDGE_PROBABILITY] = edge_probability(graph_prior)
    record.count += 1
    record.ends[record.count] = entry
