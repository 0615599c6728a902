"""`scipy.stats`, which is never imported here: its objects are known by their names."""

from enzbench.frontends.python.library.stats import calls, continuous, discrete, multivariate

__all__ = ["calls", "continuous", "discrete", "multivariate"]
