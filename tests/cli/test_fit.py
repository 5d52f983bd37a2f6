import io
import sys

import numpy as np
import pandas as pd
import pytest

from bayes_lecture import limits
from bayes_lecture.cli import main

TRIAL = "arm,cured\nA,Yes\nA,no\nB,YES\nB,yes\nB,\nA,yes\n"


def by_label(document, variable="theta"):
    return {tuple(x["labels"].values()): x["posterior"][variable] for x in document["groups"]}


def test_a_coin_by_group(fit, save):
    document = fit("coin", save(TRIAL), "--column", "cured", "--by", "arm", "--prior", "alpha=2", "beta=3")
    assert by_label(document) == {("A",): {"alpha": 4, "beta": 4}, ("B",): {"alpha": 4, "beta": 3}}
    assert (document["rows"], document["skipped_rows"], document["success"].lower()) == (5, 1, "yes")
    first = document["groups"][0]
    assert (first["labels"], first["rows"]) == ({"arm": "A"}, 3)
    assert first["summary"]["theta"]["mle"] == pytest.approx(2 / 3)
    assert sum(x["rank"]["probability_best"] for x in document["groups"]) == pytest.approx(1)


def test_the_table_says_what_was_counted_and_skipped(run, save):
    out = run("fit", "coin", save(TRIAL), "--column", "cured", "--by", "arm", "--success", "no").out
    assert "Skipped 1 row" in out
    assert "Counted 'no' as success" in out
    assert "P(largest theta)" in out
    assert ["A", "theta", "3", "0.3333", "0.3333", "0.4", "0.2"] in [line.split()[:7] for line in out.splitlines()]


@pytest.mark.parametrize(
    ("model", "text", "options", "variable", "expected"),
    [
        ("coin", "k,n\n3,10\n4,5\n", ["--column", "k", "--trials", "n"], "theta", {"alpha": 8, "beta": 9}),
        ("dice", "face\n10\n2\n2\n", [], "theta", {"a": [3, 2]}),
        ("dice", "face\nb\n", ["--prior", "categories=c,b,a", "alpha=1,2,3"], "theta", {"a": [1, 3, 3]}),
        ("word_counts", "ball,vote\n3,0\n1,2\n", [], "theta", {"a": [5, 3]}),
        ("uniform", "y\n1\n7\n", [], "theta", {"alpha": 2, "m": 7}),
        ("gaussian_mean", "y\n1\n2\n3\n6\n", ["--prior", "sigma=4"], "mu", {"mu": 3, "sigma": 2}),
        ("gaussian", "y\n1\n2\n3\n", [], "variance", {"alpha": 1, "beta": 1}),
        (
            "multivariate_gaussian",
            "a,b\n1,0\n-1,0\n0,1\n0,-1\n",
            ["--column", "a", "--column", "b", "--prior", "kappa0=1", "nu0=2", "V0=[[0.5,0],[0,1]]"],
            "precision",
            {"nu": 6, "V": [[1 / 4, 0], [0, 1 / 3]]},
        ),
    ],
)
def test_every_lecture_model(fit, run, save, model, text, options, variable, expected):
    [posterior] = by_label(fit(model, save(text), *options), variable).values()
    assert posterior.keys() == expected.keys()
    for key, value in expected.items():
        np.testing.assert_allclose(posterior[key], value, atol=1e-12)
    assert variable in run("fit", model, save(text), *options).out


def test_a_die_from_standard_input_learns_a_late_category(fit, monkeypatch):
    monkeypatch.setattr("bayes_lecture.tables.table.BATCH_ROWS", 2)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"g,y\nx,b\nx,b\nx,b\nx,b\n,c\nx,a\n")))
    document = fit("dice", "-", "--by", "g")
    assert document["variables"]["theta"]["dims"] == {"category": ["a", "b"]}
    assert by_label(document) == {("x",): {"a": [2, 5]}}


def test_labels_sort_naturally_and_never_run_together(fit, save):
    labels = [("-3", "z"), ("2", "z"), ("10", "week 2"), ("10", "week 10"), ("a", 'b, "c"'), ("a, b", "c")]
    table = pd.DataFrame(labels[::-1], columns=["g", "h"]).assign(y=range(6, 0, -1))
    found = by_label(fit("uniform", save(table), "--by", "g", "--by", "h"))
    assert [(label, posterior["m"]) for label, posterior in found.items()] == list(
        zip(labels, range(1, 7), strict=True)
    )


def test_characters_that_look_alike_are_read_alike(fit, save):
    path = save("g,y\nNew York,\N{MINUS SIGN}3\nNew\N{NO-BREAK SPACE}York,-1\n")
    found = by_label(fit("gaussian_mean", path, "--by", "g", "--prior", "sigma=1"), "mu")
    assert found["New York",]["mu"] == pytest.approx(-2)


