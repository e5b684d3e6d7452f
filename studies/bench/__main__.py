"""Print the tables of docs/speed.md: `python -m studies.bench [PART ...] [--material FOLDER]`.

Run it on an idle machine.
"""

import argparse
from pathlib import Path

from studies.bench import efficiency, growth, options, peers, questionnaires, timings
from studies.cases import Cases

PARTS = {
    part.__name__: part
    for part in (
        efficiency.same_posterior,
        efficiency.default_settings,
        efficiency.side_by_side,
        peers.gaussian_peers,
        timings.default_fits,
        timings.large_fits,
        questionnaires.subsets,
        questionnaires.between_seeds,
        timings.kernels,
        timings.features,
        options.real_data_options,
        growth.growth,
        timings.start_up,
    )
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--material", type=Path, help="a folder with data/ and bench/, which add cases")
parser.add_argument("parts", nargs="*", metavar="part", help=", ".join(PARTS))
parser.add_argument("--cases", nargs="+", help="in place of each part's usual ones")
parser.add_argument("--seed", type=int, default=0, help="of the synthetic inputs; 0 gives those of a recorded baseline")
parser.add_argument("--rscript", help="the Rscript command of an R that has bgms or BDgraph, to run them here")
arguments = parser.parse_args()
material = Cases(arguments.material, arguments.seed)
for name in arguments.parts or PARTS:
    table = PARTS[name](material, arguments.cases, arguments.rscript)
    print(f"\n## {name}\n\n{table.to_string(float_format='{:.2f}'.format, na_rep='')}\n", flush=True)
