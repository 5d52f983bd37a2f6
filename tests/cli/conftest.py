import json
from dataclasses import dataclass

import pandas as pd
import pytest

from bayes_lecture.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def run(capfd):
    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capfd.readouterr())

    return run


@pytest.fixture
def fit(run):
    """The JSON of a fit that must succeed."""

    def fit(*arguments):
        outcome = run("fit", *arguments, "--json")
        assert outcome.status == 0, outcome.err
        return outcome.json

    return fit


@pytest.fixture
def refusal(run):
    """The message of a command that must be refused."""

    def refusal(*arguments):
        outcome = run(*arguments)
        assert (outcome.status, outcome.out) == (2, "")
        assert "Traceback" not in outcome.err
        return outcome.err

    return refusal


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return tmp_path / name

    return save
