"""Tables that are long enough to be tallied, or read twice."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table(monkeypatch):
    """Repetitive at both ends, with a stretch of many groups between, and some gaps."""
    monkeypatch.setattr("bayes_lecture.tables.table.BATCH_ROWS", 2000)
    monkeypatch.setattr("bayes_lecture.tables.tally.LEAST_SHRINKAGE", 8)
    rng = np.random.default_rng(0)
    groups = np.concatenate([rng.integers(0, 3, 30_000), rng.integers(0, 300, 3000), rng.integers(2, 7, 30_000)])
    frame = pd.DataFrame({"g": groups.astype(str), "y": rng.choice(["1", "0"], len(groups), p=[0.3, 0.7])})
    return frame.mask(rng.integers(0, 100, (len(frame), 1)) == [0, 1])


@pytest.mark.parametrize("held_bytes", [1, 2**25], ids=["read twice", "read once"])
def test_tallies_give_what_pandas_counts(table, fit, save, monkeypatch, held_bytes):
    monkeypatch.setattr("bayes_lecture.cli.fit_lecture._KEPT_BYTES", held_bytes)
    counts = pd.crosstab(table["g"], table["y"])
    coin, die = (fit(model, save(table), "--by", "g") for model in ("coin", "dice"))
    assert coin["skipped_rows"] == die["skipped_rows"] == len(table) - len(table.dropna())
    for flips, rolls in zip(coin["groups"], die["groups"], strict=True):
        failures, successes = counts.loc[flips["labels"]["g"]] + 1
        assert flips["posterior"]["theta"] == {"alpha": successes, "beta": failures}
        assert rolls["posterior"]["theta"] == {"a": [failures, successes]}
    assert len(coin["groups"]) == len(counts)


def test_tallying_leaves_the_stored_state_as_it_is(table, fit, save, monkeypatch):
    tallied = fit("coin", save(table), "--by", "g")
    monkeypatch.setattr("bayes_lecture.cli.lecture_table.tallied", lambda batch: batch)
    assert fit("coin", save(table), "--by", "g") == tallied


def test_tallied_rows_pass_the_check(table, fit, save):
    assert fit("coin", save(table[:30_000]), "--by", "g", "--check")["check"]["verdict"] == "pass"


@pytest.mark.parametrize("options", [["coin"], ["dice", "--prior", "categories=0,1"]])
def test_a_bad_value_among_tallied_rows_is_named_where_it_first_occurs(table, refusal, save, options):
    table.loc[[50_000, 50_003, 60_000]] = [["6", "7"], ["2", "7"], ["2", "3"]]
    message = refusal("fit", options[0], save(table), "--by", "g", *options[1:])
    assert "row 50001: '7'" in message


def test_a_bad_label_at_the_top_is_found_before_the_rest_is_read(refusal, save):
    path = save("y\n0\nmaybe\n" + "1\n" * 3_000_000 + '"unclosed\n1\n')
    assert "row 2: 'maybe'" in refusal("fit", "coin", path)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_pipe_is_not_a_failed_check(save, options):
    command = [sys.executable, "-m", "bayes_lecture", "fit", "coin", save("y\n1\n"), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 141


def test_a_closed_form_imports_only_what_it_uses(save):
    unused = {"scipy.optimize", "scipy.integrate", "scipy.stats", "fastexcel", "matplotlib", "numba"}
    script = f"""
import sys
from bayes_lecture.cli import fit, main
assert not {{"pymc", "scipy"}} & sys.modules.keys(), "a slip in the options would wait for these imports"
assert main(["fit", "coin", sys.argv[1], "--by", "g"]) == 0
assert not {unused} & sys.modules.keys(), {unused} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script, save("g,y\na,1\nb,0\n")], check=True)


def test_groups_keep_their_rows_across_batches_and_days(fit, save, tmp_path, monkeypatch):
    monkeypatch.setattr("bayes_lecture.tables.table.BATCH_ROWS", 50)
    monkeypatch.setattr("bayes_lecture.data.labelling._MANY_LABELS", 1)
    rng = np.random.default_rng(0)
    days = [pd.DataFrame({"g": rng.integers(low, low + 40, 600), "y": rng.normal(size=600)}) for low in (25, 0)]
    for day in days:
        found = fit("gaussian_mean", save(day), "--by", "g", "--prior", "sigma=1", "--state", tmp_path / "state.json")
    means = pd.concat(days).groupby("g")["y"].mean()
    assert [group["labels"]["g"] for group in found["groups"]] == list(map(str, means.index))
    np.testing.assert_allclose([group["posterior"]["mu"]["mu"] for group in found["groups"]], means, rtol=1e-10)
