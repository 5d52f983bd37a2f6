"""The lectures' models. Each file is a lesson: the mathematics, the model in plain PyMC, and an example."""

NAMES = ("coin", "dice", "word_counts", "uniform", "gaussian_mean", "gaussian", "multivariate_gaussian")
