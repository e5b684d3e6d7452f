"""The probability of the graph with no edges, which is usually far too small for a chain to visit it.

Handicapping each edge by exp(−λ) leads from the posterior to that graph, and log P(no edges) = −∫ E_λ[edges] dλ.
"""

import math

import numpy as np

from edgewise.sampling.chain import Chain
from edgewise.sampling.draws import Draws
from edgewise.sampling.graph_prior import STATED, set_handicap

HANDICAPS = (0.7, 1.5, 2.6, 4, 6, 8, 10.5, 13, 16, 20, 25, 32, 40, 50)
FINE_HANDICAPS = (0.04, 0.12, 0.3)  # a learned edge probability answers to far smaller ones
ENOUGH_VISITS = 200


def log_empty_probability(chain: Chain, draws: list[Draws], iterations: int) -> float:
    """`draws` are from the posterior of `chain`, which runs for `iterations` at each handicap and is spent."""
    counts = np.concatenate([own.counts for own in draws])
    if np.count_nonzero(counts == 0) >= ENOUGH_VISITS:
        return math.log((np.count_nonzero(counts == 0) + 0.5) / (len(counts) + 1))
    handicaps = np.array([0, *(FINE_HANDICAPS if chain.state.graph_prior.kind != STATED else ()), *HANDICAPS])
    borders, total = [0, *(handicaps[1:] + handicaps[:-1]) / 2, math.inf], 0.0
    for step, handicap in enumerate(handicaps):
        set_handicap(chain.state.graph_prior, handicap)
        chain.run(iterations // 5)
        chain.forget()
        nearly_empty = chain.run(iterations).counts.mean() < 0.2
        against, in_favour = np.maximum(chain.state.record.masses, 1e-300).T
        # Between borders the edges count as independent, which has a closed form even out to infinity.
        log_odds = np.log(in_favour) - np.log(against) + handicap
        total += np.logaddexp(0, log_odds - borders[step]).sum()
        if nearly_empty:
            break
        total -= np.logaddexp(0, log_odds - borders[step + 1]).sum()
    return -total
