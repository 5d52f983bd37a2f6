import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

STORED = Path(__file__).parent / "format_1"
FITS = {
    "coin": ["coin", "--column", "won", "--prior", "alpha=2"],
    "binomial": ["coin", "--column", "k", "--trials", "n"],
    "dice": ["dice", "--column", "face"],
    "word_counts": ["word_counts", "--column", "k", "--column", "n"],
    "uniform": ["uniform", "--column", "far"],
    "gaussian_mean": ["gaussian_mean", "--column", "far", "--prior", "sigma=2", "sigma0=inf"],
    "gaussian": ["gaussian", "--column", "far"],
    "multivariate_gaussian": ["multivariate_gaussian", "--column", "far", "--column", "x"],
}


def day(groups, faces):
    rng, rows = np.random.default_rng(len(groups)), len(groups)
    return pd.DataFrame(
        {
            "g": groups,
            "h": "a, b",
            "won": rng.choice(["W", "L"], rows),
            "k": rng.integers(0, 5, rows),
            "n": rng.integers(5, 9, rows),
            "face": np.resize(faces, rows),
            "far": 1e9 + rng.normal(size=rows),
            "x": [np.nan, *rng.normal(size=rows - 1)],
        }
    )


# Group 2 is improper until Tuesday, 7 stays so, 9 is absent on Tuesday, and 1 and face 3 are new then.
MONDAY = day([10] * 6 + [2, 7] + [9] * 5, [2, 10])
TUESDAY = day([10] * 3 + [1] * 5 + [2] * 6, [3, 2])


def assert_close(actual, expected):
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for key in expected:
            assert_close(actual[key], expected[key])
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair)
    else:
        assert actual == (pytest.approx(expected, rel=1e-10, abs=0) if isinstance(expected, float) else expected)


def results(document):
    groups = [{key: x[key] for key in ("labels", "rows", "posterior", "note")} for x in document["groups"]]
    return {key: document[key] for key in ("rows", "skipped_rows", "log_evidence", "variables")} | {"groups": groups}


@pytest.mark.parametrize("by", [[], ["--by", "g"], ["--by", "h", "--by", "g"]], ids=len)
@pytest.mark.parametrize("name", FITS)
def test_two_days_in_turn_equal_both_at_once(fit, save, name, by):
    model, *options = FITS[name]
    monday = save(fit(model, save(MONDAY), *by, *options), "monday.json")
    in_turn = fit(model, save(TUESDAY), "--prior-from", monday)
    at_once = fit(model, save(pd.concat([MONDAY, TUESDAY])), *by, *options)
    assert_close(results(in_turn), results(at_once))


@pytest.mark.parametrize("name", FITS)
def test_files_of_format_1_still_continue(fit, save, name):
    """The stored files are Monday by g. Never write them again: users have files like them."""
    model, *options = FITS[name]
    in_turn = fit(model, save(TUESDAY), "--prior-from", STORED / f"{name}.json")
    at_once = fit(model, save(pd.concat([MONDAY, TUESDAY])), "--by", "g", *options)
    assert_close(results(in_turn), results(at_once))


def test_each_day_may_bring_its_own_words(fit, save):
    monday = save(fit("word_counts", save("ball,vote\n3,1\n")), "monday.json")
    in_turn = fit("word_counts", save("net,ball\n2,5\n"), "--prior-from", monday)
    assert_close(results(in_turn), results(fit("word_counts", save("ball,vote,net\n3,1,0\n5,0,2\n"))))


def test_a_day_without_rows_changes_nothing_and_can_be_checked(fit, save):
    monday = fit("coin", save("y\nH\nT\nH\n"))
    tuesday = fit("coin", save("y\n"), "--prior-from", save(monday, "monday.json"), "--check")
    assert tuesday["state"] == monday["state"]
    assert tuesday["check"]["verdict"] == "pass"


def test_the_meaning_of_an_outcome_carries_over(fit, refusal, save):
    monday = save(fit("coin", save("y\nH\nT\n")), "monday.json")
    assert fit("coin", save("y\nT\n"), "--prior-from", monday)["groups"][0]["posterior"]["theta"]["beta"] == 3
    assert "'F'" in refusal("fit", "coin", save("y\nT\nF\n"), "--prior-from", monday)


