"""An editable install finds any folder, but `pip install .` only the packages that are listed."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_package_is_listed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]["packages"]
    folders = {path.parent.relative_to(ROOT) for path in (ROOT / "bayes_lecture").rglob("*.py")}
    assert set(listed) == {"bayes_lecture.models", *(".".join(folder.parts) for folder in folders)}
