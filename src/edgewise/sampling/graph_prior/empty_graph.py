"""The Bayes factor for any difference, from the probability of the graph with no edges before and after the data.

After the data, that probability is usually far too small for a chain to visit the graph. Handicapping each edge by
exp(−λ) leads there, and log P(no edges) = −∫ E_λ[edges] dλ.

Taken as it stands, a prior of even odds on each pair says that about half of them differ, and a few plain differences
would count as evidence for none. So with stated odds the alternative scales them all by exp(−λ), uniform from 0 to 1.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, logit, logsumexp

from edgewise.kernels.structs import Matrix, Vector
from edgewise.model.model import assign_all
from edgewise.model.priors.stated import BetaBernoulli, StochasticBlock
from edgewise.model.spec import Spec
from edgewise.sampling.adaptation.curvature import fit_guide
from edgewise.sampling.graph_prior.odds import STATED, set_handicap
from edgewise.sampling.graph_prior.prior_odds import prior_inclusion, without_data
from edgewise.sampling.run.chain import Chain, unwatched
from edgewise.sampling.run.draws import Draws
from edgewise.sampling.run.iteration import State
from edgewise.sampling.run.revival import revive
from edgewise.sampling.run.state import Run

LOG_FACTOR_BOUND = 20.0  # a larger factor, either way, is given as this: measuring it would change no conclusion
# These trade Monte Carlo error for time.
HANDICAPS = (0.7, 1.5, 2.6, 4, 6, 8, 10.5, 13, 16, 20, 25, 32, 40, 50, 70, 100, 140, 200, 280, 400)
FINE_HANDICAPS = (0.04, 0.12, 0.3)  # a learned edge probability answers to far smaller ones
FEW_EDGES = 0.2  # in the mean draw, for the descent to have arrived
ENOUGH_VISITS = 200
DRAWS_AN_ITERATION, FEWEST_ITERATIONS = 40, 20  # the run's draws for one iteration at each handicap
SHARED_ITERATIONS = 30  # the fewest of those for a chain, where several share them
PRIOR_PARTITIONS = 4000
SHARED_NETWORKS = 4
SCALINGS = np.arange(0.05, 25, 0.1)  # values of λ, for the integral over the alternatives


@dataclass(frozen=True)
class Stretch:
    """The handicaps about one that the chain ran at. Within them the pairs count as independent."""

    start: float
    stop: float
    log_odds: Vector  # by open pair, with the handicap added back
    networks: Matrix  # the other slots of its draws that have the fewest edges

    def fall(self, handicaps: Vector, stop: float) -> Vector:
        """The part of −log P(no edges) at each of `handicaps` that is due to this stretch, if it ran on to `stop`."""
        ends = np.append(np.clip(handicaps, self.start, stop), stop)
        distinct, places = np.unique(ends, return_inverse=True)
        levels = np.array([np.logaddexp(0, self.log_odds - end).sum() for end in distinct])[places]
        return levels[:-1] - levels[-1]


def log_any_difference(run: Run, discounts: Vector | None = None) -> float:
    """Under the prior on which pairs differ, which must leave both answers open.

    `discounts` are added to the pairs' log odds where those are stated, to allow for their own design effects.
    """
    spec, drawn = run.spec, [chain.draws for chain in run.chains]
    if not spec.partitioned:
        return _under_cut_off(run)
    iterations = max(sum(map(len, drawn)) // DRAWS_AN_ITERATION, FEWEST_ITERATIONS)
    if spec.stated_probabilities is not None:
        chains = _revived(run, iterations)
        if discounts is not None:
            for chain in chains:
                _discount(chain.state.graph_prior.odds, discounts)
        log_factor = _bounded_descent(_descend(spec, chains, iterations), SCALINGS, _over_scalings(spec))
    else:
        prior, posterior = _log_odds(_log_stated_prior(spec)), _log_share_of_visits(spec, drawn)
        if posterior is None:
            descent = _descend(spec, _revived(run, iterations), iterations)
            log_factor = _bounded_descent(descent, np.zeros(1), lambda log_none: float(_log_odds(log_none[0]) - prior))
        else:
            log_factor = float(_log_odds(posterior) - prior)
    return min(max(log_factor, -LOG_FACTOR_BOUND), LOG_FACTOR_BOUND)


def _revived(run: Run, iterations: int) -> list[Chain]:
    """Chains with simulated normalisers err each in its own way, so as many share the work as each get enough."""
    count = iterations // SHARED_ITERATIONS if run.chains[0].checks else 1
    return [revive(run, result) for result in run.chains[: max(count, 1)]]


def _discount(odds: Matrix, discounts: Vector) -> None:
    u, v = np.triu_indices(len(odds), 1)
    odds[u, v] = odds[v, u] = odds[u, v] * np.exp(np.maximum(discounts, -HANDICAPS[-1] / 2))


def _over_scalings(spec: Spec) -> Callable[[Vector], float]:
    """The log Bayes factor, as a function of the log posterior probability of no edges at each of `SCALINGS`."""
    log_odds = logit(prior_inclusion(spec)[_open_pairs(spec)])
    distinct, counts = np.unique(log_odds, return_counts=True)
    prior = np.array([-counts @ np.logaddexp(0, distinct - handicap) for handicap in SCALINGS])
    some = logsumexp(_log_odds(prior) + prior - SCALINGS)
    return lambda posterior: float(logsumexp(_log_odds(posterior) + prior - SCALINGS) - some)


def _bounded_descent(descent: Iterator[Stretch], handicaps: Vector, log_factor: Callable[[Vector], float]) -> float:
    """`log_factor` of log P(no edges) at `handicaps`. The descent is cut short once that is sure to pass its bound."""
    passed = np.zeros(len(handicaps))
    for stretch in descent:
        before, passed = passed, passed - stretch.fall(handicaps, stretch.stop)
        if log_factor(passed) > LOG_FACTOR_BOUND:
            break
    return log_factor(before - stretch.fall(handicaps, math.inf))


def _log_odds(log_none: float | Vector) -> Vector:
    """Of some difference."""
    return np.log(-np.expm1(np.minimum(log_none, -1e-300))) - log_none


def _open_pairs(spec: Spec) -> np.ndarray:
    return ~spec.fixed[np.triu_indices(len(spec.fixed), 1)]


def _log_stated_prior(spec: Spec) -> float:
    """That no pair differs."""
    edges, is_open = spec.priors.edges, _open_pairs(spec)
    if spec.stated_probabilities is not None:
        return np.log1p(-prior_inclusion(spec)[is_open]).sum()
    if isinstance(edges, BetaBernoulli):
        return betaln(edges.a, edges.b + is_open.sum()) - betaln(edges.a, edges.b)
    assert isinstance(edges, StochasticBlock)
    rng, logs = np.random.default_rng(0), []
    for blocks in 1 + rng.poisson(edges.rate, PRIOR_PARTITIONS):
        sizes = rng.multinomial(len(spec.tables[0].nodes), rng.dirichlet(np.full(blocks, edges.concentration)))
        within = edges.within_a, edges.within_b, sizes * (sizes - 1) / 2
        between = edges.between_a, edges.between_b, np.outer(sizes, sizes)[np.triu_indices(blocks, 1)]
        logs.append(sum(np.sum(betaln(a, b + pairs) - betaln(a, b)) for a, b, pairs in (within, between)))
    return logsumexp(logs) - math.log(PRIOR_PARTITIONS)


def _open_counts(spec: Spec, draws: Draws) -> np.ndarray:
    """By draw, how many pairs differ that need not."""
    return np.diff(np.append(0, np.cumsum(_open_pairs(spec)[draws.pairs]))[np.append(0, np.cumsum(draws.counts))])


def _log_share_of_visits(spec: Spec, drawn: list[Draws]) -> float | None:
    visits = sum(np.count_nonzero(_open_counts(spec, draws) == 0) for draws in drawn)
    return math.log((visits + 0.5) / (sum(map(len, drawn)) + 1)) if visits >= ENOUGH_VISITS else None


def _descend(spec: Spec, chains: list[Chain], iterations: int) -> Iterator[Stretch]:
    """The chains share `iterations` at each handicap, until they have hardly any edges, and are spent."""
    handicaps = np.array([0, *(FINE_HANDICAPS if chains[0].state.graph_prior.kind != STATED else ()), *HANDICAPS])
    borders, each = [0, *(handicaps[1:] + handicaps[:-1]) / 2, math.inf], iterations // len(chains)
    for step, handicap in enumerate(handicaps):
        for chain in chains:
            set_handicap(chain.state.graph_prior, handicap)
            chain.run(each // 5)
            chain.forget()
        last = Draws.join([chain.run(each) for chain in chains])
        masses = np.sum([chain.state.record.masses for chain in chains], axis=0)
        against, in_favour = np.maximum(masses[_open_pairs(spec)], 1e-300).T
        log_odds, counts = np.log(in_favour) - np.log(against) + handicap, _open_counts(spec, last)
        yield Stretch(borders[step], borders[step + 1], log_odds, last.dense[counts == counts.min()])
        if counts.mean() < FEW_EDGES:
            return


def _log_none(spec: Spec, chain: Chain, iterations: int) -> tuple[float, Matrix]:
    """The log probability of no edges, and the other slots of draws that have none, or as few as were reached."""
    *earlier, last = _descend(spec, [chain], iterations)
    falls = [stretch.fall(np.zeros(1), stretch.stop) for stretch in earlier] + [last.fall(np.zeros(1), math.inf)]
    return -float(np.sum(falls)), last.networks


def _under_cut_off(run: Run) -> float:
    """For a comparison of format version 1, whose prior is cut off at positive definiteness.

    There a prior with more differences favours a better conditioned shared network, which alone would be strong
    evidence that two halves of the same data differ. So the prior odds are taken given the shared network.
    """
    spec, drawn = run.spec, [chain.draws for chain in run.chains]
    posterior, networks = _log_share_of_visits(spec, drawn), np.vstack([own.dense[own.counts == 0] for own in drawn])
    if posterior is None:
        iterations = max(run.draws, 500) // min(5 + spec.layout.pairs // 35, 12)
        posterior, networks = _log_none(spec, revive(run, run.chains[0]), iterations)
    chosen = np.linspace(0, len(networks) - 1, SHARED_NETWORKS).astype(int)
    priors = np.array([_log_prior_given(spec, networks[index], index) for index in chosen])
    return float(_log_odds(posterior) + logsumexp(-_log_odds(priors) - priors) - logsumexp(-priors))


def _log_prior_given(spec: Spec, network: Vector, seed: int) -> float:
    """Of no difference, with every slot that is not a difference held at `network`."""
    if spec.layout.q < 2:
        return _log_stated_prior(spec)
    spec, pairs = without_data(spec, spec.layout.order), spec.layout.pairs
    chain = Chain(spec, "metropolis", "pseudo", np.zeros(0), np.random.default_rng(seed))
    state, iterations = chain.state, 12_000 // pairs + 10
    assert isinstance(state, State)
    centre = np.pad(network, (0, len(state.model.parameters) - len(network)))
    assign_all(state.model, centre)
    fit_guide(state.guide, state.model, centre, np.zeros(len(centre)), unwatched)
    state.metropolis.first_slot = len(network)
    return _log_share_of_visits(spec, [chain.run(4 * iterations)]) or _log_none(spec, chain, iterations)[0]
