"""`exact.save` and `bl.load`. The splitting oracle takes random models through them too."""

import datetime as dt
import enum
import errno
import json
import os
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from oracle import build

import bayes_lecture as bl
from bayes_lecture import models
from bayes_lecture.conjugate.statistics import Statistic
from bayes_lecture.model.graph.digest import digests
from bayes_lecture.model.graph.read import describe
from bayes_lecture.models import coin, gaussian
from bayes_lecture.solution.solution import posterior_of


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.json"


@pytest.fixture
def reopened(path):
    """The solution after a trip through a file, which must have changed none of its results."""

    def reopened(exact, model):
        exact.save(path)
        json.loads(path.read_text(), parse_constant=pytest.fail)
        loaded = bl.load(path, model)
        pd.testing.assert_frame_equal(loaded.summary(), exact.summary(), rtol=1e-9 + 10 * exact.error)
        assert (loaded.method, loaded.skipped_rows) == (exact.method, exact.skipped_rows)
        return loaded

    return reopened


@pytest.mark.parametrize("name", models.NAMES)
def test_every_lecture_comes_back(reopened, name):
    example = models.LECTURES[name].module.example
    exact = bl.solve(example())
    assert reopened(exact, example()).log_evidence == pytest.approx(exact.log_evidence, rel=1e-12)


def test_every_statistic_has_a_stored_name_of_its_own():
    kinds = [x for x in Statistic.__subclasses__() if x.__module__.startswith("bayes_lecture")]
    names = [x.stored_as for x in kinds]
    assert all(names)
    assert len(set(names)) == len(names)


def test_new_groups_that_are_still_improper_go_on(reopened):
    monday = bl.solve(gaussian.model([1.0, 2], by=["b", "b"]))
    monday = monday.update(pd.DataFrame({"y": [5, np.nan], "by": ["a", "a"]}))
    tuesday = reopened(monday, gaussian.model([1.0, 2], by=["b", "b"])).update(y=[7, 9], by=["a", "a"])
    at_once = bl.solve(gaussian.model([1.0, 2, 5, 7, 9], by=list("bbaaa")))
    pd.testing.assert_frame_equal(tuesday.summary(), at_once.summary())


def robust(x, y):
    with pm.Model() as model:
        shift = pt.as_tensor([0.0, 1.0])[pm.Data("i", np.zeros(len(x), int))]
        centre = pm.Normal("b", 0, 1000) * pm.Data("x", np.array(x, float)) + shift
        pm.StudentT("y", 3, mu=centre, sigma=1, observed=np.array(y, float))
    return model


@pytest.mark.filterwarnings("ignore:Data in y contains missing values")
def test_kept_rows_come_back_with_their_gaps(reopened):
    loaded = reopened(bl.solve(robust([1, 2], [900, np.nan])), robust([1, 2], [900, np.nan]))
    assert loaded.statistics["y"]["rows"] == 1


def test_kept_rows_come_back_with_their_inputs(reopened):
    exact = bl.solve(robust([], [])).update(y=[1801, 2702], x=[2, 3], i=[1, 0])
    loaded = reopened(exact, robust([], []))
    assert loaded.score(y=[901], x=[1], i=[1]) == pytest.approx(exact.score(y=[901], x=[1], i=[1]), abs=1e-5)


def test_a_cubature_keeps_its_tolerance_and_its_order(path):
    def model(**options):
        with pm.Model() as model:
            b = pm.Normal("b", shape=4, **options)
            pm.Bernoulli("y", logit_p=pm.Data("X", np.tri(4)) @ b, observed=[1, 0, 1, 1])
        return model

    exact = bl.solve(model(), tolerance=0.04).update(y=[0], X=[[1, 2, 0, 1]])
    exact.save(path)
    loaded = bl.load(path, model())
    assert (loaded.method, posterior_of(loaded).problem.tolerance) == ("cubature", 0.04)
    assert loaded.log_evidence == pytest.approx(exact.log_evidence, rel=1e-9)
    with pytest.raises(ValueError, match="differs in b"):
        bl.load(path, model(transform=pm.distributions.transforms.ordered))


def test_later_rows_may_have_another_form_than_the_models_own(reopened):
    def model():
        return build(lambda: pm.Poisson("y", pm.math.exp(pm.Normal("b") * pm.Data("x", [1.0])), observed=[3]))

    exact = bl.solve(model()).update(y=[5], x=[2.0]).update(y=[1, 2], x=[0.5, 1.5])
    reopened(exact, model())


