"""The notebooks run, their exercises' solutions hold, and the stored copies are fit to publish."""

import json
import re
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

from bayes_lecture.domains import BadValue

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def folded_solutions(notebook):
    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return dict(re.findall(r"<details>.*?```python\n(.*?)```\s*```text\n(.*?)```", text, re.DOTALL))


def test_there_are_eight_lessons():
    assert len(NOTEBOOKS) == 8


@every_notebook
def test_runs_with_its_solutions(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, 4)
    solutions = folded_solutions(notebook)
    assert len(solutions) == sum(cell.source == "# Your answer" for cell in notebook.cells) > 0
    notebook.cells += map(nbformat.v4.new_code_cell, solutions)
    # With no folders to search, the only kernel is this interpreter.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    NotebookClient(notebook, kernel, timeout=300, resources={"metadata": {"path": tmp_path}}).execute(cleanup_kc=True)

    for cell in notebook.cells[-len(solutions) :]:
        assert "".join(output.text for output in cell.outputs) == solutions[cell.source]

    # A slider catches its own errors, and shows them in place of its picture.
    widgets = notebook.metadata.get("widgets", {}).get("application/vnd.jupyter.widget-state+json", {}).get("state", {})
    for widget in widgets.values():
        if widget["model_name"] == "OutputModel":
            assert ["image/png" in output.get("data", {}) for output in widget["state"]["outputs"]] == [True]
    for cell in notebook.cells:
        assert sum("image/png" in output.get("data", {}) for output in cell.get("outputs", [])) <= 1, cell.source


@every_notebook
def test_stored_copy_is_small_and_clean(path):
    assert path.stat().st_size < 500_000
    outputs = [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    for output in outputs:
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
        output.get("data", {}).pop("image/png", None)
        assert not re.search(r"site-packages|ipykernel_|\.py:\d", json.dumps(output))


def run_edited(lesson, name, data, until=None):
    """The names that a lesson leaves when a student has changed one line of data, up to the cell that holds `until`."""
    plt.switch_backend("agg")
    cells = [cell for cell in nbformat.read(NOTEBOOKS[lesson - 1], 4).cells if cell.cell_type == "code"]
    names, edits = {}, 0
    try:
        for cell in (cell for cell in cells if "slider" not in cell.metadata.get("tags", [])):
            source, count = re.subn(rf"^{name} = .*", f"{name} = {data!r}", cell.source, flags=re.MULTILINE)
            edits += count
            exec(source, names)
            if until and until in source:
                break
    finally:
        plt.close("all")
    assert edits == 1
    return names


@pytest.mark.parametrize(("record", "wins"), [([0] * 5, 0), ([1, 1], 2), (list("WLLL"), 1)])
def test_the_likelihood_follows_the_record(record, wins):
    names = run_edited(1, "record", record, until="bl.cross_entropy")
    curve, mle = names["left"].lines
    assert curve.get_xdata()[curve.get_ydata().argmax()] == pytest.approx(wins / len(record), abs=0.006)
    assert mle.get_xdata()[0] == wins / len(record)


def test_the_three_routes_agree_without_a_win(capsys):
    assert run_edited(1, "record", [0] * 5, until="bl.check")["report"].passed
    assert "peak: 0.000 by algebra, 0.000 by gradient ascent\nmean: 0.143 by algebra, 0.14" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore::bayes_lecture.UndefinedEstimateWarning")
@pytest.mark.parametrize(
    ("lesson", "name", "data", "until", "result", "expected"),
    [
        (2, "flips", [], "exact.map", "exact['theta'].mean()", 1 / 2),
        (2, "flips", list("TTH"), "exact.map", "exact['theta'].mean()", 3 / 7),
        (3, "rolls", [], "bayes_factor =", "bayes_factor", 1),
        (3, "rolls", [1, 1], "bayes_factor =", "bayes_factor", (1 / 6 * 2 / 7) / (1 / 36)),
        (4, "wings", [], "wings =", "bl.solve(midges)['mu'].median()", 1.9),
        (7, "cured", 0, "flat =", "flat['theta'].mean()", 1 / 22),
        (5, "events", [0, 0], "buggy =", "buggy['rate'].mean().round(1)", 0.3),
    ],
)
def test_a_lesson_follows_other_data(lesson, name, data, until, result, expected):
    assert eval(result, run_edited(lesson, name, data, until)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("lesson", "name", "data", "message"),
    [
        (1, "record", [1, 0, 0, 1.1], "0 or 1, but is 1.1 at position 3"),
        (2, "flips", [2], "0 or 1, but is 2"),
        (3, "rolls", [6, 7], "one of the categories, but is 7 at position 1"),
        (3, "rolls", [0, 6], "one of the categories, but is 0 at position 0"),
        (3, "rolls", ["six", 6], "one of the categories, but is 'six' at position 0"),
        (4, "wings", [1.6, "x"], "a number, but is 'x' at position 1"),
        (7, "cured", 21, "at most the number of trials, but is 21"),
        (5, "events", [2, 1.5], "a whole number, 0 or more, but is 1.5 at position 1"),
    ],
)
def test_an_error_speaks_briefly_of_what_was_typed(lesson, name, data, message):
    with pytest.raises(BadValue, match=message) as error:
        run_edited(lesson, name, data)
    *frames, last = error.value._render_traceback_()
    assert last == f"ValueError: {error.value}"
    assert [re.search(r", in (\S+)", frame)[1] for frame in frames][1:] == ["run_edited", "<module>"]


def test_an_empty_record_is_explained():
    with pytest.raises(AssertionError, match="An empty record has no MLE"):
        run_edited(1, "record", [])


def test_a_slider_keeps_its_axes_and_its_round_numbers():
    names = run_edited(2, "flips", [1], until="def show")
    assert names["solve"](0, 0, 20, 0.05 + 18 * 0.05)["theta"].beta == 1
    limits = []
    for heads in (0, 100):
        names["show"](heads)
        limits.append(plt.gca().axis())
    plt.close("all")
    np.testing.assert_array_equal(*limits)
