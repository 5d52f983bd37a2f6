"""Telling the library's own refusals from errors that merely pass through it."""

import dis
import traceback

import bayes_lecture as bl


class Refused(Exception):
    """The library declined, and said why."""


def is_refusal(error):
    """A documented type is not enough, since NumPy raises ValueError too: the library itself must have raised it."""
    if not isinstance(error, ValueError | bl.NoExactSolution) or not str(error):
        return False
    innermost = error.__traceback__
    while innermost.tb_next:
        innermost = innermost.tb_next
    frame = innermost.tb_frame
    instruction = dis.opname[frame.f_code.co_code[innermost.tb_lasti]]
    return frame.f_globals["__name__"].startswith("bayes_lecture") and instruction == "RAISE_VARARGS"


def ask(question, /, *arguments, **keywords):
    """The library's answer. A refusal becomes `Refused`, and any other error stays the fault that it is."""
    try:
        return question(*arguments, **keywords)
    except Exception as error:
        if is_refusal(error):
            raise Refused(str(error)) from error
        error.add_note("A raw error, from" + traceback.format_tb(error.__traceback__)[-1].rstrip())
        raise
