"""`update(path)`, whose caller has none of the options of `fit`."""

import pytest

import bayes_lecture as bl
from bayes_lecture.models import coin, dice, gaussian


@pytest.fixture
def file(tmp_path):
    def file(content):
        (tmp_path / "rows.csv").write_bytes(content)
        return tmp_path / "rows.csv"

    return file


def test_a_lone_column_without_a_header_is_the_observed_variable(file):
    theta = bl.solve(coin.model([])).update(file(b"1\n0\n1\n"))["theta"]
    assert (theta.alpha, theta.beta) == (3, 2)


def test_a_lone_column_is_not_taken_twice(file):
    with pytest.raises(ValueError, match="no column for y"):
        bl.solve(coin.model([], trials=[])).update(file(b"1\n2\n1\n"), trials="column1")


@pytest.mark.parametrize(
    ("model", "content"),
    [
        (gaussian.model([]), b"1.5,2\n2.5,7\n"),
        (gaussian.model([]), b"0\n0.5\n1.5\n"),
        (gaussian.model([]), b"y;z\n1.234;1\n"),
        (gaussian.model([]), b"y,town\n1,Besan\xe7on\n"),
        (gaussian.model([], by=[]), b"y,group\n1,Lyon\n2,lyon\n"),
        (gaussian.model([], by=[]), b"y,group\n1,a\n2,b\n3,Total\n"),
        (dice.model([], categories=["red", "blue"]), b"red\nblue\nred\n"),
    ],
    ids=["no header", "header in doubt", "decimal mark", "encoding", "look-alikes", "total", "lone labels"],
)
def test_an_error_that_names_an_option_says_what_to_do_in_python(file, model, content):
    with pytest.raises(ValueError, match=r"--.*In Python, read the file with pandas"):
        bl.solve(model).update(file(content))
