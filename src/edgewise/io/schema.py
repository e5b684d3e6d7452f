"""What a saved fit holds, by name. docs/saving.md describes the format.

To store a new field, give it a default and add a line here: older files then open with that default. The names are
the format's, so a field that is renamed in the code keeps its old name as `stored_as`.
"""

from typing import NamedTuple


class Stored(NamedTuple):
    field: str
    about: str
    along: tuple[str, ...] = ()  # an array's dimensions. Anything else is stored as JSON
    stored_as: str = ""

    @property
    def name(self) -> str:
        return self.stored_as or self.field

    @property
    def is_data(self) -> bool:
        """Whether `save(data=False)` leaves it out."""
        return "row" in self.along or self.field == "correlation"


RUN = (
    Stored("likelihood", "the one that was used", stored_as="likelihood_used"),
    Stored("reason", "for that choice", stored_as="likelihood_reason"),
    Stored("goal", "draws a chain in the round under way"),
    Stored("adaptive", "whether rounds follow until the result is precise"),
    Stored("failed_chains", "a sentence on each"),
)
SETTINGS = (
    Stored("likelihood", "as asked for"),
    Stored("normaliser", "as asked for"),
    Stored("sampler", "the one that was used"),
    Stored("chains", "that were started"),
    Stored("warmup", "iterations a chain"),
    Stored("seed", "given or drawn"),
)
SPEC = (
    Stored("standardize", "whether the priors are on standard scores"),
    Stored("groups", "the names of those compared"),
    Stored("partitioned", "whether compared groups fall into sets on each pair; if not, they differ by contrasts"),
    Stored("shared_probability", "of an edge, on a pair where compared groups are all the same"),
    Stored("dispersions", "by group: its likelihood is raised to one over this"),
    Stored("bounds_factors", "whether Bayes factors too large to measure are given as bounds"),
    Stored("least_inclusion", "that the verdict `present` needs, as well as its Bayes factor"),
    Stored("difference_leftovers", "design effect of a difference, over the dispersion", ("network_pair",)),
    Stored("level_leftovers", "design effect of a variable's level, over the dispersion", ("table", "node")),
    Stored("level_difference_leftovers", "the same for a difference in level", ("node",)),
    Stored("edge_probabilities", "prior probability of each edge, where stated by pair", ("source", "target")),
)
SCALES = (
    Stored("slab", "multiplies the slab's scale on each weight of a score", ("score",), "slab_factor"),
    Stored("thresholds", "stretches the prior on thresholds", ("discrete_score",), "threshold_factor"),
    Stored("diagonal", "its square divides the rate of the diagonal's prior", ("continuous",), "diagonal_factor"),
)
TABLE = (
    Stored("rows", "used"),
    Stored("rows_given", "before any were dropped"),
    Stored("notes", "what was assumed or done on the way in"),
    Stored("values", "steps or values, NaN where missing", ("row", "variable"), "cells"),
    Stored("positions", "among the rows given, from 0", ("row",)),
    Stored("correlation", "stands in for the rows", ("source", "target")),
    Stored("weights", "sampling weights, which average 1", ("row",), "sample_weight"),
    Stored("clusters", "each row's, numbered", ("row",)),
    Stored("strata", "each row's, numbered", ("row",)),
    Stored("design", "the weights, clusters and strata, in words"),
    Stored("warnings", "signs that the rows are not independent"),
    Stored("leftovers", "design effect of a pair, over the dispersion", ("network_pair",)),
    Stored("blind_spots", "1: never seen to vary together; 2: dependence of another shape", ("network_pair",)),
)
# Each of these is an array along `variable`. A tuple is stored as JSON.
VARIABLE = (
    Stored("name", "the column's name", stored_as="variable"),
    Stored("kind", "its type"),
    Stored("role", "a node of the network, or held fixed"),
    Stored("label", "its description in the data file"),
    Stored("value_labels", "codes and their words, from a statistics program's file"),
    Stored("missing_codes", "that stood for no answer"),
    Stored("categories", "the user's own values, one for each step"),
    Stored("shares", "of a nominal variable's categories"),
    Stored("ranked", "whether only the order of its values counts"),
    Stored("baseline", "the step that Blume-Capel thresholds are measured from"),
    Stored("center", "mean of the steps or values"),
    Stored("scale", "SD of the steps or values"),
)
# Each of these holds the variables' arrays end to end, with their lengths in NAME_count.
MARGIN = (
    Stored("values", "a transformed column's values, ascending", stored_as="margin_values"),
    Stored("scores", "the score of each value", stored_as="margin_scores"),
    Stored("cuts", "the scores at which one value gives way to the next", stored_as="margin_cuts"),
    Stored("redrawn", "whether a value's scores are redrawn between its cuts", stored_as="margin_redrawn"),
)
# From here on, each is stored for every chain: along `chain`, or end to end where it is along one of END_TO_END.
END_TO_END = ("edge", "edge_slot")
DRAWS = (
    Stored("dense", "the parameters that every draw has, in standard scores", ("draw", "parameter"), "value"),
    Stored("counts", "edges in each draw", ("draw",), "edge_count"),
    Stored("pairs", "the pair of each of those edges, chain after chain and draw after draw", ("edge",), "edge_pair"),
    Stored("values", "their weights or contrasts, in standard scores", ("edge_slot",), "edge_value"),
    Stored("labels", "each variable's block, under the block model", ("draw", "blocked_variable"), "block"),
)
TALLIES = (
    Stored("masses", "Rao-Blackwellised draws against and for each edge", ("pair", "state"), "mass"),
    Stored("weight_sums", "Rao-Blackwellised sum of each gated slot", ("slot",), "weight_sum"),
    Stored("numerical_failures", "moves that were rejected as not finite"),
)
EVIDENCE = (
    Stored("masses", "the part of mass that lies in whole batches", ("pair", "state"), "batched_mass"),
    Stored("batch_size", "draws in a batch"),
    Stored("batches", "inclusion in each batch", ("batch", "pair"), "batch_inclusion"),
)
CHECKS = (
    Stored("states", "in the simulated normaliser's sample", stored_as="normaliser_states"),
    Stored("mixing_sweeps", "that its simulation takes to forget", stored_as="normaliser_mixing_sweeps"),
    Stored("distortion", "error of the slope at a typical draw, in SDs", stored_as="normaliser_distortion"),
    Stored("shift", "error of the posterior mean at any one time, in SDs", stored_as="normaliser_shift"),
    Stored("lasting", "error that more draws do not average out, in SDs", stored_as="normaliser_lasting"),
    Stored("effort", "how often the run began again, for a finer normaliser", stored_as="normaliser_effort"),
)
# The columns of `edges()` or `differences()` that are stored as square tables, for other programs to read.
ESTIMATES = ("weight", "weight_sd", "lower", "upper", "standardized", "inclusion", "inclusion_mcse", "log_bayes_factor")
