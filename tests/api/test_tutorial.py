"""The tutorial's code runs, and what it asserts about the example holds."""

import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_tutorial_runs(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8"), re.DOTALL)
    exec("\n".join(blocks), {})
    assert {path.name for path in tmp_path.glob("anes96.*")} == {"anes96.nc", "anes96.html", "anes96.png"}
