"""The Bayes factor for any difference, from the probability of the graph with no edges before and after the data.

That probability is usually far too small for a chain to visit the graph. Handicapping each edge by exp(−λ) leads
there, and log P(no edges) = −∫ E_λ[edges] dλ.
"""

import math

import numpy as np

from edgewise.kernels.structs import Matrix, Vector
from edgewise.model.model import assign_all
from edgewise.model.spec import Spec
from edgewise.sampling.adaptation.curvature import fit_guide
from edgewise.sampling.graph_prior.odds import STATED, set_handicap
from edgewise.sampling.graph_prior.prior_odds import prior_inclusion, without_data
from edgewise.sampling.run.chain import Chain, unwatched
from edgewise.sampling.run.draws import Draws
from edgewise.sampling.run.iteration import State
from edgewise.sampling.run.revival import revive
from edgewise.sampling.run.state import Run

HANDICAPS = (0.7, 1.5, 2.6, 4, 6, 8, 10.5, 13, 16, 20, 25, 32, 40, 50)
FINE_HANDICAPS = (0.04, 0.12, 0.3)  # a learned edge probability answers to far smaller ones
ENOUGH_VISITS = 200
SHARED_NETWORKS = 4


def log_any_difference(run: Run) -> float:
    """Both hypotheses get the same prior on the shared network, so the prior odds are taken given that network.

    Cut off at positive definiteness, a prior with more differences favours a better conditioned shared network.
    Left to count, that alone would be strong evidence that two halves of the same data differ.
    """
    spec, pairs = run.spec, len(run.chains[0].masses)
    iterations = max(run.draws, 500) // min(5 + pairs // 35, 12)  # on one core, so fewer if dear
    posterior, networks = _descend(revive(run, run.chains[0]), [chain.draws for chain in run.chains], iterations)
    if spec.stated_probabilities is not None and spec.layout.q < 2:
        priors = np.log1p(-prior_inclusion(spec)).sum(keepdims=True)
    else:
        chosen = np.linspace(0, len(networks) - 1, SHARED_NETWORKS).astype(int)
        priors = np.array([_log_prior(spec, networks[index], index) for index in chosen])
    of_some = _log_complement(posterior) + np.logaddexp.reduce(-_log_complement(priors))
    return float(of_some - posterior - np.logaddexp.reduce(-priors))


def _log_complement(log_probability: float | Vector) -> Vector:
    return np.log(-np.expm1(np.minimum(log_probability, -1e-300)))


def _log_prior(spec: Spec, network: Vector, seed: int) -> float:
    """Of no difference, with every slot that is not a difference held at `network`."""
    rng = np.random.default_rng(seed)
    chain = Chain(without_data(spec, spec.layout.order), "metropolis", "pseudo", np.zeros(0), rng)
    state, pairs = chain.state, len(chain.evidence.masses)
    assert isinstance(state, State)
    centre = np.pad(network, (0, len(state.model.parameters) - len(network)))
    assign_all(state.model, centre)
    fit_guide(state.guide, state.model, centre, np.zeros(pairs), unwatched)
    state.metropolis.first_slot = len(network)
    iterations = 12_000 // pairs + 10
    return _descend(chain, [chain.run(4 * iterations)], iterations)[0]


def _descend(chain: Chain, draws: list[Draws], iterations: int) -> tuple[float, Matrix]:
    """The log probability of no edges, and the other slots of draws that have none, or as few as were reached.

    `draws` are from the posterior of `chain`, which runs for `iterations` at each handicap and is spent.
    """
    empty = np.concatenate([own.dense[own.counts == 0] for own in draws])
    if len(empty) >= ENOUGH_VISITS:
        return math.log((len(empty) + 0.5) / (sum(map(len, draws)) + 1)), empty
    handicaps = np.array([0, *(FINE_HANDICAPS if chain.state.graph_prior.kind != STATED else ()), *HANDICAPS])
    borders, total = [0, *(handicaps[1:] + handicaps[:-1]) / 2, math.inf], 0.0
    for step, handicap in enumerate(handicaps):
        set_handicap(chain.state.graph_prior, handicap)
        chain.run(iterations // 5)
        chain.forget()
        last = chain.run(iterations)
        against, in_favour = np.maximum(chain.state.record.masses, 1e-300).T
        # Between borders the edges count as independent, which has a closed form even out to infinity.
        log_odds = np.log(in_favour) - np.log(against) + handicap
        total += np.logaddexp(0, log_odds - borders[step]).sum()
        if last.counts.mean() < 0.2:
            break
        total -= np.logaddexp(0, log_odds - borders[step + 1]).sum()
    return -total, last.dense[last.counts == last.counts.min()]
