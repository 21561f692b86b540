"""What every model shares: scikit-learn's interface and the input checks."""

from ctr_teach.estimator.base import ClickModel
from ctr_teach.estimator.checks import check_memory

__all__ = ["ClickModel", "check_memory"]
