"""Write the version 1 file that every later release must open: `python tests/data/make_version_1.py`.

Run it only before version 1 is released. After that, a new format gets a new file beside this one.
"""

from pathlib import Path

import pandas as pd

import edgewise as ew

HERE = Path(__file__).parent

data = pd.read_csv(HERE.parents[1] / "examples" / "anes96.csv")[["selfLR", "age", "income", "vote"]].iloc[::15][:60]
data = data.assign(vote=data.vote.map({0: "Clinton", 1: "Dole"}), age=data.age.mask(data.index == 15))
fit = ew.fit(data, types={"income": "continuous"}, likelihood="tempered", chains=2, draws=20, seed=1)
fit.save(HERE / "version_1.nc", overwrite=True)
columns = ["source", "target", "weight", "lower", "upper", "standardized", "inclusion", "log_bayes_factor"]
fit.edges()[columns].to_csv(HERE / "version_1.csv", index=False)
