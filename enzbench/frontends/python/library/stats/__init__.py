"""`scipy.stats`, which is never imported here: its objects are known by their names."""

from enzbench.frontends.python.library.stats import calls, multivariate, univariate

__all__ = ["calls", "multivariate", "univariate"]
