"""What the stochastic block model found."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import log_softmax, logsumexp

from edgewise.errors import DataError
from edgewise.model.priors.stated import StochasticBlock
from edgewise.sampling.graph_prior.blocks import log_block_prior, log_partition_terms
from edgewise.sampling.run.state import Run

FEWEST_VISITS = 5


@dataclass(frozen=True, eq=False)
class Clusters:
    coclustering: pd.DataFrame  # the probability that two variables share a block
    partition: pd.Series  # the drawn partition nearest to that matrix (Dahl 2006), with blocks numbered from 1
    blocks: pd.Series  # the posterior of the number of blocks, empty ones included
    log_bayes_factor: float  # for more than one block
    bound: bool  # whether a single block was drawn too seldom to measure that, so that it is at least so large

    @property
    def bayes_factor(self) -> float:
        return float(np.exp(self.log_bayes_factor))


def clusters(run: Run) -> Clusters:
    prior, names = run.spec.priors.edges, [variable.name for variable in run.spec.tables[0].nodes]
    if not isinstance(prior, StochasticBlock) or run.spec.stated_probabilities is not None:
        raise DataError("Clusters need a fit with priors=Priors(edges=StochasticBlock()) and no fixed graph.")
    labels = np.concatenate([chain.draws.labels for chain in run.chains])[
        :, np.argsort(run.spec.layout.order)[: len(names)]
    ]
    together = np.array([(labels == labels[:, [column]]).mean(axis=0) for column in range(len(names))])
    candidates = labels[:: 1 + len(labels) // 1000]
    nearest = candidates[np.argmin([np.sum(((own == own[:, None]) - together) ** 2) for own in candidates])]

    in_use = np.bincount(labels.max(axis=1) + 1, minlength=len(names) + 1).astype(float)
    is_bound, in_use[1] = bool(in_use[1] < FEWEST_VISITS), max(in_use[1], FEWEST_VISITS)
    log_blocks = logsumexp(
        log_softmax(log_partition_terms(prior, len(names)), axis=1), 0, in_use[:, None] / in_use.sum()
    )
    log_prior = log_block_prior(prior, len(names))
    blocks = pd.Series(np.exp(log_blocks), pd.RangeIndex(1, len(log_blocks) + 1, name="blocks"), name="probability")
    return Clusters(
        coclustering=pd.DataFrame(together, names, names),
        partition=pd.Series(pd.factorize(nearest)[0] + 1, names, name="block"),
        blocks=blocks.loc[: blocks.index[blocks > 1e-6].max()],
        log_bayes_factor=float(logsumexp(log_blocks[1:]) - log_blocks[0] - logsumexp(log_prior[1:]) + log_prior[0]),
        bound=is_bound,
    )
