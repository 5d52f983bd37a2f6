"""Any split, order or route of the rows equals the model rebuilt on all of them, or is refused.

`score` is the difference of two evidences, and `predictive` agrees with it. Only a model with a trap may be refused,
and those that the manual lists. The rebuilt model is itself held against PyMC's log density.
"""

import contextlib
import pickle
import tempfile
import warnings
from pathlib import Path

import dask
import numpy as np
from oracle import identity_gap

import bayes_lecture as bl

from . import Outcome
from .pointwise import check_left_out, check_row_scores
from .refusals import Refused, ask
from .splitting_answers import TOLERANCE, Answer, assert_close, assert_same
from .splitting_cases import FIXED_COORDS, Case, run
from .splitting_lectures import LectureTrial
from .splitting_routes import IN_MEMORY, STREAMED, as_file, as_table, fit, overwrite

LEAST_SOLVED = 0.5


def examine(seed):
    rng = np.random.default_rng([2, seed])
    with (
        tempfile.TemporaryDirectory() as folder,
        dask.config.set(scheduler="synchronous"),
        warnings.catch_warnings(action="ignore"),
    ):
        trial = LectureTrial(rng, Path(folder)) if seed % 7 == 6 else Trial(Case(rng), Path(folder))
        try:
            return trial.outcome()
        except Exception as fault:
            fault.add_note(f"{trial}\nsteps: {', '.join(trial.steps)}")
            raise


