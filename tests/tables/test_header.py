import pytest

from bayes_lecture.tables import Reading, open_table, without_options


def columns(path, **options):
    table = open_table(path, Reading(**options))
    names = [name for name in table.columns if name]
    [batch] = table.batches(labels=names)
    return {name: " ".join(batch.columns[name]) for name in names}


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("9.5\n1.2\n1.4\n1.1", {}, {"column1": "9.5 1.2 1.4 1.1"}),
        ("0\n1\n1\n", {}, {"column1": "0 1 1"}),
        ("NA\n1\n2\n", {}, {"column1": "1 2"}),
        ("H\nT\nT\nH\n", {}, {"column1": "H T T H"}),
        ("a,1\nb,0\n", {}, {"column1": "a b", "column2": "1 0"}),
        (" 52.5  59.5\n 1  2\n", {}, {"column1": "52.5 1", "column2": "59.5 2"}),
        ("1,5\n2,5\n", {"decimal": ","}, {"column1": "1,5 2,5"}),
        ("1,5\n2,6\n", {"wanted": ("1",)}, {"column1": "1 2", "column2": "5 6"}),
        ("a\nb\na\n", {"header": False}, {"column1": "a b a"}),
        ("Title\na,b\nc,d\n", {"header": False}, {"column1": "a c", "column2": "b d"}),
        ("a\nb\na\nc\n", {"header": True}, {"a": "b c"}),
        ("face\n1\n2\nface\n3\n", {}, {"face": "1 2 3"}),
        ("face\na\nb\nface\na\n", {}, {"face": "a b a"}),
        ("face\nred\nblue\nface\nred\n", {"wanted": ("face",)}, {"face": "red blue red"}),
        ("cured\ncured\ndied\n", {"wanted": ("cured",), "known_labels": ("cured",)}, {"cured": "cured died"}),
        ("y\ny\nn\n", {"wanted": ("y",)}, {"y": "y n"}),
        ("2019,2020\n1,2\n", {"wanted": ("2020",)}, {"2019": "1", "2020": "2"}),
        ("cat,42\n1,2\n", {}, {"cat": "1", "42": "2"}),
        (",0\n0,9.5\n1,2.5\n", {}, {"0": "9.5 2.5"}),
        ("# Source: a survey\nface\nred\nblue\n", {"header": True}, {"face": "red blue"}),
        ("Survey\n\nface\nred\nblue\n", {"wanted": ("face",)}, {"face": "red blue"}),
        ("arm cured\nA yes\nB no\n", {}, {"arm": "A B", "cured": "yes no"}),
        ("full name\nAnn Lee\nBo Ray\n", {"wanted": ("full name",)}, {"full name": "Ann Lee Bo Ray"}),
        ("colour\ndark red\npale blue\n", {"header": True}, {"colour": "dark red pale blue"}),
        ("x\n1 234,5\n2 345,5\n", {}, {"x": "1 234,5 2 345,5"}),
        ("outcome\nH\nT\n", {}, {"outcome": "H T"}),
        ("won\nyes\nyes\n", {"values": "outcomes"}, {"won": "yes yes"}),
        ("fate\nlived\ndied\n", {"values": "outcomes", "known_labels": ("died",)}, {"fate": "lived died"}),
        ("colour\nred\nred\n", {"known_labels": ("red", "blue")}, {"colour": "red red"}),
        ("g,y,\na,u,u\nb,v,v\nc,v,v\n", {"wanted": ("y",)}, {"g": "a b c", "y": "u v v"}),
        ("| g | y |\n|---|:--|\n| a | u |\n| b | v |\n", {}, {"g": "a b", "y": "u v"}),
        (" g | y\n---+---\n a | u\n b | v\n", {}, {"g": "a b", "y": "u v"}),
        ("a,1\nb,0\nc,1\n", {"values": "outcomes"}, {"column1": "a b c", "column2": "1 0 1"}),
        ("1.5\n---\n2\n", {}, {"column1": "1.5 --- 2"}),
        ("# Source: a survey\nyes\nno\n", {}, {"column1": "yes no"}),
        ("a:b\n1:2\n", {"delimiter": ":"}, {"a": "1", "b": "2"}),
        ("arm,outcome\nA,cured\nB,died\n", {"wanted": ("cured",)}, {"arm": "A B", "outcome": "cured died"}),
    ],
)
def test_every_row_is_kept_and_no_name_is_counted(text, options, expected, save):
    assert columns(save(text), **options) == expected


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("a\nb\na\n", "--no-header"),
        ("a\nb\nc\n", "--no-header"),
        ("y\nn\ny\n", "--no-header"),
        ("red\n" + "blue\n" * 500 + "red\n", "--no-header"),
        ("0\n9.5\n1.2\n", "--no-header"),
        ("0,1,2\n5,6,7\n", "--no-header"),
        ("2019,2020\n5,6\n", "--no-header"),
        ("Survey\n\nface\nred\nblue\n", "--no-header"),
        ("red\nblue\ngreen\nblue\n", "--no-header"),
        ("y\nn\nn\n", "--no-header"),
        ("Survey\n\ng\na\nb\n", "--column"),
        ("M\nF\nF\n", "--no-header"),
        ("draw\nwin\nloss\n", "--no-header"),
        ("2020-01-01\n2020-01-02\n", "--no-header"),
        *((f"{spoilt}\n1\n2\n", "--no-header") for spoilt in ("<0.5", "5%", "inf", "-")),
    ],
    ids=lambda x: x[:12],
)
def test_a_doubtful_first_line_is_an_error_with_its_ways_out(text, option, save):
    with pytest.raises(ValueError, match=rf"(?s){option}.*pandas"), without_options():
        columns(save(text))


def test_a_first_line_of_words_is_in_doubt_where_columns_are_asked_for_by_position(save):
    with pytest.raises(ValueError, match="--no-header"):
        columns(save("A,yes\nB,no\n"), wanted=("column1",))


def test_a_first_outcome_is_no_name(save):
    with pytest.raises(ValueError, match="--no-header"):
        columns(save("cured\ndied\ndied\n"), values="outcomes", known_labels=("died",))
