"""What a trial adds to the field's energy, listed so that one pass over the states can apply it all."""

import numpy as np

from edgewise.kernels.jit import kernel
from edgewise.kernels.lanes import WIDTH, load, store, where_equal, zeros
from edgewise.kernels.structs import IndexMatrix, Indices, Matrix, Scores, Struct, Vector
from edgewise.model.discrete.coding import Coding


class Terms(Struct):
    count: int = 0
    listed: Indices  # the scores that have any
    # By score:
    categories: Indices
    levels: Scores  # each category's score
    thresholds: Scores
    has_thresholds: Indices
    degrees: Indices
    partners: IndexMatrix  # the scores before it whose coupling changes
    couplings: Scores  # twice those changes


def make_terms(coding: Coding) -> Terms:
    p, widest = coding.levels.shape
    return Terms(
        **{name: np.zeros(p, np.int64) for name in ("listed", "has_thresholds", "degrees")},
        categories=coding.categories,
        levels=coding.levels.astype(np.float32),
        thresholds=np.zeros((p, widest), np.float32),
        partners=np.zeros((p, p), np.int64),
        couplings=np.zeros((p, p), np.float32),
    )


@kernel
def add_terms(terms: Terms, s: int, threshold_changes: Vector, changes: Vector) -> None:
    """List the changes to one score's thresholds, and to its couplings with the scores before it.

    They are rounded to float32 in place, so that the caller's linear term can match them exactly.
    """
    has_thresholds, degree, partners, couplings = False, 0, terms.partners[s], terms.couplings[s]
    for c in range(len(threshold_changes)):
        terms.thresholds[s, c] = threshold_changes[c] = np.float32(threshold_changes[c])
        has_thresholds |= threshold_changes[c] != 0
    for t in range(len(changes)):
        changes[t] = np.float32(changes[t])
        partners[degree], couplings[degree] = t, 2 * changes[t]
        degree += changes[t] != 0
    terms.has_thresholds[s], terms.degrees[s] = has_thresholds, degree
    if has_thresholds or degree:
        terms.listed[terms.count] = s
        terms.count += 1


@kernel
def list_field(terms: Terms, thresholds: Matrix, coupling: Matrix) -> None:
    """List a whole field, as a change from parameters of zero."""
    terms.count = 0
    for s in range(len(coupling)):
        add_terms(terms, s, thresholds[s, : terms.categories[s]], coupling[s, :s])


@kernel
def add_energy(terms: Terms, scores: Scores, before: Vector, after: Vector) -> None:
    """Each state's energy is summed in float64. Its rounding errors average out over the states."""
    levels, thresholds, partners, couplings = terms.levels, terms.thresholds, terms.partners, terms.couplings
    for start in range(0, len(before), WIDTH):
        energy = load(before, start)
        for s in terms.listed[: terms.count]:
            own, alone, rest = load(scores[s], start), zeros(), zeros()
            for c in range(terms.categories[s] * terms.has_thresholds[s]):
                if thresholds[s, c] != 0:
                    alone = where_equal(own, levels[s, c], thresholds[s, c], alone)
            for k in range(terms.degrees[s]):
                rest += load(scores[np.uint64(partners[s, k])], start) * couplings[s, k]
            energy += alone + own * rest
        store(after, start, energy)