def test_parquet_gives_what_text_gives(fit, save, tmp_path):
    table = pd.DataFrame({"g": [10, 2, 2], "y": [True, False, True]})
    table.to_parquet(tmp_path / "data.parquet")
    assert (
        fit("coin", tmp_path / "data.parquet", "--by", "g")["groups"] == fit("coin", save(table), "--by", "g")["groups"]
    )


def test_an_improper_group_is_nan_with_its_reason(fit, run, save):
    path = save("g,y\na,1\na,2\na,4\nlone,5\n")
    proper, lone = fit("gaussian", path, "--by", "g")["groups"]
    assert proper["summary"]["mu"]["mean"] == pytest.approx(7 / 3)
    assert lone["summary"]["mu"]["mean"] is None
    assert "improper" in lone["note"]
    out = run("fit", "gaussian", path, "--by", "g").out
    assert "NaN for lone: improper" in out
    assert "not ranked" in out


def test_large_values_keep_the_digits_that_matter(run, save):
    assert "1000000000.2" in run("fit", "gaussian_mean", save("y\n1000000000.2\n"), "--prior", "sigma=0.1").out


@pytest.mark.filterwarnings("ignore:Glyph")
def test_labels_stay_text(run, save, tmp_path):
    labels = ["[red]x[/b]", ":smile:", "$\\frac$", "<b>"]
    path = save(pd.DataFrame({"[/g]": [*labels, "\x1b[2J"], "y": 1}))
    outcome = run("fit", "coin", path, "--by", "[/g]", "--check", "--plot", tmp_path / "figure.svg")
    assert outcome.status == 0
    assert all(label in outcome.out for label in ["[/g]", *labels])
    assert "\x1b" not in outcome.out
    assert (tmp_path / "figure.svg").stat().st_size


def test_many_groups_are_cut_from_the_table_but_not_from_the_json(fit, run, save, monkeypatch):
    monkeypatch.setattr("bayes_lecture.cli.fit_json._GROUPS_AT_ONCE", 250)
    path = save(pd.DataFrame({"g": range(600), "y": 1}))
    assert "100 more lines" in run("fit", "coin", path, "--by", "g").out
    assert list(by_label(fit("coin", path, "--by", "g"))) == [(str(g),) for g in range(600)]


@pytest.mark.parametrize(("limit", "model"), [("MOST_GROUPS", ["coin", "--by", "g"]), ("MOST_CATEGORIES", ["dice"])])
def test_limits_are_refused(refusal, save, monkeypatch, limit, model):
    monkeypatch.setattr(limits, limit, 2)
    column = "y" if model[0] == "coin" else "g"
    assert "limit" in refusal("fit", model[0], save("g,y\na,1\nb,1\nc,1\n"), "--column", column, *model[1:])


@pytest.mark.parametrize(
    ("model", "text", "options", "message"),
    [
        ("coin", TRIAL, [], "'arm', 'cured'"),
        ("coin", TRIAL, ["--column", "cure"], "'arm', 'cured'"),
        ("coin", TRIAL, ["--column", "arm"], "--success"),
        ("coin", TRIAL, ["--column", "cured", "--by", "Cured"], "used twice"),
        ("coin", TRIAL, ["--column", "cured", "--column", "arm"], "one --column"),
        ("coin", "y\n1\n", ["--prior", "a=2"], "alpha, beta"),
        ("coin", "y\n1\n", ["--prior", "alpha"], "NAME=VALUE"),
        ("coin", "y\n1\n", ["--prior", "alpha=x"], "must be a number"),
        ("coin", "y\n1\n", ["--prior", "alpha=-1"], "not negative"),
        ("coin", "y\n", [], "no rows"),
        ("coin", "y\nNA\n", [], "missing"),
        ("coin", "k,n\n1,2\n,2\n5,3\n", ["--trials", "n"], "Column 'k', row 3: 5"),
        ("coin", "k,n\n1,2\n1,2.5\n", ["--trials", "n"], "Column 'n', row 2: 2.5"),
        ("dice", "face\na\n", [], "categories="),
        ("dice", "green\nred\n", ["--prior", "categories=red,green"], "--no-header"),
        ("coin", "lived\ndied\n", ["--success", "lived"], "--no-header"),
        ("dice", "face\na\nb\n", ["--prior", "alpha=1,2"], "order"),
        ("dice", "y\na\nc\n", ["--prior", "categories=a,b"], "Column 'y', row 2: 'c'"),
        ("dice", "y\n1\n0\n", ["--prior", "categories=a,b"], "Column 'y', row 1: '1'"),
        ("word_counts", "a,b\n1,2\n1,0.5\n", [], "Column 'b', row 2: 0.5"),
        ("uniform", "wait\n1\n-1\n", [], "Column 'wait', row 2: -1"),
        ("gaussian", "y\n1\nfive\n", [], "Column 'y', row 2: 'five'"),
        ("gaussian", "y\n1\n", ["--success", "1"], "coin"),
        ("gaussian_mean", "y\n1\n", [], "sigma="),
    ],
)
def test_bad_input_is_refused(refusal, save, model, text, options, message):
    assert message in refusal("fit", model, save(text), *options)


