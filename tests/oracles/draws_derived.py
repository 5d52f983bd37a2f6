"""Expressions, contrasts, tidy tables and rankings for the smallest, held against a trial's draws."""

import numpy as np
import pytensor.tensor as pt
from scipy import special, stats

from .refusals import Refused, ask

SHARE_OF_CASES = 0.35
LEVELS = stats.norm.cdf([-3, -1.5, -0.5, 0.5, 1.5, 3])
# In a formula, x, y and z are single elements of the unknowns, and `m` is `pytensor.tensor` or NumPy.
FORMULAS = {
    "x - y": lambda x, y, z, m: x - y,
    "x / y": lambda x, y, z, m: x / y,
    "x * y": lambda x, y, z, m: x * y,
    "x > y": lambda x, y, z, m: x > y,
    "max(x, y)": lambda x, y, z, m: m.maximum(x, y),
    "max(x - y, 0)": lambda x, y, z, m: m.maximum(x - y, 0),
    "(x - y)²": lambda x, y, z, m: (x - y) ** 2,
    "log10 |x|": lambda x, y, z, m: m.log10(abs(x)),
    "x + y z": lambda x, y, z, m: x + y * z,
    "(x > y) z": lambda x, y, z, m: (x > y) * z,
    "(x > z) + (y > z)": lambda x, y, z, m: 1 * (x > z) + 1 * (y > z),
}


def is_computed(distribution):
    return type(distribution).__name__ in ("Derived", "Event", "Table")


def check(trial):
    """With a generator of its own, so that the trial's other choices stay as they were."""
    rng = np.random.default_rng(trial.rng.bit_generator.seed_seq.spawn(1)[0])
    if rng.random() > SHARE_OF_CASES:
        return
    draws = trial.draws.sortby("arm") if "arm" in trial.draws.dims else trial.draws
    check_an_expression(trial, rng)
    if trial.case.ranked:
        name = trial.case.ranked[0]
        check_frame(trial, name, draws[name])
        if rng.random() < 0.5:
            check_contrast(trial, name, draws[name], int(rng.integers(draws[name].shape[1])))
        else:
            check_smallest(trial, name, draws[name].values)


def check_an_expression(trial, rng):
    variables = trial.case.model.free_RVs
    elements = [(rv, index) for rv in variables for index in np.ndindex(tuple(rv.shape.eval(mode="FAST_COMPILE")))]
    # A matrix repeats its elements, and x − y would then be rounding error.
    elements = [(rv, index) for rv, index in elements if rv.ndim < 2 or index[-2] >= index[-1]]
    chosen = [elements[i] for i in rng.choice(len(elements), 3, replace=len(elements) < 3)]
    name = rng.choice(list(FORMULAS))
    expression = FORMULAS[name](*(rv[index] for rv, index in chosen), pt)
    sample = FORMULAS[name](*(trial.draws[rv.name].values[:, *index] for rv, index in chosen), np)
    try:
        distribution = ask(trial.exact.__getitem__, expression)
    except Refused as refusal:
        has_moved = "have moved the groups" in str(refusal) and trial.case.update
        if has_moved or not all(np.isfinite(x).all() for x in trial.draws.values()):
            return
        raise
    check_function(trial, name, distribution, sample)


