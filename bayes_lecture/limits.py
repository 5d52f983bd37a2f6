"""Sizes past which the library refuses at once, where it would otherwise run out of memory."""

MOST_GROUPS = 10_000_000
MOST_CATEGORIES = 10_000_000
MOST_DIMENSIONS = 1_000
MOST_SUMMED = 2_000
"""Unknown terms in a cumulative sum, whose rows are dense."""
MOST_NUMBERS = 250_000_000
"""In any one result or dense system: 2 GB."""
MOST_COMPONENTS = 60_000_000
"""Nodes × elements of a mixture, each of which takes about nine numbers."""
_NUMBERS_AT_ONCE = 2**22


def in_slices(count: int, numbers_each: int) -> list[slice]:
    """At least one slice of `count` things, each so small that copies of it take little memory."""
    step = max(_NUMBERS_AT_ONCE // max(numbers_each, 1), 1)
    return [slice(start, min(start + step, count)) for start in range(0, max(count, 1), step)]


def require_within(what: str, count: int, limit: int, advice: str = "") -> None:
    if count > limit:
        raise ValueError(f"{what}: {count:,}, which is past the limit of {limit:,}. {advice}".strip())