def test_rows_that_are_impossible_stay_so(path):
    model = build(lambda: (pm.Beta("p", 1, 1), pm.Bernoulli("y", 0.0, observed=[0])))
    bl.solve(model).update(y=[1]).save(path)
    assert bl.load(path, model).statistics["y"]["log_likelihood"] == -np.inf


DAYS = pd.date_range("2024-03-30", periods=3)
LABELS = {
    "text": ["", "ü\n", "1"],
    "integers": [2**62 + 1, -5, 7],
    "floats": [0.1, np.inf, 2.0],
    "times": list(DAYS.as_unit("ns") + pd.Timedelta(1)),
    "times in a zone": list(DAYS.tz_localize("Europe/Paris")),
    "dates": list(DAYS.date),
    "times of day": [dt.time(hour) for hour in (1, 2, 3)],
    "durations": list(pd.to_timedelta([1, 2, 3], "h")),
    "periods": list(pd.period_range("2024-01", periods=3, freq="M")),
    "intervals": list(pd.interval_range(0, 1.5, 3)),
    "tuples": [("a", 1), ("a", 2), ("b", DAYS[0])],
    "decimals": [Decimal("1.10"), Decimal(2), Decimal(3)],
    "bytes": [b"a", b"\xff", b"c"],
    "uuids": [uuid.UUID(int=i) for i in range(3)],
}


def arms(labels):
    with pm.Model(coords={"arm": labels}) as model:
        pm.Bernoulli("y", pm.Beta("p", 1, 1, dims="arm")[pm.Data("i", np.zeros(0, int))], observed=np.zeros(0))
    return model


@pytest.mark.parametrize("declared", [0, 2, 3])
@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_labels_keep_their_type(reopened, labels, declared):
    rows = {"y": [1, 0, 1], "arm": pd.Series(labels)}
    exact = bl.solve(arms(labels[:declared])).update(**rows)
    twice, right = reopened(exact, arms(labels[:declared])).update(**rows), exact.update(**rows)
    assert twice["p"].coords["arm"].tolist() == right["p"].coords["arm"].tolist()
    np.testing.assert_array_equal(twice["p"].alpha, right["p"].alpha)


def test_any_object_can_be_a_label_if_the_model_declares_it(reopened, path):
    a, b = enum.Enum("Arm", "a b")
    reopened(bl.solve(arms([a, b])).update(y=[1], arm=[b]), arms([a, b]))
    with pytest.raises(ValueError, match=r"cannot be saved.*coords"):
        bl.solve(arms([a])).update(y=[1], arm=[b]).save(path)


def test_compare_still_knows_the_values_and_their_trials(reopened):
    model = coin.model([], trials=[])
    loaded = reopened(bl.solve(model).update(y=[3], trials=[10]), model)
    table = bl.compare({"loaded": loaded, "anew": coin.model([3], trials=[10])})
    assert table["bayes_factor"].tolist() == pytest.approx([1, 1])
    with pytest.raises(ValueError, match="trials differ"):
        bl.compare({"loaded": loaded, "other": coin.model([3], trials=[11])})


def line(link=lambda a, b, x: a + b * x, law=pm.Normal, prior=pm.Normal, sd=2, x=(1, 2), y=(3, 4), terms="uv"):
    with pm.Model(coords={"term": list(terms)}) as model:
        a, b = prior("a", 0, sd), pm.Normal("b", dims="term")
        law("y", link(a, b[0], pm.Data("x", np.array(x, float))), 1, observed=np.array(y, float))
    return model


OTHER_LINES = {
    "minus": ({"link": lambda a, b, x: a - b * x}, "y"),
    "exp": ({"link": lambda a, b, x: a + b * pt.exp(x)}, "y"),
    "swapped": ({"link": lambda a, b, x: b + a * x}, "y"),
    "likelihood": ({"law": pm.Laplace}, "y"),
    "prior": ({"prior": pm.Laplace}, "a"),
    "hyperparameter": ({"sd": 2.0000001}, "a"),
    "inputs": ({"x": (2, 1)}, "y"),
    "values": ({"y": (3, 5)}, "y"),
    "no rows": ({"x": (), "y": ()}, "y"),
    "the later rows too": ({"x": (1, 2, 3), "y": (3, 4, 5)}, "y"),
    "labels": ({"terms": "vu"}, "the labels of term"),
}


@pytest.mark.parametrize(("change", "part"), OTHER_LINES.values(), ids=OTHER_LINES)
def test_another_model_is_refused(path, change, part):
    bl.solve(line()).update(y=[5], x=[3]).save(path)
    with pytest.raises(ValueError, match=f"another model: this one differs in {part}\\."):
        bl.load(path, line(**change))


