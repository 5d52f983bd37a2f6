"""The collapsed sampler's density is the model's own, shown without sampling."""

import numpy as np
import pytest
from mcmc.family_models import FAMILIES
from pymc.model.transform.conditioning import remove_value_transforms
from pytensor.compile.mode import Mode

import bayes_lecture as bl
from bayes_lecture.conjugate.target import product
from bayes_lecture.mcmc import kernel
from bayes_lecture.mcmc.collapsed import evaluate, pointer_to
from bayes_lecture.solution.solution import posterior_of


def derivative(function, position, step=1e-3):
    """By five points, whose error is about step⁴."""

    def along(h):
        near, far = (function(position + k * h) - function(position - k * h) for k in (1, 2))
        return (8 * near - far) / (12 * step)

    return np.array([along(h) for h in step * np.eye(len(position))])


class Collapsed:
    def __init__(self, model):
        exact = bl.solve(model)
        self.spaces = posterior_of(exact).problem.layout.spaces
        self.target = product([block.target() for block in posterior_of(exact).parts[0].typical_blocks])
        self.packed = kernel.pack(self.target)
        self.positions = np.random.default_rng(0).normal(size=(4, len(self.target.centre)))

    def log_density(self, position):
        return evaluate(self.packed, position)[0]

    def point(self, position):
        u = np.empty(len(position))
        kernel.record.ctypes(len(u), len(u), *map(pointer_to, (position, u, self.packed)))
        return {name: x[0] for name, x in self.target.constrain(u[None]).items()}

    def free_elements(self, position):
        """Those that the model's density is a density of."""
        parts = []
        for name, x in self.point(position).items():
            if self.spaces[name].positive_definite:
                x = x[..., *np.tril_indices(x.shape[-1])]
            parts.append(np.ravel(x[..., :-1] if self.spaces[name].simplex or self.spaces[name].zero_sum_ndim else x))
        return np.concatenate(parts)


@pytest.mark.parametrize("family", FAMILIES)
def test_density_is_pymcs_log_joint_and_a_jacobian(family):
    model = FAMILIES[family]()
    collapsed = Collapsed(model)
    # PyMC cannot rebuild a model that has starting values.
    model.rvs_to_initial_values = dict.fromkeys(model.free_RVs)
    log_joint = remove_value_transforms(model).compile_logp(mode=Mode("py", None))
    gaps = [
        log_joint(collapsed.point(position))
        + np.linalg.slogdet(derivative(collapsed.free_elements, position))[1]
        - collapsed.log_density(position)
        for position in collapsed.positions
    ]
    assert np.ptp(gaps) < 1e-7


@pytest.mark.parametrize("family", FAMILIES)
def test_gradient_is_the_densitys(family):
    collapsed = Collapsed(FAMILIES[family]())
    for position in collapsed.positions:
        gradient = evaluate(collapsed.packed, position)[1]
        np.testing.assert_allclose(gradient, derivative(collapsed.log_density, position), rtol=1e-7, atol=1e-7)
