"""The notebooks run, their exercises' solutions hold, and they survive a student's edits."""

import json
import re
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def folded_solutions(notebook):
    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return dict(re.findall(r"<details>.*?```python\n(.*?)```\s*```text\n(.*?)```", text, re.DOTALL))


def is_slider(cell):
    return "slider" in cell.metadata.get("tags", [])


def test_there_are_eight_lessons():
    assert len(NOTEBOOKS) == 8


@every_notebook
def test_runs_with_its_solutions(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, 4)
    solutions = folded_solutions(notebook)
    assert len(solutions) == sum(cell.source == "# Your answer" for cell in notebook.cells) > 0
    # Sliders go first, since they must work in a lesson that has just been opened.
    notebook.cells.sort(key=is_slider, reverse=True)
    notebook.cells += map(nbformat.v4.new_code_cell, solutions)
    # With no folders to search, the only kernel is this interpreter.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    NotebookClient(notebook, kernel, timeout=300, resources={"metadata": {"path": tmp_path}}).execute(cleanup_kc=True)

    for cell in notebook.cells[-len(solutions) :]:
        assert "".join(output.text for output in cell.outputs) == solutions[cell.source]

    # A slider catches its own errors, and shows them in place of its picture.
    widgets = notebook.metadata.get("widgets", {}).get("application/vnd.jupyter.widget-state+json", {}).get("state", {})
    shown = [widget["state"]["outputs"] for widget in widgets.values() if widget["model_name"] == "OutputModel"]
    assert len(shown) == sum(map(is_slider, notebook.cells))
    for outputs in shown:
        assert ["image/png" in output.get("data", {}) for output in outputs] == [True]
    for cell in notebook.cells:
        outputs = cell.get("outputs", [])
        assert sum("image/png" in output.get("data", {}) for output in outputs) <= 1, cell.source
        assert [output.text for output in outputs if output.get("name") == "stderr"] == []


@every_notebook
def test_the_stored_copy_has_its_pictures_and_is_small_and_clean(path):
    assert path.stat().st_size < 500_000
    notebook = nbformat.read(path, 4)
    assert set(notebook.metadata) == {"kernelspec", "language_info"}
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    for output in outputs:
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
        output.get("data", {}).pop("image/png", None)
        assert not re.search(r"site-packages|ipykernel_|\.py:\d", json.dumps(output))


def code_cells(lesson):
    return [cell for cell in nbformat.read(NOTEBOOKS[lesson - 1], 4).cells if cell.cell_type == "code"]


@pytest.fixture(autouse=True)
def figures_without_windows(monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: None)
    yield
    plt.close("all")


def run_edited(lesson, name, data, until=None):
    """The names that a lesson leaves when a student has changed its data, up to the cell that holds `until`."""
    names, edits = {}, 0
    assignment = re.compile(rf"^{name} = (\[[^]]*\]$|.*)", re.MULTILINE)
    for cell in code_cells(lesson):
        # Neither depends on the data, and both are slow.
        if is_slider(cell) or "def power" in cell.source:
            continue
        source, count = assignment.subn(f"{name} = {data!r}", cell.source)
        edits += count
        exec(source, names)
        if until and until in source:
            break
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
        (3, "results", [], "start =", "len(plt.gcf().axes)", 1),
        (4, "waits", [], "bus =", "bus['theta'].mean()", 10),
        (5, "events", [0, 0], "buggy =", "buggy['rate'].mean().round(1)", 0.3),
        (6, "cases", [0, 0], "efficacy =", "efficacy.sf(0).round(2)", 0.5),
        (6, "speed", [0, 1] * 12, "forecast =", "forecast.mean().round(1)", 0.5),
        (8, "buyers", [0] * 20, "estimates =", "estimates['complete pooling'].max()", 0),
        (8, "y", [2], "smoothed =", "smoothed['level'].mean()", 2 * 100 / 101),
    ],
)
def test_a_lesson_follows_other_data(lesson, name, data, until, result, expected):
    assert eval(result, run_edited(lesson, name, data, until) | {"plt": plt}) == pytest.approx(expected)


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
        (1, "record", list("WLD"), "row 3: 'D' is neither 'W'"),
        (3, "train, test", ("GC", "GX"), "but is 'X' at position 1"),
        (4, "waits", [3, -1], "not negative, but is -1 at position 1"),
        (4, "y", [], "needs at least 1 row"),
        (6, "cases", [], "for each of the 0 rows, but has 2"),
        (6, "cases", [115, 300_000], "at most the number of trials, but is 300000 at position 1"),
        (6, "cases", ["many", 33], "a number, but is 'many' at position 0"),
        (6, "speed", [], "for each of the 0 rows of y"),
        (6, "speed", [0] * 24, "not fitted exactly"),
        (7, "cured", "all", "a number, but is 'all'"),
        (8, "buyers", [6] * 20, "at most the number of trials, but is 6 at position 0"),
        (8, "buyers", ["x"] * 20, "a number, but is 'x' at position 0"),
        (8, "y", [1, "x"], "a number, but is 'x'"),
    ],
)
def test_an_error_speaks_briefly_of_what_was_typed(lesson, name, data, message):
    with pytest.raises(ValueError, match=message) as error:
        run_edited(lesson, name, data)
    *frames, last = error.value._render_traceback_()
    assert last in (f"ValueError: {error.value}", f"ImproperPosterior: {error.value}")
    callers = [re.search(r", in (\S+)", frame)[1] for frame in frames]
    assert callers[1:] in (["run_edited", "<module>"], ["run_edited", "<module>", "follow"])


@pytest.mark.parametrize(
    ("lesson", "name", "message"),
    [
        (1, "record", "An empty record has no MLE"),
        (8, "buyers", "Give each shop"),
        (8, "y", "at least one measurement"),
    ],
)
def test_an_empty_list_is_explained(lesson, name, message):
    with pytest.raises(AssertionError, match=message):
        run_edited(lesson, name, [])


@pytest.mark.parametrize(
    ("lesson", "function", "positions"),
    [
        (1, "show_records", [(0, 0, 2), (10, 0, 20), (10, 10, 20)]),
        (2, "show_prior", [(0, 0, 20, 95), (100, 0, 100, 5), (100, 100, 2, 50)]),
        (4, "show_updates", [(-2, 0.05), (0, 0.3), (2, 2)]),
    ],
)
def test_a_slider_keeps_its_axes_and_its_round_numbers(lesson, function, positions):
    [cell] = filter(is_slider, code_cells(lesson))
    exec(cell.source, names := {})
    limits = set()
    for position in positions:
        names[function](*position)
        limits.add(plt.gca().axis())
        assert "Infinite" not in plt.gca().get_title("right")
    assert len(limits) == 1
