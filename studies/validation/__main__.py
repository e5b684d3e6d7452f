"""Run the validation study and print its tables in Markdown."""

import argparse
from pathlib import Path

from studies.cases import Cases
from studies.validation import (
    calibration,
    communities,
    coverage,
    distortions,
    groups,
    hard_cases,
    real_data,
    references,
)
from studies.validation.study import Study

PARTS = {
    "real": real_data.resampled_tables,
    "recoded": real_data.recoded_tables,
    "distorted": distortions.independent_rows,
    "surveys": real_data.survey_samples,
    "clustered": distortions.clustered_rows,
    "exact": references.against_exact,
    "bgms": references.against_bgms,
    "coverage": coverage.on_fitted_networks,
    "missing": coverage.with_missing_cells,
    "calibration": calibration.simulation_based,
    "prior": calibration.hierarchical_prior,
    "hard": hard_cases.against_the_truth,
    "hard-exact": hard_cases.against_the_exact_sum,
    "wide": hard_cases.more_variables_than_rows,
    "group-prior": groups.without_data,
    "odd-group": groups.one_odd_group,
    "one-population": groups.one_population,
    "splits": groups.random_splits,
    "clustered-splits": groups.clustered_splits,
    "differences": groups.known_differences,
    "communities": communities.planted_or_none,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m studies.validation", description=__doc__)
    parser.add_argument("--material", type=Path, help="a folder whose data/ adds real tables as cases")
    parser.add_argument("--only", choices=PARTS, action="append", help="a part to run; may be repeated")
    parser.add_argument("--replicates", type=int, help="for every row, in place of its own number")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; by default one for each core")
    arguments = parser.parse_args()
    if arguments.replicates is not None and arguments.replicates < 2:
        parser.error("a Monte Carlo error needs at least 2 replicates")
    study = Study(Cases(arguments.material), arguments.replicates, arguments.jobs)
    for name in arguments.only or PARTS:
        print(f"\n## {name}\n")
        for index, row in enumerate(PARTS[name](study)):
            lines = [row.keys(), ["---"] * len(row)] * (index == 0) + [row.values()]
            print("\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines), flush=True)


if __name__ == "__main__":
    main()
