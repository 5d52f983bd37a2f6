"""The output of `fit` for people: what was read, the estimates by group, and which group is best."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice, product

from rich.console import Console

from bayes_lecture.labels import first_few
from bayes_lecture.text.wording import counted

from . import terminal
from .fitted import Fitted
from .results import Contrast, Ranking, Results
from .terminal import estimate, plain

MOST_LINES = 500
_MOST_NAMED = 3


def print_results(results: Results, fitted: Fitted) -> None:
    # A pipe gets one line for each estimate, however long, so that it can be searched.
    console = terminal.console(piped_width=10_000)
    for sentence in what_was_read(results, fitted):
        console.print(plain(sentence))
    console.print()
    _print_estimates(console, results)
    if results.shared:
        console.print()
        rows = ([name, *map(estimate, own.values())] for name, own in results.shared.items())
        console.print(terminal.table(["shared"], ["median", f"{100 * results.ci_prob:g}% from", "to"], rows))
    if results.ranking:
        console.print()
        _print_ranking(console, results, results.ranking)
    if results.contrast:
        console.print()
        _print_contrast(console, results, results.contrast)


def what_was_read(results: Results, fitted: Fitted) -> Iterator[str]:
    recipe, total = results.recipe, int(results.rows.sum())
    added = fitted.added
    groups = f" in {counted(len(results), 'group')}" if results.dim else ""
    yield f"{recipe.model}: {counted(total, 'row')}{groups}."
    if fitted.remark:
        yield fitted.remark
    if total != added:
        origin = "the earlier fit" if recipe.is_of_lecture else "the model's own data or an earlier fit"
        yield f"From this table: {added:,}. From {origin}: {total - added:,}."
    if fitted.skipped:
        yield f"Skipped {counted(fitted.skipped, 'row')} with a missing cell."
    if recipe.success is not None:
        failure = "" if recipe.failure is None else f", and {recipe.failure!r} as failure"
        yield f"Counted {recipe.success!r} as success{failure}."


def _print_estimates(console: Console, results: Results) -> None:
    summaries = {name: results.summary(name, MOST_LINES) for name in results.marginals}
    rows, noted = [], defaultdict(list)
    for group, name, position, element in islice(_elements(results), MOST_LINES):
        labels = _labels(results, group)
        line = {key: column[group, ...].flat[position] for key, column in summaries[name].items()}
        rows.append([*labels, element, f"{results.rows[group]:,}", *_cells(line)])
        if line["note"]:
            noted[line["note"]].append(", ".join(labels) or element)

    percent = f"{100 * results.ci_prob:g}%"
    titles = ["rows", "MLE", "MAP", "mean", "sd", f"{percent} from", "to"]
    console.print(terminal.table([*results.labels, ""], titles, rows))
    if hidden := sum(math.prod(marginal.shape) for marginal in results.marginals.values()) - len(rows):
        console.print(plain(f"... and {counted(hidden, 'more line')}. --csv and --json have them all."))
    for name, reason in results.left_out.items():
        console.print(plain(f"{name} is left out: {reason.rstrip('.')}."))
    for note, subjects in noted.items():
        distinct = list(dict.fromkeys(subjects))
        console.print(plain(f"NaN for {first_few(distinct, len(distinct), _MOST_NAMED, '; ')}: {note}."))


def _labels(results: Results, group: int) -> list[str]:
    return [str(column[group]) for column in results.labels.values()]


def _cells(line: Mapping[str, float]) -> list[str]:
    # An sd may be infinite where the interval is not.
    scale = min((line["upper"] - line["lower"]) / 4, line["sd"])
    centres = [estimate(line[key], scale) for key in ("mle", "map", "mean")]
    interval = [estimate(line[key], scale) for key in ("lower", "upper")]
    return [*centres, estimate(line["sd"]), *interval]


def _elements(results: Results) -> Iterator[tuple[int, str, int, str]]:
    """Each line's group, variable, position within the variable, and title."""
    for group, name in product(range(min(len(results), MOST_LINES)), results.marginals):
        for position, labels in enumerate(product(*results.element_labels(name).values())):
            yield group, name, position, f"{name}[{', '.join(map(str, labels))}]" if labels else name


def _print_ranking(console: Console, results: Results, ranking: Ranking) -> None:
    if ranking.table is None:
        console.print(plain(f"The groups are not ranked. {ranking.obstacle}"))
        return
    probability, loss = (ranking.table[key].to_numpy() for key in ranking.table.columns[:2])
    best_first = (-probability).argsort(kind="stable")
    rows = ([*_labels(results, i), f"{probability[i]:.4f}", estimate(loss[i])] for i in best_first)
    console.print(
        terminal.table(list(results.labels), [f"P({results.best} {ranking.variable})", "expected loss"], rows)
    )


def _print_contrast(console: Console, results: Results, contrast: Contrast) -> None:
    decimals = 4 if contrast.error < 1e-4 else 2

    def cells(group: int) -> list[str]:
        line = {key: column[group] for key, column in contrast.columns.items()}
        scale = (line["difference_upper"] - line["difference_lower"]) / 4
        differences = [estimate(x, scale) for key, x in line.items() if key.startswith("difference")]
        lifts = [f"{x:+.1%}" if not math.isnan(x) else "NaN" for key, x in line.items() if key.startswith("lift")]
        chances = [
            f"{x:.{decimals}f}" if not math.isnan(x) else "NaN"
            for key, x in line.items()
            if key.startswith("probability")
        ]
        return [*_labels(results, group), *differences, *lifts, *chances]

    interval = [f"{100 * results.ci_prob:g}% from", "to"]
    rope = [] if contrast.rope is None else [f"P(within {contrast.rope:g})"]
    titles = ["difference", *interval, "lift", *interval, "P(greater)", *rope]
    others = (group for group in range(len(results)) if group != contrast.baseline)
    console.print(plain(f"{contrast.variable} against {results.group_name(contrast.baseline)}, as medians:"))
    console.print(terminal.table(list(results.labels), titles, map(cells, islice(others, MOST_LINES))))
    if len(results) - 1 > MOST_LINES:
        console.print(plain("--csv and --json have every group."))
