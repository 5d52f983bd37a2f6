"""Fixtures for the tests of several packages."""

import pytest

from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.rules.mixture_prior import MixturePrior


@pytest.fixture
def mixtures_by_quadrature(monkeypatch):
    """A mixture prior is the handiest way to hide a peak from quadrature, so its closed form is switched off."""

    def refuse(submodel):
        raise NotConjugate("")

    monkeypatch.setattr(MixturePrior, "solve", refuse)
