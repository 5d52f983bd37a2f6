"""`bayes-lecture fit`.

What needs PyMC is imported only once the table is open, so that a slip in a column's name is reported at once.
"""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import bayes_lecture as bl
from bayes_lecture.data.storage.document import Document, pieces
from bayes_lecture.data.storage.recipe import Recipe
from bayes_lecture.data.storage.state import CountedFile, State
from bayes_lecture.data.storage.writing import replace_with
from bayes_lecture.tables import File, Reading, read_ahead

from . import exit_status, terminal
from .check_text import print_reports
from .figures import save_figure
from .garbage import uncollected
from .lecture_table import lecture_table
from .options import continuing, reading_of, recipe_of
from .repeats import identified

if TYPE_CHECKING:
    from .fitted import Fitted
    from .results import Results


def run(arguments: Namespace) -> int:
    if arguments.rope is not None and arguments.baseline is None:
        raise ValueError("--rope needs --baseline.")
    recipe, file = recipe_of(arguments), File(arguments.file)
    if arguments.state is None:
        return _run(arguments, recipe, file, arguments.prior_from)
    from .lock import held

    waiting = terminal.plain(f"Waiting for another run that holds {arguments.state}.")
    with held(arguments.state, on_wait=lambda: print(waiting, file=sys.stderr, flush=True)):
        earlier_path = arguments.state if arguments.state.exists() else None
        return _run(arguments, recipe, file, earlier_path)


def _run(arguments: Namespace, recipe: Recipe, file: File, earlier_path: Path | None) -> int:
    earlier = None
    if earlier_path:
        with uncollected():
            earlier = Document.read(earlier_path).state
        recipe = continuing(recipe, earlier.recipe)

    counted = list(earlier.files) if earlier else []
    is_stored = arguments.json or arguments.state
    today = None
    if is_stored or counted:
        not_again = [] if arguments.allow_repeat else counted
        today = identified(file, Path(arguments.file).name, arguments.sheet, not_again)

    with terminal.progress(seconds_between_lines=5) as say:
        fitted = _fitted(recipe, file, reading_of(arguments), earlier, lambda rows: say(f"Read {rows:,} rows"))
        from .results import Results

        results = Results(fitted, arguments.ci_prob, arguments.smallest)
        if arguments.baseline is not None:
            results.compare_with(arguments.baseline, arguments.rope)
        report = None
        if arguments.check:
            say("Sampling")
            report = bl.check(results.exact, None, arguments.false_alarm_rate, arguments.seed)
    # Days without rows all have the same file, and count nothing.
    if today and fitted.added:
        counted.append(today)

    if arguments.plot:
        save_figure(results.exact.plot, arguments.plot)
    if is_stored:
        _store(arguments.state, results, report, counted)
    try:
        _print(arguments, fitted, results, report)
        sys.stdout.flush()
    except OSError as error:
        if arguments.state and not isinstance(error, BrokenPipeError):
            raise OSError(f"{arguments.state} has counted these rows, but printing failed: {error.strerror}.") from None
        raise
    return exit_status.PASS if report is None else exit_status.OF_VERDICT[report.verdict]


def _fitted(
    recipe: Recipe, file: File, reading: Reading, earlier: State | None, progress: Callable[[int], None]
) -> "Fitted":
    if recipe.is_of_lecture:
        table = lecture_table(recipe, file, reading, earlier, progress)
        # The table is read while PyMC loads.
        with read_ahead(table.batches()) as batches:
            with uncollected():
                from . import results  # noqa: F401
                from .fit_lecture import fit_lecture

            fitted = fit_lecture(recipe, table, batches, earlier)
    else:
        with uncollected():
            from .fit_file import fit_file

        fitted = fit_file(recipe, file, reading, earlier, progress)
    if not fitted.added and not earlier:
        skipped = f": all {fitted.skipped:,} have a missing cell" if fitted.skipped else ""
        raise ValueError(f"The table has no rows to fit{skipped}.")
    return fitted


@uncollected()
def _store(path: Path | None, results: "Results", report: "bl.Report | None", counted: list[CountedFile]) -> None:
    """The JSON goes to the state's file before anything is printed, so that a result that was seen is never lost."""
    from bayes_lecture.data.storage.conversion import state_of

    from . import fit_json

    # A lecture model's statistics count its rows themselves.
    rows = None if results.recipe.is_of_lecture else results.rows.tolist()
    state = replace(state_of(results.reduced, results.recipe), files=counted, rows=rows)
    text = pieces(fit_json.head(results, report), state, fit_json.groups(results))
    if path is None:
        sys.stdout.writelines(text)
    else:
        replace_with(path, text)


def _print(arguments: Namespace, fitted: "Fitted", results: "Results", report: "bl.Report | None") -> None:
    from .fit_text import print_results, what_was_read

    if arguments.json:
        if arguments.state:
            with arguments.state.open(encoding="ascii") as stored:
                sys.stdout.writelines(stored)
        if fitted.remark:
            print(terminal.plain(fitted.remark), file=sys.stderr)
        return
    if arguments.csv:
        from .fit_csv import results_table, write_csv

        write_csv(results_table(results), sys.stdout.buffer)
    # Beside a CSV, the sentences go to standard error.
    with redirect_stdout(sys.stderr if arguments.csv else sys.stdout):
        if arguments.csv:
            print(*map(terminal.plain, what_was_read(results, fitted)), sep="\n")
        else:
            print_results(results, fitted)
        if report is not None:
            print()
            print_reports({fitted.recipe.model: report})
