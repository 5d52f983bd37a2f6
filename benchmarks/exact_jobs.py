"""Exact answers, beside the tools that people use for them."""

import io
import json
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
import statsmodels.api as sm
from conjugate import distributions, helpers, models
from measure import Row, against, in_process, median_of, timed

import bayes_lecture as bl
from bayes_lecture.models import coin, gaussian


def mean_and_interval(distribution):
    return np.array([distribution.mean(), *distribution.interval(0.95)])


def sampled(model, name):
    return pm.sample(model=model, chains=4, progressbar=False, quiet=True, random_seed=0).posterior[name].values


def solve_small():
    model = coin.model(np.random.default_rng(0).integers(0, 2, 100))

    def peer():
        draws = sampled(model, "theta")
        return [draws.mean(), *np.quantile(draws, [0.025, 0.975])]

    ours = timed(lambda: mean_and_interval(bl.solve(model)["theta"]))
    yield against("`solve`, mean and interval; coin, 100 rows", ours, {"`pm.sample`": timed(peer)}, 300, atol=0.015)


def update_one_row():
    exact, prior = bl.solve(coin.model([1, 0, 1])), distributions.Beta(3, 2)
    ours = timed(lambda: mean_and_interval(exact.update(y=1)["theta"]))
    peer = timed(lambda: mean_and_interval(models.bernoulli_beta(x=1, prior=prior).dist))
    yield against("`update` with one row, mean and interval", ours, {"conjugate-models": peer}, 3)


def gaussian_rows():
    y = np.random.default_rng(0).normal(3, 2, 10_000_000)
    model, prior = gaussian.model(y, 0, 1, 1, 1), distributions.NormalInverseGamma(mu=0, nu=1, alpha=1, beta=1)
    peers = {"conjugate-models": timed(lambda: models.normal(**helpers.normal_inputs(y), prior=prior).beta)}
    yield against("Gaussian, 10 million rows in memory", timed(lambda: bl.solve(model)["variance"].beta), peers, 2)


def many_groups():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"by": rng.integers(0, 1_000_000, 10_000_000), "y": rng.integers(0, 2, 10_000_000)})

    def peer():
        totals = frame.groupby("by")["y"].agg(["sum", "count"])
        successes, rows = totals["sum"].to_numpy(), totals["count"].to_numpy()
        return models.binomial_beta(n=rows, x=successes, prior=distributions.Beta(1, 1)).dist.interval(0.95)

    ours = timed(lambda: bl.solve(coin.model(frame["y"], by=frame["by"]))["theta"].interval(0.95))
    job = "10 million rows in 1 million groups, with intervals"
    yield against(job, ours, {"pandas + conjugate-models": timed(peer)}, 2)


def regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1_000_000, 20))
    y = x @ rng.normal(size=20) + rng.normal(size=len(x))
    with pm.Model() as model:
        pm.Normal("y", x @ pm.Flat("b", shape=20), pm.HalfFlat("sigma"), observed=y)
    peers = {
        "`lstsq`": timed(lambda: np.linalg.lstsq(x, y)[0]),
        "statsmodels": timed(lambda: sm.OLS(y, x).fit().params),
    }
    yield against("Regression, 1 million rows × 20", timed(lambda: bl.solve(model)["b"].mean()), peers, 2)


PEER_FIT = """
import json, sys
from conjugate import distributions, models
{totals}
rows, successes = totals["count"].to_numpy(), totals["sum"].to_numpy()
posterior = models.binomial_beta(n=rows, x=successes, prior=distributions.Beta(1, 1))
posterior.dist.interval(0.89)
print(json.dumps(posterior.alpha.tolist()))
"""
PANDAS_TOTALS = """
import pandas as pd
totals = pd.read_csv(sys.argv[1]).groupby("shop")["sold"].agg(["sum", "count"])
"""
POLARS_TOTALS = """
import polars as pl
shops = pl.scan_csv(sys.argv[1]).group_by("shop")
totals = shops.agg(sum=pl.sum("sold"), count=pl.count("sold")).sort("shop").collect()
"""


def fit_file():
    yield from _fit_rows("`fit --by` on a 10-million-row CSV, whole process", groups=20, runs=9)


def fit_many_groups():
    yield from _fit_rows("The same with 1 million groups", groups=1_000_000, runs=3)


def fit_many_gaussians():
    """The only peer is the coin, so the answers are held against the means that pandas finds."""
    frame = _visits(groups=1_000_000)
    frame["spent"] = np.random.default_rng(1).normal(size=len(frame)).round(3)
    with _saved(frame) as path:
        fit = _fit_command("gaussian", path, "spent")
        table = pd.read_csv(io.StringIO(in_process(*fit, "--csv").answer))
        ours, of_coin = _in_turn([fit, _fit_command("coin", path, "sold")], runs=3)
    found = table[(table["variable"] == "mu") & (table["rows"] > 2)].set_index("shop")["mean"].dropna()
    assert len(found) > 990_000
    np.testing.assert_allclose(found, frame.groupby("shop")["spent"].mean()[found.index], atol=1e-12)
    yield Row("`fit gaussian` on the same", ours, "`fit coin`", of_coin, 0.5)


def _fit_rows(job, groups, runs):
    """The peers write no table, so `fit` is timed with its short one, and its JSON is what must agree."""
    with _saved(_visits(groups)) as path:
        fit = _fit_command("coin", path, "sold")
        found = {x["labels"]["shop"]: x["posterior"] for x in json.loads(in_process(*fit, "--json").answer)["groups"]}
        scripts = [["-c", PEER_FIT.format(totals=totals), path] for totals in (PANDAS_TOTALS, POLARS_TOTALS)]
        ours, *peers = _in_turn([fit, *scripts], runs)
    ours = replace(ours, answer=[found[shop]["theta"]["alpha"] for shop in sorted(found)])
    with_pandas, with_polars = (replace(peer, answer=json.loads(peer.answer)) for peer in peers)
    yield against(job, ours, {"pandas + conjugate-models": with_pandas}, 2)
    yield against("The same, beside Polars", ours, {"Polars + conjugate-models": with_polars}, None)


def _visits(groups, rows=10_000_000):
    rng = np.random.default_rng(0)
    shops = pd.Categorical.from_codes(rng.integers(0, groups, rows), [f"shop {i:02}" for i in range(groups)])
    return pd.DataFrame({"visit": np.arange(rows), "shop": shops, "sold": rng.integers(0, 2, rows)})


@contextmanager
def _saved(frame):
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "visits.csv"), index=False)
        yield path


def _fit_command(model, path, column):
    return ["-m", "bayes_lecture", "fit", model, path, "--column", column, "--by", "shop"]


def _in_turn(commands, runs):
    """The median run of each. They take turns, so that a busy spell of the machine falls on them all."""
    rounds = [[in_process(*command) for command in commands] for _ in range(runs)]
    return list(map(median_of, zip(*rounds, strict=True)))


JOBS = (
    solve_small,
    update_one_row,
    gaussian_rows,
    many_groups,
    regression,
    fit_file,
    fit_many_groups,
    fit_many_gaussians,
)
