"""The notebooks run, their exercises' solutions hold, and the stored copies are fit to publish."""

import json
import re
from pathlib import Path

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def folded_solutions(notebook):
    text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return re.findall(r"<details>.*?```python\n(.*?)```", text, re.DOTALL)


def test_there_are_six_lessons():
    assert len(NOTEBOOKS) == 6


@every_notebook
def test_runs_with_its_solutions(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, 4)
    solutions = folded_solutions(notebook)
    assert solutions
    notebook.cells += map(nbformat.v4.new_code_cell, solutions)
    # With no folders to search, the only kernel is this interpreter.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    NotebookClient(notebook, kernel, timeout=300, resources={"metadata": {"path": tmp_path}}).execute(cleanup_kc=True)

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
