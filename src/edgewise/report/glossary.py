"""What each column of the report's tables means, by its heading."""

import math

from edgewise.results.summaries.evidence import MEASURABLE

GLOSSARY = {
    "Bayes factor": "How much better the data are predicted with this pair's weight (or difference) than without it. "
    f"Beyond {math.exp(MEASURABLE):.0f} either way it is decisive, and its size is not measured.",
    "Inclusion": "The probability, given the data, that this weight (or difference) is not zero.",
    "Standardized": "The weight on the scale of a partial correlation, which compares across types of variable. "
    "With a nominal variable it is a size, and has no sign.",
    "Weight": "In the model's own units, which depend on the two variables' scales.",
    "Reading": "What the difference means. Stronger is further from zero, whatever the sign.",
    "Lowest": "The lowest standardized weight that any group has.",
    "Highest": "The highest.",
    "Earlier": "The figure of the group that the contrast names second, which is subtracted.",
    "Later": "The figure of the group that it names first.",
    "R-hat": "How far the chains disagree about this pair: 1 if they agree fully. Above 1.05, draw more.",
    "Source category": "Each category's weight is on the scale of a binary variable's, and they sum to zero.",
    "Community": "A group of variables that are tied more strongly to each other than to the rest.",
    "Sure": "The share of draws that put the variable with at least half of the rest of its community.",
    "Strength": "The sum of the sizes of a variable's standardized weights.",
    "Expected influence": "The same sum, with signs. It leaves out edges to nominal variables, which have none.",
    "Bridge strength": "Strength, counting only edges to other communities.",
    "Bridge expected influence": "Expected influence, counting only edges to other communities.",
    "Closeness": "1 over the mean distance to the other variables, where an edge's length is 1 over its size.",
    "Betweenness": "The share of other pairs whose shortest path passes through the variable.",
    "Predictability": "The share of a variable's variance that the other variables explain.",
    "Chain": "One of several independent runs of the sampler. Their rows should look alike.",
    "Draws": "How many networks the chain kept, after its warm-up.",
    "Edges": "The mean number of edges (or differences) in a draw.",
    "Numerical failures": "Steps that rounding error spoiled, and that were rejected. A few do no harm.",
    "Acceptance": "The mean chance that a proposed step was taken. NUTS aims at 0.8, and Metropolis at 0.44.",
    "Divergences": "Steps in which NUTS lost the posterior's surface. Over 2% of the draws brings a warning.",
    "Mean depth": "NUTS takes about 2 to this power small steps for a draw. It affects only speed.",
    "Max depth": "The most that it took. The limit is 10.",
    "E-BFMI": "How freely NUTS moves between levels of energy. Below 0.3, it explores the tails slowly.",
    "States": "How many simulated rows stand in for the likelihood's normalising constant.",
    "Mixing sweeps": "The sweeps that this simulation needs to forget where it began.",
    "Distortion": "The simulation's error at a typical draw, in posterior SDs. Up to 0.5 is accepted.",
    "Shift": "The error that it leaves in this chain's posterior mean, in posterior SDs. Up to 0.15 is accepted.",
    "Effective states": "How many of the simulated rows count at a typical draw. At least 300 are required.",
}
