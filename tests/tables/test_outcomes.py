import pytest

from bayes_lecture.tables import OutcomeReader, open_table

pytestmark = pytest.mark.usefixtures("any_batch_size")


def outcomes(labels, **state):
    reader = OutcomeReader("y", **state)
    batches = reader.convert(open_table({"y": labels}).batches(labels=["y"]))
    return [value for batch in batches for value in batch.columns["y"]], reader


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1, 1],
        [0.0, 1.0, 1.0],
        [False, True, True],
        ["0.0", "1", "1.00"],
        ["No", "YES", "yes"],
        *(list(letters) for letters in ("nYy", "LWw", "THh", "FTt")),
        ["loss", "Win", "win"],
        ["Tails", "heads", "Heads"],
    ],
    ids=str,
)
def test_known_pairs(labels):
    assert outcomes(labels)[0] == [0, 1, 1]


@pytest.mark.parametrize(("labels", "expected", "success"), [("TTH", [0, 0, 1], "H"), ("TTF", [1, 1, 0], "T")])
def test_t_takes_its_meaning_from_a_later_row(labels, expected, success):
    values, reader = outcomes([None, *labels])
    assert (values, reader.success) == (expected, success)


def test_named_success():
    assert outcomes(["lived", "died", "Died"], success="died")[0] == [0, 1, 1]
    assert outcomes([0, 1], success="0")[0] == [1, 0]
    assert outcomes(["T"], success="H")[0] == [0]


def test_resuming_keeps_the_meaning():
    _, monday = outcomes(["H"])
    state = {"success": monday.success, "failure": monday.failure}
    assert outcomes(["T", "T"], **state)[0] == [0, 0]
    with pytest.raises(ValueError, match="row 2: 'F' is neither"):
        outcomes(["T", "F"], **state)


@pytest.mark.parametrize(
    ("labels", "success", "problem"),
    [
        (["lived", "died"], None, "row 1: 'lived' is not a known outcome.*--success"),
        (["F", "M"], None, "row 2: 'M' .*--success"),
        (["T", "T"], None, "true or tails.*--success"),
        (["yes", None, "no", "yse"], None, "Column 'y', row 4: 'yse' is neither 'yes' .* nor 'no'"),
        (["T", "H", "F"], None, "row 3: 'F'"),
        ([0, 1, 0.9], None, "row 3: '0.9'"),
        (["a", "b", "c"], "a", "row 3: 'c'"),
        (["lived", "lived"], "livd", "never the success label 'livd'"),
        (["A", "a"], "A", "letter case"),
    ],
)
def test_refusals(labels, success, problem):
    with pytest.raises(ValueError, match=problem):
        outcomes(labels, success=success)
