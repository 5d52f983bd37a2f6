"""`bayes-lecture fit`."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import bayes_lecture as bl

from ..tables import File, Reading
from . import exit_status, terminal
from .check_text import print_reports
from .figures import save_figure
from .garbage import uncollected
from .lecture_table import lecture_table
from .recipe import Recipe
from .repeats import identified
from .state import CountedFile, State

if TYPE_CHECKING:
    from .fitted import Fitted
    from .results import Results


def run(arguments: Namespace) -> int:
    recipe, file = Recipe.of(arguments), File(arguments.file)
    if arguments.state is None:
        return _run(arguments, recipe, file, arguments.prior_from)
    from .state_file import held

    waiting = terminal.plain(f"Waiting for another run that holds {arguments.state}.")
    with held(arguments.state, on_wait=lambda: print(waiting, file=sys.stderr, flush=True)):
        return _run(arguments, recipe, file, arguments.state if arguments.state.exists() else None)


def _run(arguments: Namespace, recipe: Recipe, file: File, earlier_path: Path | None) -> int:
    earlier = State.load(earlier_path) if earlier_path else None
    if earlier:
        recipe = recipe.continuing(earlier.recipe)
    files = list(earlier.files) if earlier else []
    is_stored = arguments.json or arguments.state
    today = None
    if is_stored or files:
        today = identified(file, Path(arguments.file).name, arguments.sheet, [] if arguments.allow_repeat else files)

    with terminal.progress(seconds_between_lines=5) as say:
        fitted = _fitted(recipe, file, _reading(arguments), earlier, lambda rows: say(f"Read {rows:,} rows"))
        from .results import Results

        results, report = Results(fitted, arguments.ci_prob), None
        if arguments.check:
            say("Sampling")
            report = bl.check(results.exact, None, arguments.false_alarm_rate, arguments.seed)
    # Days without rows all have the same file, and count nothing.
    if today and fitted.added:
        files.append(today)

    if arguments.plot:
        save_figure(results.exact.plot, arguments.plot)
    if is_stored:
        _store(arguments, fitted, results, report, files)
    try:
        _print(arguments, fitted, results, report)
        sys.stdout.flush()
    except OSError as error:
        if arguments.state and not isinstance(error, BrokenPipeError):
            raise OSError(f"{arguments.state} has counted these rows, but printing failed: {error.strerror}.") from None
        raise
    return exit_status.PASS if report is None else exit_status.OF_VERDICT[report.verdict]


def _reading(arguments: Namespace) -> Reading:
    return Reading(
        encoding=arguments.encoding,
        sheet=arguments.sheet,
        delimiter=arguments.delimiter,
        decimal=arguments.decimal,
        header=arguments.header,
        keep_totals=arguments.keep_totals,
        similar_labels=arguments.similar_labels,
        missing=tuple(arguments.missing),
    )


def _fitted(
    recipe: Recipe, file: File, reading: Reading, earlier: State | None, progress: Callable[[int], None]
) -> "Fitted":
    if recipe.source_sha256:
        with uncollected():
            from .fit_file import fit_file

        fitted = fit_file(recipe, file, reading, earlier, progress)
    else:
        table = lecture_table(recipe, file, reading, earlier, progress)
        # PyMC takes a second to import, so a slip in a column's name is reported first.
        with uncollected():
            from . import results  # noqa: F401
            from .fit_lecture import fit_lecture

        fitted = fit_lecture(recipe, table, earlier)
    if not fitted.added and not earlier:
        skipped = f": all {fitted.skipped:,} have a missing cell" if fitted.skipped else ""
        raise ValueError(f"The table has no rows to fit{skipped}.")
    return fitted


@uncollected()
def _store(
    arguments: Namespace, fitted: "Fitted", results: "Results", report: "bl.Report | None", files: list[CountedFile]
) -> None:
    """The JSON goes to the state's file before anything is printed, so that a result that was seen is never lost."""
    from .continuation import state_of
    from .fit_json import json_pieces

    pieces = json_pieces(results, report, state_of(fitted, files))
    if arguments.state is None:
        sys.stdout.writelines(pieces)
        return
    from .state_file import replace_with

    replace_with(arguments.state, pieces)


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
