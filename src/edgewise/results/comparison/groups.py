"""Each compared group's posterior, as that of a single network."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from edgewise.kernels.structs import Vector
from edgewise.model.network import Network, network_at
from edgewise.model.priors.partitions import edge_probability
from edgewise.model.priors.stated import Bernoulli
from edgewise.model.spec import Spec
from edgewise.results.posterior import Posterior, standardizing
from edgewise.sampling.diagnostics.estimates import estimate_network
from edgewise.sampling.graph_prior.prior_odds import prior_inclusion
from edgewise.sampling.run.draws import Draws
from edgewise.sampling.run.state import Run


class GroupPosterior(Posterior):
    """Its weights are on the scales that all groups share, so that equal weights are equal figures."""

    in_conditional_sds = True

    def __init__(self, run: Run, group: int, chains: Sequence[Draws], among: Sequence[Posterior]) -> None:
        spec, self.compared, self.among = _group_spec(run.spec, group), run.spec, among
        super().__init__(spec, chains, estimate_network(run, spec.layout, chains), [run.settings.seed, group])

    def network(self, parameters: Vector) -> Network:
        own, weights = np.split(parameters, [self.layout.first_gated])
        return network_at(self.layout, np.append(own, weights * _own_scales(self.spec, own)))

    @cached_property
    def prior_inclusion(self) -> Vector:
        return edge_probability(len(self.among), prior_inclusion(self.compared), self.compared.shared_probability)

    @cached_property
    def standardizing(self) -> Vector:
        return pooled_standardizing(self.among)


def group_posteriors(run: Run, by_group: Sequence[Sequence[Draws]]) -> list[Posterior]:
    posteriors: list[Posterior] = []
    for group, chains in enumerate(by_group):
        if run.spec.partitioned:
            posteriors.append(GroupPosterior(run, group, chains, posteriors))
        else:
            posteriors.append(_with_every_edge(run, group, chains))
    return posteriors


def pooled_standardizing(groups: Sequence[Posterior]) -> Vector:
    """By pair, what turns a weight in conditional SDs into a standardized one. It is the same for every group."""
    first = groups[0]
    sds = np.sqrt(np.average([g.conditional_sds**2 for g in groups], 0, [g.table.rows + 1 for g in groups]))
    sds[first.layout.p :] = 1
    return standardizing(first.pairs, sds, np.ones(len(first.estimates.slot_means)))


def _group_spec(spec: Spec, group: int) -> Spec:
    return replace(
        spec,
        tables=(spec.tables[group],),
        priors=replace(spec.priors, edges=Bernoulli()),
        edge_probabilities=None,
        differences=None,
        groups=(),
        dispersions=(spec.dispersion_of(group),),
        difference_leftovers=None,
        level_leftovers=None if spec.level_leftovers is None else spec.level_leftovers[[group]],
        level_difference_leftovers=None,
        partitioned=False,
    )


def _own_scales(spec: Spec, own: np.ndarray) -> np.ndarray:
    """By weight, what takes it from conditional SDs to the group's standard scores. `own` may hold several draws."""
    layout = spec.layout
    scales = np.concatenate(
        [np.ones((*own.shape[:-1], layout.p)), np.sqrt(own[..., layout.per_group - layout.q :])], -1
    )
    return scales[..., layout.first[layout.first_gated :]] * scales[..., layout.second[layout.first_gated :]]


def _with_every_edge(run: Run, group: int, chains: Sequence[Draws]) -> Posterior:
    """A group of a comparison of format version 1, whose tables are in the group's own standard scores."""
    spec = replace(_group_spec(run.spec, group), edge_probabilities=np.ones((len(run.spec.variables),) * 2))
    scales = [_own_scales(spec, own.dense)[np.arange(len(own)).repeat(own.counts), own.pairs] for own in chains]
    chains = [replace(own, values=own.values * scale) for own, scale in zip(chains, scales, strict=True)]
    return Posterior(spec, chains, estimate_network(run, spec.layout, chains), [run.settings.seed, group])
