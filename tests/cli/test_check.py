import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

import bayes_lecture as bl
from bayes_lecture.models import NAMES, coin

COIN = """
import pymc as pm
with pm.Model() as model:
    pm.Bernoulli("y", pm.Beta("theta", 2, 2), observed=[1, 0, 0, 1, 1])
"""


@pytest.fixture
def draws_of(tmp_path):
    def draws_of(alpha, beta, count=1000):
        theta = np.random.default_rng(0).beta(alpha, beta, (4, count))
        tree = xr.DataTree.from_dict({"posterior": xr.Dataset({"theta": (("chain", "draw"), theta)})})
        tree.to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
        return tmp_path / "draws.nc"

    return draws_of


def test_every_lecture_model_passes_in_80_columns(run):
    outcome = run("check")
    assert outcome.status == 0
    assert max(map(len, outcome.out.splitlines())) <= 80
    assert all(f"{name}: pass" in outcome.out and name in outcome.err for name in NAMES)


def test_the_default_run_is_repeatable_and_the_seed_changes_it(run):
    first, second, other = (run("check", "coin", "--json", *seed).json for seed in ([], [], ["--seed", 1]))
    assert first == second
    assert first["models"] != other["models"]


@pytest.mark.parametrize(
    ("draws", "status", "verdict"), [((5, 4), 0, "pass"), ((4, 3), 1, "fail"), ((5, 4, 20), 3, "inconclusive")]
)
def test_the_status_follows_the_verdict(run, draws_of, draws, status, verdict):
    outcome = run("check", "coin", "--draws", draws_of(*draws), "--json")
    assert (outcome.status, outcome.json["verdict"]) == (status, verdict)
    text = run("check", "coin", "--draws", draws_of(*draws)).out
    assert f"coin: {verdict}" in text
    assert max(map(len, text.splitlines())) <= 80


def test_the_json_has_the_documented_keys(run, draws_of):
    document = run("check", "coin", "--draws", draws_of(5, 4), "--json", "--false-alarm-rate", 0.01).json
    assert (document["format"], document["version"]) == ("bayes-lecture check", 1)
    [model] = document["models"]
    assert model.keys() >= {"model", "verdict", "p_value", "reasons", "table"}
    assert model["false_alarm_rate"] == 0.01
    [row] = model["table"]
    assert (row["name"], row["exact_mean"]) == ("theta", pytest.approx(5 / 9))
    assert row.keys() >= {"sampled_mean", "exact_sd", "sampled_sd", "error_in_mcse", "ess_bulk", "r_hat", "verdict"}


def test_a_file_that_prints_leaves_the_json_alone(run, save, draws_of):
    save("GREETING = 'hello'", "neighbour_of_a_model.py")
    chatter = "import os, neighbour_of_a_model as n\nprint(n.GREETING)\nos.write(1, b'raw')\n"
    path = save(chatter + COIN + "if __name__ == '__main__':\n    1 / 0\n", "chatty.py")
    outcome = run("check", path, "--draws", draws_of(5, 4), "--json")
    assert outcome.json["verdict"] == "pass"
    assert "hello" in outcome.err


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\n1 / 0", "line 2, raised ZeroDivisionError"),
        ("raise SystemExit(0)", "raised SystemExit"),
        ("def (", "SyntaxError"),
        ("model = 3", "must define a PyMC model"),
        (
            "import pymc as pm\nwith pm.Model() as model:\n"
            "    pm.Laplace('y', pm.Laplace('x', 0, 1, shape=50).sum(), 1, observed=1)",
            "No closed form",
        ),
    ],
)
def test_a_bad_file_is_refused(refusal, save, source, message):
    assert message in refusal("check", save(source, "bad.py"), "--json")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["con"], "coin, dice"),
        (["absent.py"], "No such file"),
        (["--draws", "x.nc"], "one model"),
        (["coin", "--draws", "absent.nc"], "absent.nc"),
        (["--seed", "-1"], "whole number"),
        (["--false-alarm-rate", "nan"], "between 0 and 1"),
        (["--plot", "figure.doc"], ".png"),
        (["--plot", "absent/figure.png"], "no folder"),
    ],
)
def test_bad_options_are_refused(refusal, arguments, message):
    assert message in refusal("check", *arguments)


def test_each_model_gets_its_own_plot(run, tmp_path):
    assert run("check", "coin", "uniform", "--plot", tmp_path / "out.png").status == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out-1-coin.png", "out-2-uniform.png"]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "bayes_lecture", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--prior-from" in done.stdout
    assert not imported & {"pymc", "numpy", "pandas"}


def test_pooled_examples_are_checked(run, refusal, tmp_path):
    bl.solve(coin.pooled_example()).draw(random_seed=0).to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
    outcome = run("check", "coin", "--pooled", "--draws", tmp_path / "draws.nc")
    assert outcome.status == 0
    assert "strength" in outcome.out
    assert "coin, gaussian, poisson" in refusal("check", "dice", "--pooled")