class Trial:
    def __init__(self, case, folder):
        self.case, self.recipe, self.rng, self.folder = case, case.recipe, case.rng, folder
        self.steps = []
        self.may_refuse = bool(self.recipe.trap) or (case.has_new_groups and not self.recipe.takes_new_groups)

    def __str__(self):
        return str(self.case)

    def outcome(self):
        try:
            whole = self.solved_anew(self.case.every_row())
        except Refused:
            if not self.recipe.trap:
                raise
            return Outcome.UNCHECKED
        stored = self.recipe.has_statistics and self.rng.random() < 0.2
        with self.refusal_if_allowed():
            return self.through_stored_state(whole) if stored else self.through_the_api(whole)
        return Outcome.REFUSED

    def refusal_if_allowed(self):
        return contextlib.suppress(Refused) if self.may_refuse else contextlib.nullcontext()

    def solved_anew(self, rows_of):
        model = self.case.rebuilt(rows_of)
        exact = ask(bl.solve, model)
        if self.recipe.trap and self.recipe.is_proper and exact.method == "conjugate":
            gap = identity_gap(model, exact, points=1)
            assert gap < 1e-8, f"the rebuilt model misses Bayes' identity by {gap:.3g}"
        return exact

    def names(self, exact):
        return [*exact, *self.recipe.deterministics]

    # The API

    def through_the_api(self, whole):
        variables = self.case.own_variables()
        model = run(self.recipe.source(), variables)
        first = ask(bl.solve, model)
        evidence = first.log_evidence
        overwrite([*variables["rows"].values(), *variables["known"].values()])
        for data in model.data_vars:
            data.set_value(np.zeros_like(data.get_value()))

        # Each question is asked even if another is refused, since each has its own way to go wrong.
        if evidence is not None:
            with self.refusal_if_allowed():
                self.check_score(first, whole.log_evidence - evidence)
            with self.refusal_if_allowed():
                self.check_predictive(first, evidence)
            with self.refusal_if_allowed():
                check_row_scores(self, first)
        check_left_out(self, whole)
        self.check_update(first, whole, model)
        return Outcome.SOLVED

    def keywords(self, observations, rows):
        names = {name for x in observations for name in (x.name, *x.inputs)}
        rows = self.rng.permutation(rows) if not self.recipe.trap else rows
        return {self.case.keyword_of(name): self.case.values(name, rows) for name in sorted(names)}

    def calls(self, rows):
        """Arguments that together give these rows to `update` or `score`, by some route."""
        case, observations = self.case, self.recipe.observations
        routes = IN_MEMORY + STREAMED * self.recipe.has_statistics
        route = "keywords" if self.rng.random() < 0.35 else self.recipe.pick(*routes)
        self.steps.append(f"{route} {rows.tolist()}")
        if route != "keywords":
            return [([as_table(self.frame(rows), route, self.rng, self.folder)], self.vector_columns())]
        if all(len(case.complete(x, rows)) == len(rows) for x in observations):
            return [([], self.keywords(observations, rows))]
        return [([], self.keywords([x], case.complete(x, rows))) for x in observations if len(case.complete(x, rows))]

    def frame(self, rows):
        rows = self.rng.permutation(rows) if not self.recipe.trap else rows
        return self.case.table.iloc[rows].rename(columns=self.case.keyword_of)

    def vector_columns(self):
        return {name: columns for name, columns in self.case.columns_of.items() if len(columns) > 1}

    def parts(self):
        """In any order, unless a trap gives the order a meaning."""
        parts = self.case.parts
        return parts if self.recipe.trap else [parts[i] for i in self.rng.permutation(len(parts))]

    def check_update(self, exact, whole, model):
        self.steps.append("update")
        for rows in self.parts():
            for table, keywords in self.calls(rows):
                exact = ask(exact.update, *table, **keywords)
                overwrite(keywords.values())
            detour = self.rng.random()
            if exact.method == "conjugate" and detour < 0.15:
                exact = pickle.loads(pickle.dumps(exact))
            elif detour > 0.7:
                exact = self.saved_and_loaded(exact)
        names = self.names(whole)
        assert_same(Answer.of_solution(exact, names), Answer.of_solution(whole, names))
        if self.recipe.is_proper and self.case.has_new_groups:
            self.check_order_of_groups(exact, model)

    def saved_and_loaded(self, exact):
        """Into the model as a later session would build it. What was solved may never be refused here."""
        self.steps.append("save and load")
        exact.save(self.folder / "saved.json")
        return bl.load(self.folder / "saved.json", run(self.recipe.source(), self.case.own_variables()))

    def check_order_of_groups(self, exact, model):
        """Draws go back to PyMC by position, so there the model's own groups stay first."""
        draws = exact.draw(1, 1, random_seed=0, var_names=list(exact)).posterior
        for name in exact:
            for axis, dim in enumerate(model.named_vars_to_dims.get(name, ())):
                if (declared := self.case.declared.get(dim)) is None:
                    continue
                labels = draws[dim].values.tolist()
                assert labels[: len(declared)] == declared, f"the draws have {labels}, and the model {declared}"
                stays_sorted = declared == sorted(declared)
                if stays_sorted and self.recipe.trap:
                    continue  # Where positions matter, sorting would change the model.
                documented = sorted(labels) if stays_sorted else declared
                for position, label in enumerate(documented):
                    by_position = np.take(exact[name].mean(), position, axis)
                    np.testing.assert_allclose(by_position, exact[name].sel(**{dim: label}).mean(), err_msg=name)

    def check_score(self, exact, right):
        self.steps.append("score")
        score = 0
        calls = self.calls(self.case.later)
        for table, keywords in calls:
            score += ask(exact.score, *table, **keywords)
            exact = ask(exact.update, *table, **keywords) if len(calls) > 1 else exact
        assert_close("the score", score, right, 2 * TOLERANCE[exact.method])

    def check_predictive(self, exact, evidence):
        case, observation = self.case, self.recipe.pick(*self.recipe.observations)
        rows = case.complete(observation, case.parts[0])
        if not len(rows):
            return
        self.steps.append(f"predictive of {observation.name} {rows.tolist()}")
        inputs = {case.keyword_of(name): case.values(name, rows) for name in observation.inputs}
        predictive = ask(exact.predictive, observation.name, **inputs)
        values = case.values(observation.name, rows)
        log_density = getattr(predictive, "logpmf" if values.dtype.kind == "i" else "logpdf")
        if type(predictive).__name__ == "Categorical":
            values = np.take(FIXED_COORDS["face"], values)
        position = self.rng.integers(len(rows))
        row = rows[[position]]
        if self.recipe.trap in ("observed across rows", "observed twice over", "correlated rows"):
            return  # A row of the table is not one value of such a variable.
        if self.recipe.trap == "observed as an input":
            return  # One variable cannot be rebuilt with more rows than the other.
        if "shape=len(" in self.recipe.source() and len(rows) == len(case.own):
            return  # A fixed number of unknowns with as many inputs: as in PyMC, these are the same elements again.
        if self.recipe.trap:
            rows_of = {x.name: case.own for x in self.recipe.observations} | {observation.name: np.r_[case.own, row]}
            right = self.solved_anew(rows_of).log_evidence - evidence
        else:
            right = ask(exact.score, **self.keywords([observation], row))
        got = ask(log_density, values)[position]
        assert_close("the log predictive density", got, right, 10 * TOLERANCE[exact.method])

    # The command line

    def through_stored_state(self, whole):
        model, variables = self.folder / "model.py", self.folder / "variables.pickle"
        loading = (
            f"import pathlib, pickle\nglobals().update(pickle.loads(pathlib.Path({str(variables)!r}).read_bytes()))"
        )
        model.write_text(f"{loading}\n{self.recipe.source()}")
        variables.write_bytes(pickle.dumps(self.case.own_variables()))
        options = [f"--column={name}={x}" for name, columns in self.vector_columns().items() for x in columns]

        state = None
        for rows in self.parts():
            if state and self.rng.random() < 0.25:
                whole = self.after_an_edit(variables)
            kind = self.recipe.pick("csv", "parquet")
            self.steps.append(f"fit {kind} {rows.tolist()}")
            self.may_refuse |= not any(len(self.case.complete(x, rows)) for x in self.recipe.observations)
            state, document = self.fit(model, as_file(self.frame(rows), kind, self.folder), options, state)
            if state is None:
                return Outcome.REFUSED
        right = Answer.of_solution(whole, list(whole))
        assert_same(Answer.of_json(document, list(whole)), right)
        self.steps.append("load")
        loaded = bl.load(state, run(self.recipe.source(), self.case.own_variables()))
        assert_same(Answer.of_solution(loaded, list(whole)), right)
        return Outcome.SOLVED

    def fit(self, *arguments):
        with self.refusal_if_allowed():
            return fit(*arguments)
        return None, None

    def after_an_edit(self, variables):
        """Change the file that the model loads. A fit that goes on must then be that of the changed model."""
        case = self.case
        self.steps.append("edit")
        self.may_refuse = True
        if self.rng.random() < 0.5:
            case.known["number"] += 1
        else:
            x = self.recipe.observations[0]
            case.table.loc[case.own, case.columns_of[x.name]] = x.simulate(len(case.own))
        variables.write_bytes(pickle.dumps(case.own_variables()))
        return self.solved_anew(case.every_row())
