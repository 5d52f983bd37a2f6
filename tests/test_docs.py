"""Every example in the manual runs, and prints what the page says it does."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from oracle import build, identity_gap

import bayes_lecture as bl
from bayes_lecture.cli import main
from bayes_lecture.conjugate.pairs import PAIRS
from bayes_lecture.data import contribute

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def write_example_files():
    cured = ["yes"] * 22 + ["no"] * 18 + ["yes"] * 30 + ["no"] * 10 + [None]
    pd.DataFrame({"arm": ["A"] * 40 + ["B"] * 41, "cured": cured}).to_csv("trial.csv", index=False)
    pd.DataFrame({"treatment": list("aabb"), "worms": [3, 0, 1, 2]}).to_csv("counts.csv", index=False)
    for day in ("monday", "tuesday"):
        pd.DataFrame({"player": ["x", day], "won": [1, 0]}).to_csv(f"{day}.csv", index=False)


def run_command(line, capsys):
    command, _, target = line.partition(" > ")
    assert main(shlex.split(command, comments=True)[1:]) == 0
    printed = capsys.readouterr().out
    if target:
        Path(target).write_text(printed, encoding="utf-8")
    return printed


def comparable(text):
    """Draws differ between processors, so the figures of a report are left out."""
    return (re.sub(r"[-+]?\d[\d.e+-]*", "#", text) if "PASS" in text or "FAIL" in text else text).split()


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_example_files()
    namespace, printed = {}, None
    for language, code in blocks(page):
        if language == "text" and printed is not None:
            assert comparable(printed) == comparable(code)
        printed = None
        if language == "python":
            exec(code, namespace)
            printed = capsys.readouterr().out
            if script := re.match(r"# (\S+\.py), for: (.*)", code):
                Path(script[1]).write_text(code, encoding="utf-8")
                run_command(script[2], capsys)
        elif language == "console":
            line, _, shown = code.partition("\n")
            assert run_command(line.removeprefix("$ "), capsys).split() == shown.split()
        elif language == "sh":
            for line in (line for line in code.splitlines() if line.startswith("bayes-lecture")):
                run_command(line, capsys)
    plt.close("all")


def test_the_readmes_figures_are_those_that_are_printed(capsys):
    """The exact ones to the digit, and the sampled ones as closely as draws on another processor allow."""
    (_, code), (_, shown) = blocks("README.md")[:2]
    exec(code, {})
    printed = capsys.readouterr().out

    def figures(pattern):
        return [np.array(re.search(pattern, text, re.MULTILINE).groups(), float) for text in (printed, shown)]

    assert printed.splitlines()[0] == shown.splitlines()[0]
    np.testing.assert_array_equal(*figures(r"fails below ([\d.]+)"))
    np.testing.assert_array_equal(*figures(r"^theta +(\S+) +\S+ +(\S+)"))
    np.testing.assert_allclose(*figures(r"^theta +\S+ +(\S+) +\S+ +(\S+) +\S+ +\S+ +(\S+)"), atol=0.02)
    np.testing.assert_allclose(*figures(r"off by ([\d.]+) sd, or an sd off by ([\d.]+)%"), rtol=0.3)
    np.testing.assert_allclose(*figures(r"(\d+) +\S+ +pass$"), rtol=0.6)
    np.testing.assert_allclose(*figures(r"gap ([\d.e+-]+)"), atol=1e-12)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text(encoding="utf-8")):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_architecture_names_files_that_exist():
    paths = re.findall(r"`([\w/]+/(?:\w+\.py)?)`", PAGES["architecture.md"].read_text(encoding="utf-8"))
    package = Path(bl.__file__).parent
    assert len(paths) > 50
    assert [path for path in paths if not ((package / path).exists() or (package.parent / path).exists())] == []


def test_the_table_of_pairs_is_the_codes():
    table = (
        PAGES["models.md"].read_text(encoding="utf-8").split("| Are conjugate to |\n|---|---|\n")[1].split("\n\n")[0]
    )
    assert table.splitlines() == [f"| {pair.law.name} | {pair.conjugate_to} |" for pair in PAIRS]


def test_one_new_file_adds_a_likelihood(monkeypatch):
    model = build(lambda: pm.Weibull("y", 3, pm.InverseGamma("v", 2, 5, shape=3) ** (1 / 3), observed=[1.0, 2, 1.5]))
    assert bl.solve(model).method != "conjugate"
    exec(blocks("architecture.md")[0][1], module := {})
    monkeypatch.setattr(contribute, "PAIRS", (*PAIRS, module["PAIR"]))
    exact = bl.solve(model)
    assert exact.method == "conjugate"
    assert identity_gap(model, exact) < 1e-10
    assert exact.predictive("y").logpdf(np.ones(3)).sum() == pytest.approx(exact.score(y=np.ones(3)))
    assert bl.check(exact, random_seed=0)
