"""Proofs, from the graph alone, that an expression is a straight line in one unknown whatever the others are."""

from dataclasses import replace

import numpy as np

from .expression import Expression
from .logarithms import step, with_stable_form


def is_affine(node: Expression, name: str) -> bool:
    if name not in node.unknowns or node.kind == "unknown":
        return True
    if _only_moves(node, name) or node.kind in ("sum", "join") or node.is_step("add", "subtract", "negative"):
        return all(is_affine(x, name) for x in node.operands)
    if node.is_step("log"):
        return _is_exponential(node.inputs[0], name)
    varying = [x for x in node.operands if name in x.unknowns]
    is_quotient = node.is_step("true_divide") and name not in node.inputs[1].unknowns
    is_product = is_quotient or node.is_step("multiply") or node.kind == "matmul"
    return is_product and len(varying) == 1 and is_affine(varying[0], name)


def logarithm(node: Expression) -> Expression:
    """Of a rate."""
    return with_stable_form(replace(step(np.log, node), name="log"))


def log_odds(node: Expression, name: str) -> Expression | None:
    """Of a probability that is written as a sigmoid."""
    for spelling in filter(None, (node, node.stable)):
        if spelling.is_step("expit"):
            return spelling.inputs[0]
    if _only_moves(node, name) and (inner := log_odds(node.inputs[0], name)):
        return replace(node, inputs=(inner, *node.inputs[1:]))
    return None


def _is_exponential(node: Expression, name: str) -> bool:
    """Whether its logarithm is affine."""
    if name not in node.unknowns:
        return True
    if _only_moves(node, name) or node.is_step("multiply", "true_divide"):
        return all(_is_exponential(x, name) for x in node.operands)
    return node.is_step("exp") and is_affine(node.inputs[0], name)


def _only_moves(node: Expression, name: str) -> bool:
    """Whether it rearranges its first input, in a way that the unknown has no say in."""
    moves = node.kind in ("transpose", "gather", "broadcast") or node.is_step("identity")
    return moves and not any(name in index.unknowns for index in node.operands[1:])
