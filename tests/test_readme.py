"""The README's first screen runs as it is printed."""

import re
from pathlib import Path


def test_the_opening_example():
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], names)
    assert abs(names["image"] - 100).max() < 3
    assert len(names["table"]["typical"]) == 50
    assert 0 < names["alarms"].sum() < 30
    assert names["verdict"] == "higher"
