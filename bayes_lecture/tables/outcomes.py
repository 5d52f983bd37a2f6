"""Two labels as failure and success."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bayes_lecture.tables.batch import Batch
from bayes_lecture.tables.cells import bad_value

# Success first.
KNOWN_PAIRS = [
    ("1", "0"),
    ("true", "false"),
    ("yes", "no"),
    ("y", "n"),
    ("w", "l"),
    ("win", "loss"),
    ("h", "t"),
    ("heads", "tails"),
    ("t", "f"),
]
ASK_FOR_SUCCESS = "Name the label that counts as success with --success"
OTHER_MODELS = "Counts of successes need --trials, and more than two outcomes need the dice model"


def are_outcomes(labels: Iterable[str]) -> bool:
    """Whether these all belong to one known pair."""
    keys = set(map(_key, labels))
    return any(keys <= set(pair) for pair in KNOWN_PAIRS)


def is_usual(success: str, failure: str | None) -> bool:
    """Whether a reader that was told nothing would count these two labels in the same way."""
    return any(_key(success) == first and _key(failure or second) == second for first, second in KNOWN_PAIRS)


def could_be_a_number(label: str) -> bool:
    return bool(re.fullmatch(r"true|false|-?[\d.]+", _key(label)))


class OutcomeReader:
    """Turns a label column into zeros and ones, ignoring letter case.

    Once the batches are read, `success` and `failure` say how the labels were counted. They are the whole
    state: pass them to a new reader to count another table the same way.
    """

    def __init__(self, column: str, success: str | None = None, failure: str | None = None) -> None:
        if failure is not None and (success is None or _key(success) == _key(failure)):
            raise ValueError(f"The failure label {failure!r} needs a different label for success.")
        self.column = column
        self.success = success
        self.failure = failure
        self._is_settled = failure is not None
        self._seen: dict[str, None] = {}  # Each spelling, in order of appearance.

    def convert(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """The same batches, with float64 outcomes in place of the labels."""
        waiting: list[Batch] = []
        for batch in batches:
            self._learn(batch)
            # T is a success beside F and a failure beside H, so batches of only T wait for the other label.
            waiting.append(batch)
            if self.success is not None or not self._seen:
                yield from map(self._converted, waiting)
                waiting.clear()
        self._refuse_doubt()

    def _learn(self, batch: Batch) -> None:
        labels = pd.Categorical(batch.columns[self.column])
        for code in pd.unique(labels.codes):
            label = str(labels.categories[code])
            if problem := self._place(label):
                raise bad_value(self.column, batch.rows[int(np.argmax(labels.codes == code))], label, problem)
            self._seen[label] = None

    def _place(self, label: str) -> str | None:
        """Take the label as success or failure, or else say why it is neither."""
        if self.success is None:
            spellings = {_key(seen): seen for seen in (*self._seen, label)}
            pairs = [pair for pair in KNOWN_PAIRS if spellings.keys() <= set(pair)]
            if not pairs:
                beside = f" beside {next(iter(self._seen))!r}" if self._seen else ""
                return f"is not a known outcome{beside}. {ASK_FOR_SUCCESS}. {OTHER_MODELS}"
            if len(pairs) == 1:
                self.success, self.failure = (spellings.get(key, key) for key in pairs[0])
                self._is_settled = True
        elif _key(label) == _key(self.success):
            self.success = label
        elif self.failure is None or _key(label) == _key(self.failure):
            self.failure = label
        else:
            problem = f"is neither {self.success!r} (success) nor {self.failure!r} (failure)"
            has_both = len(set(map(_key, self._seen))) == 2
            return f"{problem}. {OTHER_MODELS}" if has_both else f"{problem}. {ASK_FOR_SUCCESS}. {OTHER_MODELS}"
        return None

    def _converted(self, batch: Batch) -> Batch:
        labels = pd.Categorical(batch.columns[self.column])
        outcomes = np.array([_key(label) == _key(self.success) for label in labels.categories], dtype=float)
        return replace(batch, columns=batch.columns | {self.column: outcomes[labels.codes]})

    def _refuse_doubt(self) -> None:
        keys = set(map(_key, self._seen))
        if self._is_settled or len(keys) != 1:
            return
        found = f"Column {self.column!r} holds only {' and '.join(map(repr, self._seen))}"
        if self.success is None:
            raise ValueError(f"{found}, which may be true or tails. {ASK_FOR_SUCCESS}.")
        if are_outcomes([*keys, self.success]):
            return
        # A misspelt success label would make every row a failure, and alleles A and a every row a success.
        if self.failure is not None:
            raise ValueError(f"{found}, and never the success label {self.success!r}.")
        if len(self._seen) > 1:
            raise ValueError(f"{found}, which are one outcome since letter case is ignored. Rename one.")


def _key(label: object) -> str:
    """What the spellings of one outcome share: "Yes" and "YES", or 1, "1.0" and "1,0"."""
    return re.sub(r"^(\d+)(\.0+|,00?)$", r"\1", str(label).strip().casefold())