def test_json_is_ascii_whatever_the_labels(run, save):
    column, labels = 'a "b" \\ é', ["\u2028x\ny", "São Tomé 🎲"]
    outcome = run("fit", "coin", save(pd.DataFrame({column: labels, "y": 1})), "--by", column, "--json")
    assert outcome.out.isascii()
    assert [x["labels"] for x in outcome.json["groups"]] == [{column: "São Tomé 🎲"}, {column: "x\ny"}]


@pytest.mark.parametrize("twin", ["shop a", "Shop A.", "Shop  A", "\N{FULLWIDTH LATIN CAPITAL LETTER S}hop A"])
@pytest.mark.parametrize("options", [["coin", "--by", "g", "--column", "y"], ["dice", "--column", "g"]])
def test_labels_that_may_be_one_need_a_choice(fit, refusal, save, twin, options):
    arguments = options[0], save(f"g,y\nShop A,1\n{twin},0\nShop B,1\n"), *options[1:]
    assert all(x in refusal("fit", *arguments) for x in ("'Shop A'", repr(twin), "--merge-labels", "--keep-labels"))
    for choice, expected in (("--merge-labels", {"Shop A", "Shop B"}), ("--keep-labels", {"Shop A", twin, "Shop B"})):
        document = fit(*arguments, choice)
        [labels] = document["state"]["labels"].values()
        assert (document["rows"], set(labels)) == (3, expected)


def test_one_number_in_two_spellings_needs_a_choice(fit, refusal, save):
    assert "'1' and '1.0'" in refusal("fit", "coin", save("g,y\n1,1\n1.0,0\n"), "--by", "g")
    assert len(fit("coin", save("g,y\n1,1\n01,0\n-1,0\n10,1\n"), "--by", "g")["groups"]) == 4


def test_merging_holds_across_batches_and_columns(fit, save, monkeypatch):
    monkeypatch.setattr("bayes_lecture.tables.table.BATCH_ROWS", 1)
    monkeypatch.setattr("bayes_lecture.tables.table.ROWS_PER_LABEL", 1)
    path = save("g,h,y\nLyon,1,1\nlyon,1.0,1\nLyon.,2,0\n")
    found = by_label(fit("coin", path, "--by", "g", "--by", "h", "--merge-labels"))
    assert found == {("Lyon", "1"): {"alpha": 3, "beta": 1}, ("Lyon", "2"): {"alpha": 1, "beta": 2}}


def test_na_is_a_group_unless_it_is_declared_missing(fit, save):
    path = save("g,y\nNA,1\nZA,0\nZA,NA\n")
    assert list(by_label(fit("coin", path, "--by", "g"))) == [("NA",), ("ZA",)]
    assert fit("coin", path, "--by", "g", "--missing", "NA")["skipped_rows"] == 2
    assert fit("dice", path, "--column", "g", "--prior", "categories=NA,ZA")["rows"] == 3


@pytest.mark.parametrize("text", [",cat,dog\n0,1,0\n1,0,3\n", '"cat" "dog"\n"1" 1 0\n"2" 0 3\n'])
def test_an_index_is_not_a_word(fit, save, text):
    assert by_label(fit("word_counts", save(text))) == {(): {"a": [2, 4]}}


def test_a_file_without_a_header_says_so(run, save):
    out = run("fit", "gaussian", save("9.5\n1.2\n1.4\n1.1")).out
    assert "4 rows" in out
    assert "no header" in out


def test_the_options_of_reading_reach_the_reader(fit, tmp_path):
    (path := tmp_path / "odd.txt").write_bytes("Total é:1,500\n".encode("cp1252"))
    options = "--encoding cp1252 --delimiter : --decimal comma --no-header --keep-totals --by column1"
    assert by_label(fit("uniform", path, *options.split())) == {("Total é",): {"alpha": 1, "m": 1.5}}


def test_a_stream_in_cp1252_can_print_any_label(save, monkeypatch):
    streams = [io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) for _ in range(2)]
    path = save("θ,y\n東京,1\né,0\n")
    for stream, options in zip(streams, (["--check"], ["--csv"]), strict=True):
        monkeypatch.setattr(sys, "stdout", stream)
        assert main(["fit", "coin", str(path), "--by", "θ", *options]) == 0
    assert all(x in streams[0].buffer.getvalue().decode("cp1252") for x in ("é", r"\u6771"))
    assert "東京" in streams[1].buffer.getvalue().decode("utf-8")
