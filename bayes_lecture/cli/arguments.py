"""The commands and their options."""

import argparse
from importlib.metadata import version
from pathlib import Path

from bayes_lecture.models import NAMES

_MODEL = f"a .py file with a module-level `model`, or one of: {', '.join(NAMES)}"
_JSON = "print JSON in place of the table"
_STATUS = "exit status: 0 done or pass, 1 fail, 2 bad input, 3 inconclusive"
_FIT_EXAMPLES = f"""examples:
  bayes-lecture fit coin trial.csv --column cured --by arm --baseline placebo
  bayes-lecture fit coin trial.xlsx --column cured --by arm --csv > results.csv
  bayes-lecture fit coin today.csv --column won --state so-far.json
  bayes-lecture fit gaussian_mean flows.csv --column volume --prior sigma=170

{_STATUS}"""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bayes-lecture",
        description="Exact posteriors for PyMC models, and a verdict on whether MCMC agrees with them.",
        epilog=_STATUS,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('bayes-lecture')}")
    commands = parser.add_subparsers(dest="command", required=True)

    check = commands.add_parser("check", help="hold MCMC draws against the exact posterior", epilog=_STATUS)
    check.add_argument("models", nargs="*", metavar="MODEL", help=f"{_MODEL} (default: all of these)")
    check.add_argument("--draws", type=Path, metavar="FILE", help="check the draws in this netCDF file")
    check.add_argument("--pooled", action="store_true", help="check a lecture's example of pooled groups")
    check.add_argument("--json", action="store_true", help=_JSON)
    _add_shared_options(check)

    fit = commands.add_parser(
        "fit",
        help="give the exact posterior for a table, group by group",
        epilog=_FIT_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    _add_fit_options(fit)
    _add_shared_options(fit)
    _add_reading_options(fit)
    return parser


def _add_fit_options(fit: argparse.ArgumentParser) -> None:
    fit.add_argument("model", metavar="MODEL", help=_MODEL)
    fit.add_argument("file", metavar="FILE", help="delimited text, Excel, Parquet or JSON lines; - is standard input")
    fit.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="COLUMN",
        help="the observed values; repeat it for a vector. For a .py file, NAME=COLUMN",
    )
    fit.add_argument("--by", action="append", default=[], metavar="COLUMN", help="fit each group; can be repeated")
    fit.add_argument("--trials", metavar="COLUMN", help="coin: the totals, where --column counts successes")
    fit.add_argument("--success", metavar="LABEL", help="coin: the outcome that counts as success")
    fit.add_argument("--exposure", metavar="COLUMN", help="poisson: the time or size behind each count")
    fit.add_argument("--x", action="append", default=[], metavar="COLUMN", help="regression: an input; can be repeated")
    fit.add_argument("--pooled", action="store_true", help="the groups share a prior that is learned from them")
    fit.add_argument(
        "--prior",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME=VALUE",
        help="the lecture model's arguments, as in alpha=2 beta=2",
    )
    start = fit.add_mutually_exclusive_group()
    start.add_argument("--state", type=Path, metavar="FILE", help="continue from FILE if it exists, and replace it")
    start.add_argument("--prior-from", type=Path, metavar="FILE", help="continue from FILE, and leave it as it is")
    fit.add_argument("--allow-repeat", action="store_true", help="count a file again that an earlier fit has counted")
    fit.add_argument("--ci-prob", type=_probability, metavar="P", help="of the interval (default: ArviZ's)")
    fit.add_argument("--baseline", metavar="LABEL", help="compare each other group with this one")
    fit.add_argument(
        "--rope", type=_half_width, metavar="D", help="with --baseline: differences within D do not matter"
    )
    fit.add_argument("--smallest", action="store_true", help="rank the groups for the smallest, not the largest")
    fit.add_argument("--check", action="store_true", help="also sample the posterior, and check the draws")
    output = fit.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help=_JSON)
    output.add_argument("--csv", action="store_true", help="print CSV, with a row for each group and element")


def _add_reading_options(fit: argparse.ArgumentParser) -> None:
    reading = fit.add_argument_group("reading FILE", "An error names the option that a file needs.")
    reading.add_argument("--sheet", metavar="NAME", help="of a workbook that has several")
    reading.add_argument(
        "--encoding",
        type=_encoding,
        default="utf-8",
        metavar="NAME",
        help="such as cp1252 or utf-16 (default: utf-8)",
    )
    reading.add_argument("--delimiter", type=_delimiter, metavar="CHARACTER", help="one character, tab or space")
    reading.add_argument("--decimal", type=_decimal_mark, metavar="MARK", help="point or comma")
    reading.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first line names the columns; without names they are column1, column2 and so on",
    )
    reading.add_argument("--missing", action="append", default=[], metavar="LABEL", help="a label that means a gap")
    reading.add_argument("--keep-totals", action="store_true", help="rows that look like totals or notes are data")
    similar = reading.add_mutually_exclusive_group()
    for choice, effect in (("merge", "as one"), ("keep", "apart")):
        similar.add_argument(
            f"--{choice}-labels",
            action="store_const",
            const=choice,
            dest="similar_labels",
            help=f"count labels such as Lyon and lyon {effect}",
        )


def _add_shared_options(command: argparse.ArgumentParser) -> None:
    command.add_argument("--plot", type=_image_path, metavar="FILE", help="save a .png, .svg or .pdf figure")
    command.add_argument("--seed", type=_seed, default=0, help="for the sampler (default: %(default)s)")
    command.add_argument(
        "--false-alarm-rate",
        type=_probability,
        default=0.001,
        metavar="P",
        help="how often correct draws of a model may fail (default: %(default)s)",
    )


def _probability(text: str) -> float:
    try:
        if 0 < (number := float(text)) < 1:
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number between 0 and 1")


def _half_width(text: str) -> float:
    try:
        if 0 <= (number := float(text)) < float("inf"):
            return number
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number, 0 or more")


def _encoding(text: str) -> str:
    try:
        "a".encode(text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is not an encoding, as cp1252 and utf-16 are") from None
    return text


def _delimiter(text: str) -> str:
    character = {"tab": "\t", r"\t": "\t", "space": " "}.get(text, text)
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character that can separate cells, nor tab or space")
    return character


def _decimal_mark(text: str) -> str:
    mark = {"point": ".", "comma": ","}.get(text, text)
    if mark not in (".", ","):
        raise argparse.ArgumentTypeError(f"{text!r} is neither point nor comma")
    return mark


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)


def _image_path(text: str) -> Path:
    """Checked now, so that a slip does not come to light after the work is done."""
    path = Path(text)
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise argparse.ArgumentTypeError(f"{text!r} does not end in .png, .svg or .pdf")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {str(path.parent)!r}")
    return path
