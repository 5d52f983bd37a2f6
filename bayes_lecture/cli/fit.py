"""`bayes-lecture fit`."""

from argparse import Namespace
from contextlib import ExitStack

import bayes_lecture as bl

from . import exit_status, terminal
from .check_text import print_reports
from .figures import save_figure
from .garbage import uncollected
from .lecture_table import lecture_table
from .recipe import Recipe
from .state import State


def run(arguments: Namespace) -> int:
    recipe = Recipe.of(arguments)
    earlier = State.load(arguments.prior_from) if arguments.prior_from else None
    if earlier:
        recipe = recipe.continuing(earlier.recipe)

    with terminal.progress(seconds_between_lines=5) as say, ExitStack() as reading:

        def progress(rows: int) -> None:
            say(f"Read {rows:,} rows")

        table = None if recipe.source_sha256 else reading.enter_context(lecture_table(recipe, arguments.file, progress))
        # These bring in PyMC and SciPy, which takes a second. The table is read meanwhile.
        with uncollected():
            from .fit_file import fit_file
            from .fit_json import print_json
            from .fit_lecture import fit_lecture
            from .fit_text import print_results, warn_of_look_alikes
            from .results import Results

        if table is not None:
            recipe, seen, new = fit_lecture(recipe, table, earlier)
        else:
            recipe, seen, new = fit_file(recipe, arguments.file, earlier, progress)
        if not new.later and not earlier:
            skipped = f": all {new.skipped:,} have a missing cell" if new.skipped else ""
            raise ValueError(f"The table has no rows to fit{skipped}.")
        results, report = Results(recipe, seen, arguments.ci_prob), None
        if arguments.check:
            say("Sampling")
            report = bl.check(results.exact, None, arguments.false_alarm_rate, arguments.seed)

    warn_of_look_alikes(results)
    if arguments.plot:
        save_figure(results.exact.plot, arguments.plot)
    if arguments.json:
        print_json(results, report)
    else:
        print_results(results, new)
        if report is not None:
            print()
            print_reports({recipe.model: report})
    return exit_status.PASS if report is None else exit_status.OF_VERDICT[report.verdict]
