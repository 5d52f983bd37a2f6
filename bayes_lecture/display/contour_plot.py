"""Densities in two dimensions, as the regions that hold half, 80% and 95% of the mass."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from bayes_lecture.distributions import Distribution
from bayes_lecture.distributions.elements import Element, element_name

from .canvas import BLUE, GREY, label, legend, mark
from .subject import Subject
from .window import Window

type LogDensity = Callable[[np.ndarray], np.ndarray]

_MASSES = np.array([0.95, 0.8, 0.5])
# A region's edge is a quantile of the density over exact draws, so its mass is right to about 0.003.
_DRAWS = 20_000
_SIDE = 160
_CORNERS = np.array([[0, 0], [1, 0], [0.5, 3**0.5 / 2]])


def draw_pair(ax: Axes, subjects: Sequence[Subject]) -> None:
    """Two single unknowns that make up one block, such as a mean and its variance."""
    names = [subject.name for subject in subjects]
    block = subjects[0].posterior.named_blocks[names[0]]
    shapes = [subject.marginal.shape for subject in subjects]

    def log_density(points: np.ndarray) -> np.ndarray:
        columns = zip(names, points.T, shapes, strict=True)
        return block.log_density({name: x.reshape(-1, *shape) for name, x, shape in columns})

    drawn = block.draw((_DRAWS,), np.random.default_rng(0))
    draws = np.column_stack([drawn[name].ravel() for name in names])
    elements = [Element.of(subject.marginal, 0) for subject in subjects]
    estimates = {title: np.concatenate([x.estimates[title] for x in subjects]) for title in ("MLE", "MAP")}
    draw_plane(ax, elements, log_density, draws, subjects[0].what, estimates)


def draw_ellipses(ax: Axes, vector: Distribution, what: str, estimates: dict[str, np.ndarray]) -> None:
    """A Gaussian or Student-t vector of two elements."""
    elements = [Element.of(vector, position) for position in (0, 1)]
    draw_plane(ax, elements, vector.log_density, vector.rvs(_DRAWS, 0), what, estimates)


def draw_plane(
    ax: Axes,
    elements: Sequence[Element],
    log_density: LogDensity,
    draws: np.ndarray,
    what: str,
    estimates: dict[str, np.ndarray],
) -> None:
    across = _view(elements[0], [point[0] for point in estimates.values()])
    up = _view(elements[1], [point[1] for point in estimates.values()])
    grid = np.stack(np.meshgrid(across.points(_SIDE), up.points(_SIDE)), axis=-1)
    _fill(ax, grid, log_density(grid.reshape(-1, 2)), log_density(draws), what)
    _mark(ax, estimates)
    ax.set(xlim=(across.low, across.high), ylim=(up.low, up.high))
    ax.set(xlabel=label(elements[0].name), ylabel=label(elements[1].name))
    ax.locator_params(axis="x", nbins=6)
    legend(ax)


def _view(element: Element, estimates: list[float]) -> Window:
    view = Window.of(element.proper).with_context([Window(x, x) for x in estimates])
    return view.padded(*element.proper.support())


def draw_triangle(ax: Axes, subject: Subject) -> None:
    """Three probabilities that sum to 1. Each corner is certainty of one category."""
    dirichlet = subject.marginal
    draws = dirichlet.rvs(_DRAWS, 0)
    # A square folded onto the triangle, with more lines where the draws are, so that a spike is not missed.
    stick = draws[:, 1] / np.maximum(draws[:, 0] + draws[:, 1], 1e-300)
    across, up = np.meshgrid(_grid_lines(stick), _grid_lines(draws[:, 2]))
    grid = np.stack([(1 - up) * (1 - across), (1 - up) * across, up], axis=-1)
    _fill(ax, grid @ _CORNERS, dirichlet.log_density(grid), dirichlet.log_density(draws), subject.what)
    estimates = subject.estimates | {"mean": dirichlet.mean()}
    _mark(ax, {title: x @ _CORNERS for title, x in estimates.items()})

    ax.fill(*_CORNERS.T, fill=False, edgecolor=GREY)
    for position, (x, y) in enumerate(_CORNERS):
        name = label(element_name(dirichlet, position), 24)
        ax.text(x, y + (0.03 if y else -0.03), f"{name} = 1", ha="center", va="bottom" if y else "top")
    ax.set(xlim=(-0.25, 1.25), ylim=(-0.12, 1), aspect="equal")
    ax.set_axis_off()
    legend(ax, loc="upper left", bbox_to_anchor=(0.68, 0.88))


def _grid_lines(draws: np.ndarray) -> np.ndarray:
    everywhere = np.linspace(0, 1, _SIDE)
    among_draws = np.linspace(draws.min(), draws.max(), _SIDE)
    return np.clip(np.union1d(everywhere, among_draws), 1e-9, 1 - 1e-9)


def _fill(ax: Axes, grid: np.ndarray, heights: np.ndarray, at_draws: np.ndarray, what: str) -> None:
    """`grid` holds the (x, y) at which the log density has these `heights`."""
    heights, at_draws = (np.clip(np.nan_to_num(x, nan=-1e6), -1e6, 1e6) for x in (heights, at_draws))
    levels = np.quantile(at_draws, 1 - _MASSES)
    if np.any(np.diff(levels) < 1e-9) or levels[0] >= heights.max():
        flat = np.ptp(at_draws) < 1e-9 and levels[0] < 1e6
        ax.plot([], [], " ", label=f"{what}: {'flat' if flat else 'all at the edges'}")
        return
    colours = [to_rgba(BLUE, alpha) for alpha in (0.15, 0.35, 0.6)]
    ax.contourf(*np.moveaxis(grid, -1, 0), heights.reshape(grid.shape[:2]), [*levels, 2e6], colors=colours)
    for mass, colour in zip(_MASSES[::-1], colours[::-1], strict=True):
        ax.fill([], [], color=colour, linewidth=0, label=f"{mass:.0%} of {what}")


def _mark(ax: Axes, estimates: dict[str, np.ndarray]) -> None:
    for title, point in estimates.items():
        if np.isfinite(point).all():
            mark(ax, title, *point)
