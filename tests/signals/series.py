import numpy as np

from stresslens.estimator import Series


def measured(estimator, values, t_s=None, held_s=0.1):
    """An estimator's sums for one window of values, by default at 10 fps."""
    ones = np.ones(len(values))
    t_s = np.arange(len(values)) / 10 if t_s is None else np.array(t_s, float)
    return estimator(None).measure(Series(values, t_s, held_s * ones, ones))


def reported(estimator, *arguments, **options):
    return estimator(None).report(measured(estimator, *arguments, **options))