def check_function(trial, name, distribution, sample):
    """It may have jumps and point masses."""
    sample, error = sample.astype(float), max(distribution.error, trial.cdf_error)
    levels = LEVELS.reshape(-1, *[1] * (sample.ndim - 1))
    points = np.asarray(ask(distribution.ppf, levels), float)
    assert points.shape[1:] == sample.shape[1:], f"{name} has shape {points.shape[1:]}, and draws {sample.shape[1:]}"
    # Between an atom and its neighbours in floating point, rounding decides.
    step = 1e-12 * np.abs(points)
    check_quantiles(trial, name, points, levels, sample, error)
    hits = np.array([(sample <= x).sum(axis=0) for x in points + step])
    trial.judge.frequency(f"the cdf of {name}", hits, len(sample), ask(distribution.cdf, points + step), error)

    mean, sd = np.asarray(ask(distribution.mean)), np.asarray(ask(distribution.std))
    if (has_moments := np.isfinite(sd) & (sd > 0)).any():
        # Clipping at c sds moves the mean by at most 1 / (4c), and by far less where the draws seldom get there.
        scores = ((sample - mean) / sd)[:, has_moments]
        beyond = np.sqrt(special.betaincinv((np.abs(scores) > 6).sum(axis=0) + 1, len(scores), 1 - 1e-10))
        trial.judge.mean(f"the mean of {name}", scores.clip(-6, 6), 12, 0, np.minimum(beyond, 1 / 24) + error)
        squares = np.minimum(scores**2, 36)
        is_bounded = np.maximum(*np.abs((np.array(distribution.support()) - mean) / sd))[has_moments] < 6
        # Unless it is bounded, the draws can show only that an sd is too small.
        claimed = np.where(is_bounded, 1, np.minimum(squares.mean(axis=0), 1))
        trial.judge.mean(f"the sd of {name}", squares, 36, claimed, 4 * error)


def check_quantiles(trial, name, points, levels, sample, error):
    """No more than its level lies below a quantile, and no less up to it."""
    step, count = 1e-12 * np.abs(points), len(sample)
    below = np.array([(sample < x).sum(axis=0) for x in points - step])
    up_to = np.array([(sample <= x).sum(axis=0) for x in points + step])
    nearest = np.clip(np.round(levels * count), below, up_to)
    trial.judge.frequency(f"the quantiles of {name}", nearest, count, np.broadcast_to(levels, nearest.shape), error)


def check_contrast(trial, name, draws, position):
    baseline, sample = draws[draws.dims[1]].values[position], draws.values
    arms, base = np.delete(sample, position, axis=1), sample[:, [position]]
    low, high = np.quantile(np.random.default_rng(0).permutation(arms[:50, 0]) - base[:50, 0], [0.3, 0.8])
    table = ask(trial.exact.contrast, name, baseline, rope=(low, high), ci_prob=0.8).sort_index()
    error, levels = max(table.attrs["error"], trial.cdf_error), np.array([[0.5], [0.1], [0.9]])
    for column, own in {"difference": arms - base, "lift": arms / base - 1}.items():
        points = table[[column, f"{column}_lower", f"{column}_upper"]].to_numpy().T
        if column == "lift" and np.isnan(points).all():
            assert (base <= 0).any(), f"{name} has no lift over a baseline that is always positive"
        else:
            check_quantiles(trial, f"the {column} of {name}", points, levels, own, error)
    events = {"probability_greater": arms > base, "probability_in_rope": (low <= arms - base) & (arms - base <= high)}
    for column, event in events.items():
        trial.judge.frequency(f"{column} of {name}", event.sum(axis=0), len(event), table[column].to_numpy(), 2 * error)


def check_smallest(trial, name, sample):
    table = ask(trial.exact.rank, name, smallest=True).sort_index()
    wins = sample == sample.min(axis=1, keepdims=True)
    own_draws = 20_000 if "probability_mcse" in table else None
    shares, claimed = wins / wins.sum(axis=1, keepdims=True), table["probability_smallest"].to_numpy()
    trial.judge.mean(f"the probability that {name} is smallest", shares, 1, claimed, 1e-5, own_draws)


def check_frame(trial, name, draws):
    """Each row is found by its labels."""
    dim = draws.dims[1]
    table = ask(trial.exact[name].to_frame, 0.8, "eti").set_index(dim).loc[draws[dim].values]
    points, error = table[["eti80_lb", "eti80_ub"]].to_numpy().T, max(trial.exact[name].error, trial.cdf_error)
    check_quantiles(trial, f"the frame of {name}", points, np.array([[0.1], [0.9]]), draws.values, error)
