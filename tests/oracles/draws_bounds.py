"""How far independent draws can stray from the truth, by bounds that hold for any distribution and any sample size.

Each comparison raises a false alarm with probability at most `FALSE_ALARM`, and a case makes at most
`MOST_COMPARISONS`. So a correct library fails 2,000 cases with probability at most 2,000 × 4,000 × 1e-9 = 0.8%.
The one comparison that rests on a limit theorem is that with Markov chains, in one case of a hundred.
"""

import numpy as np
from scipy import stats

FALSE_ALARM = 1e-9
MOST_COMPARISONS = 4000


class Judge:
    """Makes the comparisons of one case, and counts them."""

    def __init__(self):
        self.comparisons = 0

    def _require(self, plausible, what, seen, claimed):
        self.comparisons += np.size(plausible)
        assert self.comparisons <= MOST_COMPARISONS, "this case makes more comparisons than the bound allows for"
        if not np.all(plausible):
            seen, claimed = (np.broadcast_to(x, np.shape(plausible))[~plausible] for x in (seen, claimed))
            raise AssertionError(f"{what}: the draws give {seen[:4]}, and the library {claimed[:4]}")

    def frequency(self, what, hits, count, probability, slack):
        """An exact binomial test of `hits` in `count` draws. `slack` is the error that the probability may have."""
        too_few = stats.binom.cdf(hits, count, np.clip(probability - slack, 0, 1))
        too_many = stats.binom.sf(hits - 1, count, np.clip(probability + slack, 0, 1))
        self._require(np.minimum(too_few, too_many) >= FALSE_ALARM / 2, what, hits / count, probability)

    def mean(self, what, sample, span, claimed, slack, own_draws=None):
        """Bernstein's inequality, for a sample within a range of length `span`.

        With `own_draws`, the claim is itself a mean of at least that many draws. The sd is bounded from the sample, by
        Theorem 10 of Maurer and Pontil (2009). Five events share the false alarms: that bound, and two tails twice.
        """
        log_odds = np.log(5 / FALSE_ALARM)
        sd = sample.std(axis=0, ddof=1) + span * np.sqrt(2 * log_odds / (len(sample) - 1))
        counts = [len(sample), own_draws] if own_draws else [len(sample)]
        leeway = sum(sd * np.sqrt(2 * log_odds / n) + 2 * span * log_odds / (3 * n) for n in counts)
        seen = sample.mean(axis=0)
        self._require(np.abs(seen - claimed) <= leeway + slack, what, seen, claimed)

    def same_frequency(self, what, independent, chains, batches=40):
        """A t test of events among Markov chains, in batches that are long enough to be independent and Normal."""
        means = [x.reshape(batches, -1, x.shape[-1]).mean(axis=1) for x in (independent, chains)]
        p_value = stats.ttest_ind(*means, equal_var=False).pvalue
        self._require(p_value >= FALSE_ALARM, what, chains.mean(axis=0), independent.mean(axis=0))
