"""φ ~ Gamma(a, b) with e events at exposure x gives Gamma(a + e, b + x).

φ is a view of the unknown, so one update serves a rate, a precision, a variance, a standard deviation and its log.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import special

from bayes_lecture.conjugate.statistics import Rates
from bayes_lecture.conjugate.target import Target, exponential_target
from bayes_lecture.distributions import Gamma, logarithm, power
from bayes_lecture.distributions.special import Values
from bayes_lecture.model import laws
from bayes_lecture.model.links.forms import IDENTITY, NotConjugate, View
from bayes_lecture.text.steps import GroupOf, Step
from bayes_lecture.text.wording import counted, number

from .base import BlockInputs, Prior, SingleBlock, ratio

_NATURAL_VIEWS = {
    laws.GAMMA: IDENTITY,
    laws.EXPONENTIAL: IDENTITY,
    laws.INVERSE_GAMMA: View(-1.0),
    laws.HALF_FLAT: IDENTITY,
}


class GammaBlock(SingleBlock):
    """The `more_` arguments are for a Gaussian block, whose residuals count as events and exposure."""

    family = "Gamma"
    prior_laws = (*_NATURAL_VIEWS, laws.FLAT)

    @classmethod
    def accepts(cls, inputs: BlockInputs) -> bool:
        prior = inputs.only_prior
        if prior is None or not inputs.all_are(Rates):
            return False
        return prior.law in _NATURAL_VIEWS or (prior.law is laws.FLAT and bool(inputs.statistics))

    def __init__(
        self,
        inputs: BlockInputs,
        more_views: Iterable[View] = (),
        more_events: Values = 0.0,
        more_exposure: Values = 0.0,
    ) -> None:
        super().__init__(inputs)
        views = {x.view for x in inputs.statistics if isinstance(x, Rates)} | set(more_views)
        if len(views) > 1:
            raise NotConjugate(f"{self.name} enters different terms at different powers")
        self.view = views.pop() if views else _NATURAL_VIEWS[self.prior.law]  # type: ignore[index]
        self.prior_shape, self.prior_rate = (self.full(x) for x in _prior_of_view(self.prior, self.view))
        rates = inputs.merged(Rates)
        self.events: Values = 0.0 if rates is None else rates.events
        self.exposure: Values = 0.0 if rates is None else rates.exposure
        shape = self.prior_shape + self.events + more_events
        rate = self.prior_rate + self.exposure + more_exposure
        self._improper = np.asarray(~((shape > 0) & (rate > 0)))
        self.phi = Gamma(np.where(self._improper, 1.0, shape), np.where(self._improper, 1.0, rate))
        exponent = 1 / self.view.power
        self.posterior = logarithm(self.phi, exponent) if self.view.base == "exp" else power(self.phi, exponent)

    def improper(self, name: str) -> np.ndarray:
        return self._improper

    def needs(self) -> str:
        events = int(max(np.floor(-self.prior_shape.min()) + 1, 0))
        if not events:
            return "at least 1 row with some exposure"
        return f"some exposure, and at least {counted(events, 'event')}"

    def interior(self) -> dict[str, np.ndarray]:
        return {self.name: self.view.inverse(np.asarray(self.phi.mean()))}

    def mode(self, more_events: Values = 0.0) -> dict[str, np.ndarray]:
        # The density of θ is that of φ times dφ/dθ, which is φ^(1 − 1/power) for a power and φ for an exponential.
        exponent = self.phi.alpha + more_events - (0.0 if self.view.base == "exp" else 1 / self.view.power)
        return self._estimate(np.maximum(exponent, 0) / self.phi.beta)

    def mle(self, more_events: Values = 0.0, more_exposure: Values = 0.0) -> dict[str, np.ndarray]:
        return self._estimate(ratio(self.events + more_events, self.exposure + more_exposure))

    def _estimate(self, phi: np.ndarray) -> dict[str, np.ndarray]:
        with np.errstate(all="ignore"):
            theta = self.view.inverse(np.asarray(phi))
        return {self.name: self.full(np.where(np.isfinite(theta), theta, np.nan))}

    def target(self) -> Target:
        def constrain(u: np.ndarray) -> dict[str, np.ndarray]:
            log_theta = 2 * u.reshape(u.shape[:-1] + self.shape) / self.view.power
            with np.errstate(over="ignore"):
                return {self.name: log_theta if self.view.base == "exp" else np.exp(log_theta)}

        centre = (special.digamma(self.phi.alpha) - np.log(self.phi.beta)) / 2
        width = np.sqrt(special.polygamma(1, self.phi.alpha)) / 2
        shape = self.prior_shape + self.events
        rate = self.prior_rate + self.exposure
        return exponential_target(shape, rate, centre, width, constrain)

    def derivation(self, group_of: GroupOf) -> Iterator[Step]:
        at = group_of(self.name, 0)
        events, exposure = at(self.events), at(self.exposure)
        sentence = f"Write θ for {at.name}. The likelihood needs only the events e and the exposure x."
        yield Step(
            "Statistics", sentence, (f"p(y | θ) ∝ φ^(e) exp(−x φ); {self.view_in_words}; e = {events}; x = {exposure}",)
        )
        sums = f"Gamma({at(self.prior_shape)} + {events}, {at(self.prior_rate)} + {exposure})"
        update = f"φ | y ~ Gamma(α + e, β + x) = {sums} = Gamma({at(self.phi.alpha)}, {at(self.phi.beta)})"
        yield Step("Update", "Events add to the prior's shape, and exposure to its rate.", (update,))

    @property
    def view_in_words(self) -> str:
        base = "exp(θ)" if self.view.base == "exp" else "θ"
        return f"φ = {base}" if self.view.power == 1 else f"φ = {base}^({number(self.view.power)})"


def _prior_of_view(prior: Prior, view: View) -> tuple[Values, Values]:
    """The shape and rate of the Gamma, perhaps an improper one, that a prior on θ puts on φ."""
    from_potential = 0.0 if prior.exponent is None else prior.exponent / view.power
    if prior.law is laws.FLAT and view.base == "exp":
        return 0.0, 0.0
    if prior.law is laws.HALF_FLAT and view.base == "value":
        return 1 / view.power + from_potential, 0.0
    if prior.flat or _NATURAL_VIEWS.get(prior.law) != view:  # type: ignore[arg-type]
        wanted = f"exp({prior.name})" if view.base == "exp" else prior.name
        wanted += "" if view.power == 1 else f"**{view.power:g}"
        raise NotConjugate(
            f"{prior.name} has a {prior.distribution_name} prior, where the closed form needs a Gamma prior on {wanted}"
        )
    if prior.law is laws.EXPONENTIAL:
        return 1.0 + from_potential, prior.distribution.lam
    return prior.distribution.alpha + from_potential, prior.distribution.beta