def test_a_file_survives_other_json_tools(fit, save, tmp_path):
    monday = fit("coin", save("y\n1\n"))
    rewritten = json.dumps(monday, sort_keys=True, indent=1).replace(".0,", ",").replace(".0\n", "\n")
    (tmp_path / "monday.json").write_text(rewritten, encoding="utf-16")
    assert fit("coin", save("y\n0\n"), "--prior-from", tmp_path / "monday.json")["rows"] == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-40], "not the whole output"),
        (lambda text: "[]", "not the output"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2"),
        (lambda text: text.replace('"counts": [[', '"counts": [[1'), "damaged"),
        (lambda text: text.replace('"state"', '"stat"'), "damaged"),
    ],
)
def test_a_damaged_file_is_refused(refusal, save, change, message):
    damaged = save(change((STORED / "coin.json").read_text()), "monday.json")
    assert message in refusal("fit", "coin", save(TUESDAY), "--prior-from", damaged)


@pytest.mark.parametrize(
    "arguments",
    [
        ["dice"],
        ["coin", "--by", "h"],
        ["coin", "--column", "k"],
        ["coin", "--trials", "n"],
        ["coin", "--success", "L"],
    ],
)
def test_another_kind_of_fit_is_refused(refusal, save, arguments):
    model, *options = arguments
    assert "earlier fit" in refusal("fit", model, save(TUESDAY), *options, "--prior-from", STORED / "coin.json")


def test_the_state_holds_no_row(fit, save):
    rows = MONDAY[MONDAY["g"] > 8]
    for name in ("gaussian", "multivariate_gaussian"):
        model, *options = FITS[name]
        [record] = fit(model, save(rows), "--by", "g", *options)["state"]["statistics"]["y"]
        assert not np.isin(record["origin"], rows[["far", "x"]]).any()


@pytest.fixture
def parquet(tmp_path):
    def parquet(name, **columns):
        pd.DataFrame(columns).to_parquet(tmp_path / name)
        return tmp_path / name

    return parquet


TIMES = pd.to_datetime(["2024-01-02 03:04:05.500"])
ONE_LABEL = {
    "nanoseconds, then microseconds": (TIMES.as_unit("ns"), TIMES.as_unit("us")),
    "a day, then text": (TIMES.normalize(), "2024-01-02"),
    "a time, then text": (TIMES.tz_localize("UTC"), "2024-01-02T03:04:05.500+00:00"),
    "an integer, then text": ([1], "1.0"),
    "text, then an integer": ("1.0", [1]),
    "a boolean, then text": ([True], "TRUE"),
}
OWN_COIN = """
import numpy as np, pymc as pm
with pm.Model(coords={"g": []}) as model:
    pm.Bernoulli("y", pm.Beta("p", 1, 1, dims="g")[pm.Data("i", np.zeros(0, int))], observed=np.zeros(0))
"""


@pytest.mark.parametrize("is_own", [False, True], ids=["lecture", "own model"])
@pytest.mark.parametrize("days", ONE_LABEL.values(), ids=ONE_LABEL)
def test_one_label_in_two_types_is_one_group(fit, save, parquet, tmp_path, days, is_own):
    model = save(OWN_COIN, "coin.py") if is_own else "coin"
    for y, label in enumerate(days):
        table = save(f"g,y\n{label},{y}\n") if isinstance(label, str) else parquet("day.parquet", g=label, y=[y])
        document = fit(model, table, "--by", "g", "--state", tmp_path / "state.json")
    assert [x["rows"] for x in document["groups"]] == [2]


def test_labels_of_format_1_find_their_groups(fit, refusal, save, parquet):
    """One stored file has a success at TIMES, in nanoseconds. The other has one each for Lyon and lyon."""
    table = parquet("day.parquet", g=TIMES.as_unit("us"), y=[0])
    assert [x["rows"] for x in fit("coin", table, "--prior-from", STORED / "times.json")["groups"]] == [2]
    twins = "--prior-from", STORED / "twins.json"
    assert [x["rows"] for x in fit("coin", save("g,y\nlyon,0\n"), *twins)["groups"]] == [1, 2]
    assert "--merge-labels" in refusal("fit", "coin", save("g,y\nLYON,0\n"), *twins)


def test_a_stored_mu0_without_sigma0_keeps_its_flat_prior(fit, save):
    """The stored file is of the value 1, with sigma=1 and mu0=50."""
    [group] = fit("gaussian_mean", save("y\n3\n"), "--prior-from", STORED / "lone_mu0.json")["groups"]
    assert group["posterior"]["mu"]["mu"] == pytest.approx(2)
