"""The flags that commands share, in groups, and the Python arguments that each group stands for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from edgewise.cli.parsing import by_column, edge_prior, law, listed
from edgewise.data.types import BlumeCapel, Ordinal
from edgewise.errors import DataError
from edgewise.model.priors.stated import DEFAULT_EDGES, Priors

CONNECT_SECONDS = 10
Texts = list[str] | None
Format = Annotated[
    Literal["table", "csv", "json"] | None, Option(help="By default a table on a terminal, and CSV elsewhere.")
]
Chains = Annotated[int, Option(metavar="N", help="Independent chains.")]
Seed = Annotated[int | None, Option(metavar="N", help="By default one is drawn, and the summary gives it.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Chains to run at once. It changes no draw.")]
CommunityFile = Annotated[
    Path | None, Option(metavar="FILE", help="A variable and its community on each line. By default they are found.")
]
SampleSize = Annotated[int | None, Option("--n", metavar="N", help="The sample size, if FILE is a correlation matrix.")]


@dataclass
class DataFlags:
    columns: Annotated[Texts, Option(metavar="A,B", help="Use only these columns.")] = None
    exclude: Annotated[Texts, Option(metavar="A,B", help="Leave these columns out.")] = None
    type: Annotated[Texts, Option(metavar="[NAME=]TYPE", help="ordinal, binary, nominal or continuous.")] = None
    order: Annotated[Texts, Option(metavar="[NAME=]LOW,MID,HIGH", help="The categories, lowest first.")] = None
    baseline: Annotated[Texts, Option(metavar="[NAME=]VALUE", help="Blume-Capel, around this category.")] = None
    missing: Annotated[Literal["impute", "drop"], Option(help="Impute missing cells, or drop their rows.")] = "impute"
    missing_values: Annotated[Texts, Option(metavar="[NAME=]99,-9", help="Codes that mean 'no answer'.")] = None
    transform: Annotated[bool, Option(help="Use only the order of a continuous column's values.")] = True
    adjust: Annotated[Texts, Option(metavar="A,B", help="Hold these columns fixed, outside the network.")] = None
    sample_weight: Annotated[str | None, Option(metavar="NAME", help="The column of sampling weights.")] = None
    cluster: Annotated[Texts, Option(metavar="A,B", help="Rows that share these columns are dependent.")] = None
    strata: Annotated[Texts, Option(metavar="A,B", help="The strata in which clusters or rows were sampled.")] = None
    independent: Annotated[bool, Option("--independent", help="Insist that the rows are independent.")] = False
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="Which sheet, file in a .zip or data frame in an .RData to read.")
    ] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="Of the file's text, such as cp1251.")] = None
    header: Annotated[int | None, Option(metavar="N", help="The row of names, from 1. By default it is found.")] = None

    def arguments(self) -> dict[str, Any]:
        if self.independent and self.cluster:
            raise DataError("Give --cluster or --independent, not both.")
        codes: dict[str | None, list[str]] = {}
        for name, values in by_column(self.missing_values):
            codes.setdefault(name, []).extend(listed(values))
        return {
            "columns": listed(*self.columns) if self.columns else None,
            "exclude": listed(*self.exclude) if self.exclude else None,
            "types": self._types(),
            "transform": self.transform,
            "adjust": listed(*self.adjust or []),
            "sample_weight": self.sample_weight,
            "cluster": False if self.independent else listed(*self.cluster or []),
            "strata": listed(*self.strata or []),
            "missing": self.missing,
            "missing_values": codes,
            "sheet": self.sheet,
            "encoding": self.encoding,
            "header": self.header,
        }

    def _types(self) -> dict[str | None, Any]:
        types: dict[str | None, Any] = dict(by_column(self.type))
        orders = {name: listed(text) for name, text in by_column(self.order, values_may_hold_equals=True)}
        baselines = dict(by_column(self.baseline))
        for name in [*orders, *baselines]:
            if types.get(name) == "continuous":
                raise DataError(f"{'Every column' if name is None else repr(name)} cannot be continuous and ordered.")
            order, baseline = orders.get(name, orders.get(None)), baselines.get(name, baselines.get(None))
            types[name] = Ordinal(order) if baseline is None else BlumeCapel(baseline, order)
        return types


@dataclass
class PriorFlags:
    prior_weights: Annotated[
        str, Option(metavar="LAW", help="The slab: normal:SCALE, cauchy:SCALE or beta-prime:A,B.")
    ] = "normal:1"
    prior_thresholds: Annotated[str, Option(metavar="LAW", help="dirichlet:A, beta-prime:A,B or normal:SCALE.")] = (
        "dirichlet:0.5"
    )
    prior_means: Annotated[str, Option(metavar="LAW", help="As for the slab.")] = "normal:1"
    prior_diagonal: Annotated[
        str, Option(metavar="LAW", help="exponential:ETA or gamma:SHAPE,ETA; rate=R in place of ETA.")
    ] = "exponential:1"
    prior_tilt: Annotated[
        float | None, Option(metavar="X", help="The determinant's power. By default half the log of its size.")
    ] = None
    prior_edges: Annotated[
        str | None,
        Option(
            metavar="LAW",
            help="A probability (0.5), a .csv matrix of them, beta-bernoulli:A,B, stochastic-block or fixed-count:K.",
        ),
    ] = None
    prior_spread: Annotated[Literal["conditional", "marginal"], Option(help="The SDs that scale the priors.")] = (
        "conditional"
    )
    hierarchical: Annotated[bool, Option("--hierarchical/--joint", help="The form of the graph's prior.")] = True

    def priors(self) -> Priors:
        return Priors(
            weights=law(self.prior_weights),
            thresholds=law(self.prior_thresholds),
            means=law(self.prior_means),
            diagonal=law(self.prior_diagonal),
            tilt=self.prior_tilt,
            edges=DEFAULT_EDGES if self.prior_edges is None else edge_prior(self.prior_edges),
            hierarchical=self.hierarchical,
            spread=self.prior_spread,
        )


@dataclass
class SamplingFlags:
    likelihood: Annotated[str, Option(metavar="NAME", help="auto, full, tempered or pseudo.")] = "auto"
    normaliser: Annotated[str, Option(metavar="NAME", help="auto, exact or simulated.")] = "auto"
    sampler: Annotated[str, Option(metavar="NAME", help="auto, nuts, gibbs or metropolis.")] = "auto"
    chains: Chains = 4
    warmup: Annotated[int | None, Option(metavar="N", help="Warm-up iterations a chain.")] = None
    draws: Annotated[int | None, Option(metavar="N", help="Draws a chain. By default, until it is precise.")] = None
    seed: Seed = None
    jobs: Jobs = None
    progress: Annotated[bool | None, Option(help="A progress bar. By default, on a terminal.")] = None
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run the chains on this Dask cluster.")] = None

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "scheduler"}

    @contextmanager
    def cluster(self) -> Iterator[None]:
        if self.scheduler is None:
            yield
            return
        import joblib

        try:
            from distributed import Client

            client = Client(self.scheduler, timeout=CONNECT_SECONDS)
        except ImportError as error:
            raise DataError("--scheduler needs Dask: install edgewise with its [cluster] extra.") from error
        except (OSError, ValueError) as error:
            raise DataError(f"Cannot reach a Dask scheduler at {self.scheduler!r}: {error}.") from error
        with client, joblib.parallel_config(backend="dask"):
            yield


@dataclass
class OutputFlags:
    format: Annotated[
        Literal["table", "csv", "json", "summary"] | None,
        Option(help="By default a table on a terminal, and CSV elsewhere. With summary, no table of pairs."),
    ] = None
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write the fit, tables, figures and a report here. It resumes.")
    ] = None
    communities: CommunityFile = None
    no_data: Annotated[bool, Option("--no-data", help="Leave the data out of fit.nc.")] = False
    overwrite: Annotated[bool, Option("--overwrite", help="Replace what another run left in DIR.")] = False
