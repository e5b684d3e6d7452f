"""The sentences of the methods paragraph that state the priors."""

import numpy as np

from edgewise.data.wording import counted
from edgewise.model.priors import stated as laws
from edgewise.model.priors.partitions import CONCENTRATION, ZERO_PROBABILITY
from edgewise.model.priors.scales import COMPARED_SD
from edgewise.model.spec import Spec


def weight_priors(spec: Spec) -> list[str]:
    slab, scaled = _law(spec.priors.weights), spec.standardize and (spec.slab_factors != 1).any()
    scaled = scaled and not spec.partitioned
    return applying(
        (not spec.groups, f"The weight of a present edge had a {slab} prior."),
        (spec.partitioned, _partitions(spec)),
        (
            spec.groups and not spec.partitioned,
            "Each group's weight was a shared weight plus contrasts that sum to zero, and main effects were free to "
            f"differ. The shared weight had a {slab} prior, and a difference between two groups a {_law(spec.slab)} "
            "prior.",
        ),
        (
            spec.groups and spec.layout.q,
            "Weights were shared in units of each continuous variable's conditional standard deviation.",
        ),
        (spec.partitioned, _compared_scales(spec)),
        (
            scaled and spec.priors.spread == "conditional",
            "Prior scales were in units of each variable's standard deviation given the rest, estimated beforehand, "
            "or of one step for a discrete variable where that was larger.",
        ),
        (
            scaled and spec.priors.spread == "marginal",
            "A discrete score whose standard deviation exceeded 1 divided the prior scale of its weights by it.",
        ),
        (True, _graph(spec, "difference" if spec.groups else "edge")),
    )


def applying(*sentences: tuple[object, str]) -> list[str]:
    return [sentence for applies, sentence in sentences if applies]


def _partitions(spec: Spec) -> str:
    sets = f"fell into sets that each shared one, by a Chinese restaurant process with concentration {CONCENTRATION:g}"
    return (
        f"On each pair, all groups shared one weight, which was nonzero with probability {spec.shared_probability:g}, "
        f"unless the pair differed. Then they {sets if len(spec.groups) > 2 else 'had one each'}, and with probability "
        f"{ZERO_PROBABILITY:g} one of those weights was zero. The difference between two distinct weights had a "
        f"{_law(spec.slab)} prior, and the mean of a pair's weights, if none was zero, a {_law(spec.priors.weights)} "
        "prior. Main effects were free to differ."
    )


def _compared_scales(spec: Spec) -> str:
    factors = applying(
        (spec.layout.q, f"{COMPARED_SD:g} for a continuous one"),
        (
            spec.layout.p,
            f"{COMPARED_SD:g} over its {spec.priors.spread} standard deviation in steps, but at most 1, for a "
            "discrete one",
        ),
    )
    return f"Those priors' scales were multiplied by a factor for each of the two variables: {', and '.join(factors)}."


def _graph(spec: Spec, noun: str) -> str:
    edges, stated = spec.priors.edges, spec.stated_probabilities
    if stated is not None and spec.fixed.all():
        return f"The graph was fixed, with {counted(int(np.triu(stated, 1).sum()), noun)}."
    match edges:
        case laws.BetaBernoulli(a, b):
            text = f"All {noun}s shared one inclusion probability, with a Beta({a:g}, {b:g}) prior"
        case laws.FixedCount(k):
            text = f"Every graph with exactly {counted(k, noun)} was equally likely beforehand"
        case laws.StochasticBlock():
            text = (
                f"The {noun}s had a stochastic block prior, with 1 + Poisson({edges.rate:g}) blocks, Dirichlet"
                f"({edges.concentration:g}) block weights, and inclusion probabilities from Beta({edges.within_a:g}, "
                f"{edges.within_b:g}) within blocks and Beta({edges.between_a:g}, {edges.between_b:g}) between them"
            )
        case laws.Bernoulli(probability) if spec.edge_probabilities is None:
            text = f"Each {noun} had a prior inclusion probability of {probability:g}"
        case _:
            text = f"Each {noun} had its own prior inclusion probability [give the matrix]"
    joint = " before the restriction to positive definiteness; Bayes factors use the prior odds after it"
    return f"{text}{joint * (spec.layout.q > 1 and not spec.hierarchical and not spec.partitioned)}."


def other_priors(spec: Spec) -> str:
    priors, layout, parts = spec.priors, spec.layout, []
    if layout.p:
        parts.append(f"{_law(priors.thresholds)} on thresholds")
        if (spec.scales.thresholds != 1).any():
            parts[-1] += ", widened for a scale that the other variables predict closely"
        if isinstance(priors.thresholds, laws.Dirichlet) and (layout.baselines >= 0).any():
            parts.append(
                f"{_law(laws.BetaPrime(priors.thresholds.a, priors.thresholds.a))} on Blume-Capel coefficients"
            )
    if layout.q:
        parts.append(f"{_law(priors.means) if layout.p else 'flat'} on means")
        parts.append(
            f"Gamma(shape {priors.diagonal.shape:g}, rate {priors.diagonal_rate:g}) on half of each diagonal entry of "
            "the precision matrix"
        )
        if not spec.partitioned:
            parts[-1] += (
                f", with a factor of its determinant to the power {priors.tilt_for(layout.q) / layout.groups:.3g}"
            )
    return f"The other priors were: {'; '.join(parts)}."


def _law(prior: object) -> str:
    if isinstance(prior, laws.Normal | laws.Cauchy):
        return f"{type(prior).__name__}(0, {'SD' if isinstance(prior, laws.Normal) else 'scale'} {prior.scale:g})"
    return f"{type(prior).__name__}({', '.join(f'{value:g}' for value in vars(prior).values())})"
