"""`fit --baseline` and `--smallest`."""

import io

import pandas as pd
import pytest

import bayes_lecture as bl
from bayes_lecture.models import coin

EXACT = bl.solve(coin.model([22, 30, 12], trials=40, by=["1", "2", "10"]))


@pytest.fixture
def command(save):
    table = pd.DataFrame({"arm": [10, 1, 2], "cured": [12, 22, 30], "of": 40})
    return "coin", save(table), "--column", "cured", "--trials", "of", "--by", "arm"


def test_every_format_has_the_contrast(run, fit, command, tmp_path):
    command, right = (*command, "--baseline", "2", "--rope", "0.05"), EXACT.contrast("theta", "2", 0.05)
    found = fit(*command, "--state", tmp_path / "state.json")
    by_arm = {group["labels"]["arm"]: group["contrast"] for group in found["groups"]}
    assert found["baseline"] == {"labels": {"arm": "2"}, "variable": "theta", "rope": 0.05, "error": 1e-6}
    assert by_arm["10"] == pytest.approx(right.loc["10"].to_dict())
    assert set(by_arm["2"].values()) == {None}
    assert bl.load(tmp_path / "state.json", coin.model([], trials=[], by=[]))["theta"].sel(group="10").alpha == 13

    table = pd.read_csv(io.StringIO(run("fit", *command, "--csv").out), index_col="arm")
    assert table.loc[1, list(right)].to_dict() == pytest.approx(right.loc["1"].to_dict())
    text = run("fit", *command).out
    assert "theta against 2" in text
    assert f"{right.loc['1', 'lift']:+.1%}" in text


def test_the_headings_say_which_end_is_best(run, fit, command):
    assert "P(smallest theta)" in run("fit", *command, "--smallest").out
    assert '"probability_smallest"' in run("fit", *command, "--smallest", "--csv").out
    assert fit(*command, "--smallest")["groups"][2]["rank"]["probability_smallest"] > 0.98


def test_a_bad_baseline_counts_no_rows(refusal, command, tmp_path):
    assert "'1', '2', '10'" in refusal("fit", *command, "--baseline", "3", "--state", tmp_path / "state.json")
    assert not (tmp_path / "state.json").exists()
    assert "--rope needs --baseline" in refusal("fit", *command, "--rope", "0.1")
    assert "two or more groups" in refusal("fit", *command[:-2], "--baseline", "1")
