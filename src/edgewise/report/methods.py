"""The paragraph for a paper's methods section, written from what the run really used."""

from collections import Counter

import numpy as np

from edgewise.data.wording import counted, joined
from edgewise.model.spec import Spec
from edgewise.report.prior_wording import applying, other_priors, weight_priors
from edgewise.results.predictive.checks import Check
from edgewise.results.summaries.communities import Communities
from edgewise.results.summaries.summary import SAMPLERS
from edgewise.sampling.run.state import Run

LIKELIHOODS = {
    "full": "the full likelihood",
    "tempered": "the pseudolikelihood raised to the power ½",
    "pseudo": "the pseudolikelihood",
}


def methods(run: Run, most_mcse: float, most_rhat: float, results: list[str]) -> str:
    spec, settings, nodes = run.spec, run.settings, run.spec.tables[0].nodes
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in Counter(v.type_name for v in nodes).items())
    sentences = [
        f"We estimated a Bayesian graphical model of {len(nodes):,} variables ({kinds}) {_data(spec)}.",
        *_covariates(spec),
        *_gaps(spec),
        *_scale(spec),
        *weight_priors(spec),
        other_priors(spec),
        f"We used {LIKELIHOODS[run.likelihood]}" + ("." if run.reason == "as asked" else f" ({run.reason})."),
        *_dispersion(spec),
        f"We ran {counted(len(run.chains), 'chain')} of {SAMPLERS[settings.sampler]} with {settings.warmup:,} warm-up "
        f"iterations and {run.draws:,} draws each (seed {settings.seed})"
        + ("." if run.complete else f"; the run was stopped short of its goal of {run.goal:,}."),
        f"The largest R-hat was {most_rhat:.3f}.",
    ]
    if not spec.fixed.all():
        found, refuted = ("different", "the same") if spec.groups else ("present", "absent")
        sentences += [
            f"The largest Monte Carlo error of an inclusion probability was {most_mcse:.3f}.",
            f"A pair was called {found} if its inclusion Bayes factor exceeded 10, {refuted} if that was below 1/10, "
            "and undecided otherwise.",
            *applying(
                (spec.partitioned, "Each group's edges were called present, absent or undecided by the same rule."),
                (
                    spec.partitioned and spec.stated_probabilities is not None,
                    "The Bayes factor for any difference set none at all against the same prior with its odds "
                    "multiplied by an unknown factor, uniform between 0 and 1.",
                ),
                (
                    any(table.blind_spots is not None and table.blind_spots.any() for table in spec.tables),
                    "A pair was also left undecided where the data could not show its link as one weight.",
                ),
            ),
            "Estimates and their central 95% credible intervals average over graphs.",
        ]
    software = ", ".join(f"{name} {number}" for name, number in run.versions.items())
    return " ".join([*sentences, *results, f"The software was {software}."])


def findings(checks: dict[str, Check | None], communities: Communities | None) -> list[str]:
    """What the model checks found, by the words for where, and how the communities were found if the user gave none."""
    sentences = []
    for where, check in checks.items():
        if check is None:
            sentences.append(f"The model's fit was not checked{where}.")
        else:
            outcome = " ".join(["found misfit.", *check.findings]) if check.findings else "found no misfit."
            sentences.append(f"Posterior predictive checks of margins, correlations and calibration{where} {outcome}")
    if communities is not None and communities.partition.notna().any():
        sentences.append(
            "Communities were found by the Louvain method on the absolute standardized weights of posterior draws, "
            f"keeping the partition with the highest modularity on their mean. {communities.finding}"
        )
    return sentences


def _data(spec: Spec) -> str:
    table = spec.tables[0]
    if spec.groups:
        sizes = ", ".join(f"{name}: {own.rows:,} rows" for name, own in zip(spec.groups, spec.tables, strict=True))
        return f"in {len(spec.groups)} {'groups' if table.design else 'independent groups'} ({sizes})"
    if table.correlation is not None:
        return f"from the correlation matrix of {table.rows:,} rows"
    if table.rows < table.rows_given:
        return f"from {table.rows:,} of {table.rows_given:,} rows"
    return f"from {table.rows:,} rows" if table.rows else "without data, to show what the priors imply"


def _covariates(spec: Spec) -> list[str]:
    names = ", ".join(spec.tables[0].covariates)
    return applying(
        (names, f"We adjusted for {names}: each was linked to every variable, and is not part of the network."),
        (
            any(variable.role == "curve" for variable in spec.variables),
            "A continuous covariate entered through its normal score and up to three curves of that score.",
        ),
    )


def _dispersion(spec: Spec) -> list[str]:
    return applying(
        (spec.tables[0].design, f"Rows were {spec.tables[0].design}."),
        (
            spec.dispersion != 1,
            f"The data varied {spec.dispersion:.2f} times as much as the model implies (the mean design effect of the "
            "pairs' products of residuals), so the likelihood was raised to the inverse of that factor, which leaves "
            f"{spec.effective_rows:,.0f} effective rows.",
        ),
        (
            spec.difference_leftovers is not None or (not spec.groups and spec.tables[0].leftovers is not None),
            "Each pair's interval and Bayes factor were further corrected for its own design effect.",
        ),
        (
            spec.level_difference_leftovers is not None,
            "Design effects were those of differences between groups, and of the weights that groups share, and so "
            "allowed for any cluster that spans groups.",
        ),
    )


def _gaps(spec: Spec) -> list[str]:
    if any(table.rows and not len(table.values) and table.correlation is None for table in spec.tables):
        return ["[State here how many cells were missing: this fit was saved without its data.]"]
    measured = [variable.role != "curve" for variable in spec.variables]
    gaps = sum(int(np.isnan(table.values[:, measured]).sum()) for table in spec.tables)
    sentence = f"We imputed {counted(gaps, 'missing cell')} within the sampler, assuming them missing at random."
    return [sentence] if gaps else []


def _scale(spec: Spec) -> list[str]:
    layout, origin = spec.layout, "mean" if spec.standardize else "lowest category (or Blume-Capel baseline)"
    nodes = spec.tables[0].nodes
    margins = {v.name: v.margin for v in nodes if v.margin is not None}
    plain = any(not v.discrete and v.margin is None for v in nodes)
    return applying(
        (
            margins,
            f"{'Continuous variables' if not plain else joined(list(margins), 50)} entered only through the order of "
            "their values, as unknown increasing functions of the model's Normal variables.",
        ),
        (
            any(margin.redrawn.any() for margin in margins.values()),
            "Large blocks of tied values were treated as intervals, and redrawn within the sampler.",
        ),
        (
            plain,
            f"{'The other continuous' if margins else 'Continuous'} variables were "
            f"{'standardized' if spec.standardize else 'centred'}.",
        ),
        (
            any(v.discrete and not v.nominal for v in nodes),
            f"Binary and ordinal variables were scored in category steps from their {origin}.",
        ),
        (
            any(v.nominal for v in nodes),
            "A nominal variable with K categories had K − 1 contrasts, whose weights with another variable were "
            "present or absent together, and are reported as one size with no sign.",
        ),
        (True, "A weight is half the coefficient of the product of two scores in the log density."),
        (layout.q > 1, "For two continuous variables, that is minus half their entry of the precision matrix."),
        (
            True,
            "A standardized weight is twice the weight times both variables' conditional standard deviations, "
            f"which is a partial correlation{' or its analogue' if layout.p else ''}.",
        ),
    )
