"""From an oracle's model to the package's fit of the same one."""

from dataclasses import replace

import numpy as np
import pandas as pd

import edgewise as ew

from .network import Network

QUIETLY = {"jobs": 1, "progress": False}


def types(model):
    """Types that leave nothing to be learned from the data, unless the model standardizes."""
    discrete = [
        ew.BlumeCapel(model.baselines[s], range(count)) if s in model.baselines else ew.Ordinal(range(count))
        for s, count in enumerate(model.categories)
    ]
    continuous = ew.Continuous(transform=False) if model.standardize else ew.Continuous(center=0.0, scale=1.0)
    return {f"x{s}": kind for s, kind in enumerate(discrete)} | {f"y{j}": continuous for j in range(model.q)}


def frame(model):
    table = pd.DataFrame(np.vstack(model.rows), columns=list(types(model)))
    if model.groups > 1:
        table["group"] = np.repeat([f"g{group}" for group in range(model.groups)], list(map(len, model.rows)))
    return table


def named_edges(model, graph):
    names = list(types(model))
    return [(names[s], names[t]) for s, t, present in zip(*model.ends, graph, strict=True) if present]


def fit(model, **options):
    """The oracle takes continuous columns as they are, and scales its priors by marginal SDs."""
    options = QUIETLY | {"priors": model.priors, "seed": 1} | options
    options["priors"] = replace(options["priors"], spread="marginal")
    if model.samples[0] is None:
        return ew.sample_prior(types(model), standardize=model.standardize, **options)
    options = {"types": types(model), "likelihood": model.likelihood} | options
    if model.groups > 1:
        return ew.compare(frame(model), "group", differences=model.differences, **options)
    return ew.fit(frame(model), standardize=model.standardize, **options)


def default_fit(model, **options):
    """Of the model's rows as a user would fit them: with transformed margins, and the priors left alone."""
    kinds = types(model) | {f"y{j}": "continuous" for j in range(model.q)}
    return ew.fit(frame(model), types=kinds, **QUIETLY, **options)


def drawn_networks(fitted, count=None):
    """The draws of a fit whose discrete columns come first, as one oracle network with a leading axis."""
    draws, discrete = list(fitted.posterior.networks(count)), [v for v in fitted.posterior.variables if v.discrete]
    return Network(
        [np.array([draw.thresholds[s, : len(v.categories)] for draw in draws]) for s, v in enumerate(discrete)],
        np.array([draw.weights for draw in draws]),
        np.array([draw.means for draw in draws]),
        np.array([variable.center for variable in discrete]),
    )


def in_scores_of(fitted, network):
    """A network over the data's own values, restated for the scores that `fitted` draws in."""
    return network.rescored(*np.transpose([_origin_and_unit(v) for v in fitted.posterior.variables]))


def _origin_and_unit(variable):
    """The oracle's columns need no transform, so a margin is a straight line but for noise."""
    if variable.margin is None:
        return variable.center, variable.unit
    return np.polynomial.polynomial.polyfit(variable.margin.scores, variable.margin.values, 1)
