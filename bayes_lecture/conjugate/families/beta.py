"""Beta(α, β) with s successes and f failures gives Beta(α + s, β + f)."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bayes_lecture.conjugate.statistics import Counts
from bayes_lecture.conjugate.statistics.base import total
from bayes_lecture.conjugate.target import Target
from bayes_lecture.distributions import Beta
from bayes_lecture.distributions.beta import beta_log_density
from bayes_lecture.distributions.special import log_gamma_excess
from bayes_lecture.model import laws
from bayes_lecture.text.steps import GroupOf, Step
from bayes_lecture.text.wording import counted

from .base import BlockInputs, SingleBlock, ratio
from .sticks import stick_target

_MOST_POOLED_TRIALS = 1e6


class BetaBlock(SingleBlock):
    family = "Beta"
    prior_laws = (laws.BETA, laws.UNIFORM, laws.FLAT_PROBABILITY)

    @classmethod
    def accepts(cls, inputs: BlockInputs) -> bool:
        if (prior := inputs.only_prior) is None or not inputs.all_are(Counts):
            return False
        if prior.law is laws.FLAT_PROBABILITY:
            return True
        if prior.exponent is not None:
            return False
        return prior.law is laws.BETA or (
            prior.law is laws.UNIFORM and (prior.space.lower, prior.space.upper) == (0, 1)
        )

    def __init__(self, inputs: BlockInputs) -> None:
        super().__init__(inputs)
        prior = self.prior.distribution if self.prior.law is laws.BETA else Beta(1.0, 1.0)
        powers = np.zeros(2) if self.prior.exponent is None else self.prior.exponent
        self.alpha, self.beta = self.full(prior.alpha + powers[..., 0]), self.full(prior.beta + powers[..., 1])
        self.statistic = inputs.merged(Counts)
        self.counts = np.zeros((*self.prior.space.shape, 2)) if self.statistic is None else self.statistic.counts
        a, b = self.alpha + self.counts[..., 0], self.beta + self.counts[..., 1]
        self._improper = np.array(False)
        if self.prior.flat:
            self._improper = np.asarray((a <= 0) | (b <= 0))
            a, b = np.where(self._improper, 1.0, a), np.where(self._improper, 1.0, b)
        self.posterior = Beta(a, b)

    def improper(self, name: str) -> np.ndarray:
        return self._improper

    def needs(self) -> str:
        least = {"success": np.floor(-self.alpha.min()) + 1, "failure": np.floor(-self.beta.min()) + 1}
        wanted = [counted(count, outcome) for outcome, count in least.items() if count > 0]
        return f"at least {' and '.join(wanted)}"

    @cached_property
    def log_normaliser(self) -> np.ndarray:
        """As for any block, but with 1 − θ computed by itself: θ can round to 1, where a failure is impossible."""
        if self._is_pooled:
            return self._pooled_log_normaliser()
        a, b = self.posterior.alpha, self.posterior.beta
        theta, rest = a / (a + b), b / (a + b)
        if self.prior.flat:
            log_prior = (self.alpha - 1) * np.log(theta) + (self.beta - 1) * np.log(rest)
        else:
            log_prior = beta_log_density(self.alpha, self.beta, theta, rest)
        prior_over_posterior = log_prior - beta_log_density(a, b, theta, rest)
        likelihood = 0.0 if self.statistic is None else self.statistic.at(np.stack([theta, rest], axis=-1))
        return total(np.asarray(prior_over_posterior), len(self.prior.space.shape)) + likelihood

    @property
    def _is_pooled(self) -> bool:
        """Whether groups share a proper prior at each node, and have too few trials for logs of Γ to lose digits."""
        if not self.inputs.batch or self.prior.law is not laws.BETA or self.statistic is None or self.statistic.lead:
            return False
        prior, [nodes] = self.prior.distribution, self.inputs.batch
        is_shared = all(
            np.size(x) == 1 or np.shape(x) == (nodes,) + (1,) * (len(self.shape) - 1) for x in (prior.alpha, prior.beta)
        )
        return is_shared and bool(self.counts.sum() < _MOST_POOLED_TRIALS)

    def _pooled_log_normaliser(self) -> np.ndarray:
        """A product of ratios of Beta functions, in which each count is taken once however many groups have it."""
        assert self.statistic is not None
        alpha, beta = (np.reshape(x, (-1, 1)) for x in (self.prior.distribution.alpha, self.prior.distribution.beta))
        of_successes, of_failures, of_trials = (
            (log_gamma_excess(start, counts) + counts * np.log(start)) @ groups
            for start, (counts, groups) in zip((alpha, beta, alpha + beta), self.statistic.tallies, strict=True)
        )
        return np.broadcast_to(self.statistic.log_constant + of_successes + of_failures - of_trials, self.inputs.batch)

    def mle(self) -> dict[str, np.ndarray]:
        return {self.name: ratio(self.counts[..., 0], self.counts.sum(axis=-1))}

    def target(self) -> Target:
        prior = np.stack([self.alpha, self.beta], axis=-1)
        return stick_target(prior, self.counts, lambda theta: {self.name: theta[..., 0]})

    def derivation(self, group_of: GroupOf) -> Iterator[Step]:
        at = group_of(self.name, 0)
        h, t = at(self.counts[..., 0]), at(self.counts[..., 1])
        sentence = f"Write θ for {at.name}. The likelihood needs only the h successes and the t failures."
        yield Step("Statistics", sentence, (f"p(y | θ) ∝ θ^(h) (1 − θ)^(t); h = {h}; t = {t}",))
        result = f"Beta({at(self.posterior.alpha)}, {at(self.posterior.beta)})"
        update = f"θ | y ~ Beta(α + h, β + t) = Beta({at(self.alpha)} + {h}, {at(self.beta)} + {t}) = {result}"
        formulas = "MLE = h / (h + t); MAP = (α + h − 1) / (α + β + h + t − 2); mean = (α + h) / (α + β + h + t)"
        sentence = "The counts add to the prior's. The MAP's formula holds while both sums are above 1."
        yield Step("Update", sentence, (update, formulas))
