"""`bayes-lecture check`."""

import json
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

import bayes_lecture as bl
from bayes_lecture.models import LECTURES, NAMES

from . import exit_status, terminal
from .check_text import print_reports
from .figures import save_figure
from .model_sources import is_file, model_in

if TYPE_CHECKING:
    import pymc as pm

FORMAT, VERSION = "bayes-lecture check", 1


def run(arguments: Namespace) -> int:
    can_pool = [name for name, lecture in LECTURES.items() if lecture.can_pool]
    names = list(dict.fromkeys(arguments.models or (can_pool if arguments.pooled else NAMES)))
    if arguments.pooled and not set(names) <= set(can_pool):
        raise ValueError(f"--pooled is for these models alone: {', '.join(can_pool)}.")
    if arguments.draws and len(names) > 1:
        raise ValueError("--draws holds the draws of one model. Name that MODEL, and no other.")
    # Every model is loaded first, so that a slip in the last is not found after a wait.
    models = {name: _model(name, arguments.pooled) for name in names}

    reports = {}
    with terminal.progress() as say:
        for position, (name, model) in enumerate(models.items(), 1):
            say(f"Checking {name} ({position} of {len(models)})")
            reports[name] = _checked(name, model, arguments)

    if arguments.plot:
        for report, path in zip(reports.values(), _plot_paths(arguments.plot, names), strict=True):
            save_figure(report.plot, path)
    verdict = exit_status.worst({report.verdict for report in reports.values()})
    if arguments.json:
        print(json.dumps(_document(reports, verdict, arguments.seed), indent=2, allow_nan=False))
    else:
        print_reports(reports)
    return exit_status.OF_VERDICT[verdict]


def _model(name: str, pooled: bool) -> "pm.Model":
    if is_file(name):
        return model_in(Path(name))
    lecture = LECTURES[name].module
    return lecture.pooled_example() if pooled else lecture.example()


def _checked(name: str, model: "pm.Model", arguments: Namespace) -> "bl.Report":
    try:
        return bl.check(model, arguments.draws, arguments.false_alarm_rate, arguments.seed)
    except (ValueError, bl.NoExactSolution) as error:
        raise ValueError(f"{name}: {error}") from None


def _plot_paths(path: Path, names: list[str]) -> list[Path]:
    if len(names) == 1:
        return [path]
    return [path.with_stem(f"{path.stem}-{i}-{Path(name).stem}") for i, name in enumerate(names, 1)]


def _document(reports: dict[str, "bl.Report"], verdict: str, seed: int) -> dict[str, object]:
    models = [{"model": name} | report.to_dict() for name, report in reports.items()]
    return {"format": FORMAT, "version": VERSION, "verdict": verdict, "seed": seed, "models": models}