def test_a_number_may_be_written_in_another_type(reopened):
    reopened(bl.solve(line(sd=2, link=lambda a, b, x: a + 2 * b)), line(sd=2.0, link=lambda a, b, x: a + 2.0 * b))


def looped(step):
    return lambda m: pytensor.scan(step, sequences=m[0], outputs_info=m[0, 0], return_updates=False)


TWINS = {
    "axis of a sum": (lambda m: m.sum(0), lambda m: m.sum(1)),
    "axis of an index": (lambda m: m[0], lambda m: m[:, 0]),
    "end of a slice": (lambda m: m[0, 1:], lambda m: m[0, :1]),
    "transpose": (lambda m: m.dimshuffle(0, 1, "x"), lambda m: m.dimshuffle(1, 0, "x")),
    "axis of an op that PyTensor runs": (lambda m: m.cumsum(0), lambda m: m.cumsum(1)),
    "body of a loop": (looped(lambda x, last: last + x), looped(lambda x, last: last - x)),
}


@pytest.mark.parametrize(("one", "other"), TWINS.values(), ids=TWINS)
def test_operations_of_one_name_are_told_apart(one, other):
    def of(operation):
        return digests(describe(build(lambda: pm.Potential("p", operation(pm.Normal("m", shape=(2, 2)))))))

    assert of(one) == of(one) != of(other)


def test_compound_distributions_are_told_apart():
    def of(bounded, inner):
        return digests(describe(build(lambda: bounded("y", inner.dist(pm.Normal("m"), 1), 0, 5, observed=[1.0]))))

    found = [of(pm.Censored, pm.Normal), of(pm.Censored, pm.Logistic), of(pm.Truncated, pm.Logistic)]
    assert len({x["y"] for x in found}) == 3


def test_a_transform_is_part_of_the_prior():
    def of(transform):
        return digests(describe(build(lambda: pm.Flat("m", shape=(2, 2), default_transform=transform))))

    assert of(None) != of(pm.distributions.transforms.CholeskyCovTransform(2))


def test_a_users_own_operation_is_known_by_its_results(path):
    def model(factor):
        scaled = pytensor.wrap_py([pt.dvector], [pt.dvector])(lambda x: factor * x)
        return build(lambda: pm.Laplace("y", pm.Normal("b") * scaled(pm.Data("x", [1.0])), 1, observed=[2.0]))

    bl.solve(model(1)).save(path)
    assert bl.load(path, model(1))["b"].mean() > 0
    with pytest.raises(ValueError, match="another model"):
        bl.load(path, model(2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", "is empty"),
        (lambda text: text[:-30], "not the whole output"),
        (lambda text: "y\n1\n", "not the whole output"),
        (lambda text: text.replace('"counts": [2.0', '"counts": [3.0'), "damaged or was edited"),
        (lambda text: text.replace('"log_evidence": -', '"log_evidence": -1'), "edited"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2"),
    ],
)
def test_a_damaged_file_is_refused(path, change, message):
    bl.solve(coin.model([1, 1, 0])).save(path)
    path.write_text(change(path.read_text()))
    with pytest.raises(ValueError, match=message):
        bl.load(path, coin.model([1, 1, 0]))


def test_a_full_disk_leaves_the_file_as_it_was(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    exact = bl.solve(coin.model([1]))
    exact.save(path)
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="is as it was"):
        exact.update(y=[1]).save(path)
    assert bl.load(path, coin.model([1]))["theta"].alpha == 2
    assert os.listdir(path.parent) == [path.name]


def censored():
    with pm.Model(coords={"arm": ["b"]}) as model:
        rate = pm.Gamma("rate", 2, 1, dims="arm")
        pm.Poisson("count", 3 * rate[pm.Data("i", [0])], observed=[5])
        centre = pm.Normal("mu", 0, 10) * pm.Data("x", [1.0, 0.5])
        pm.Censored("y", pm.Normal.dist(centre, 1), upper=3, observed=[3.0, 1.0])
    return model


def test_a_file_from_another_process_opens():
    """The stored file is of `censored().update(y=[1], x=[2], count=[1], i=[0])`. Never write it again."""
    exact = bl.load(Path(__file__).parent / "format_1" / "saved.json", censored())
    assert (exact["rate"].alpha.tolist(), exact["rate"].beta.tolist()) == ([8], [7])
    assert exact["mu"].mean() == pytest.approx(bl.solve(censored()).update(y=[1], x=[2])["mu"].mean())
