"""A posterior into a file and back. Only its data are stored, and loading solves the model again."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bayes_lecture.data.reading import read
from bayes_lecture.data.storage import document, matching
from bayes_lecture.data.storage.conversion import restored, state_of
from bayes_lecture.data.storage.document import Document
from bayes_lecture.data.storage.writing import replace_with
from bayes_lecture.distributions.frames import Credible
from bayes_lecture.posterior.posterior import Posterior

from .summary import summarise

if TYPE_CHECKING:
    import pymc as pm

# How far a result may move when it is computed again: by rounding, and by an integral's error, which may be unstated.
_ROUNDING = 1e-8
_INTEGRATION = 1e-4


def save(posterior: Posterior, path: Path) -> None:
    results = {
        "method": posterior.method,
        "error": float(posterior.error),
        "log_evidence": document.finite_or_none(posterior.log_evidence),
    }
    replace_with(path, document.pieces(results, state_of(posterior.reduced)))


def load(path: Path, model: "pm.Model | None") -> Posterior:
    stored = Document.read(path)
    state = stored.state
    reduced = read(model, state.tolerance)

    def refusal(cause: str) -> ValueError:
        return ValueError(f"{path} was made from another model: {cause}. {matching.what_to_pass(state)}")

    if part := matching.difference(state, reduced):
        raise refusal(f"this one differs in {part}")
    posterior = Posterior(restored(state, reduced))

    # No hash sees inside a user's own Python operation, and an early file has no hashes.
    if not _has_same_evidence(stored, posterior):
        raise refusal("this one gives another log evidence than the file reports, unless that was edited")
    if not matching.is_model_recorded(state):
        for name in posterior.names:
            if not _has_same_moments(stored, posterior, name, path):
                raise refusal(f"this one gives {name} another posterior than the file reports, unless that was edited")
        warnings.warn(
            f"{path} does not record its model. Its posterior is restored, but predictions and new rows are right only "
            "if this model is the one that made it. Continue the file once with `fit`, and it records the model.",
            stacklevel=3,
        )
    return posterior


def _allowed_change(stored: Document, posterior: Posterior) -> float:
    if not posterior.error:
        return _ROUNDING
    stated = stored.head.get("error")
    return _INTEGRATION + 2 * (posterior.error + (stated if isinstance(stated, float) else 0.0))


def _has_same_evidence(stored: Document, posterior: Posterior) -> bool:
    if "log_evidence" not in stored.head:
        return True
    before, now = stored.head["log_evidence"], document.finite_or_none(posterior.log_evidence)
    if now is None or not isinstance(before, int | float):
        return before == now
    return abs(now - before) <= _allowed_change(stored, posterior) + _ROUNDING * abs(before)


def _has_same_moments(stored: Document, posterior: Posterior, name: str, path: Path) -> bool:
    try:
        summaries = [group["summary"][name] for group in stored.groups]
        before = np.array([np.ravel([summary[key] for summary in summaries]) for key in ("mean", "sd")], float)
    except (KeyError, TypeError, ValueError):
        raise ValueError(
            f"{path} has lost the results of {name}, by which alone it could be shown to be of this model. "
            "`fit` can still continue it, and then writes a file that opens."
        ) from None
    now = summarise(posterior, name, Credible.of(None, None))[["mean", "sd"]].to_numpy(float).T
    now = np.where(np.isfinite(now), now, np.nan)
    if now.shape != before.shape:
        return False
    allowed = _allowed_change(stored, posterior) * np.nan_to_num(now[1]) + _ROUNDING * np.abs(now)
    agrees = np.abs(now - before) <= allowed
    return bool(np.all(agrees | (np.isnan(now) & np.isnan(before))))
