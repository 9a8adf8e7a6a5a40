"""An unfitted model, in the conventions of scikit-learn."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self, Unpack

from . import _options
from ._errors import SettingsError
from ._forecaster import Forecaster, fit
from ._options import FitOptions

if TYPE_CHECKING:
    from ._frames import Data


class Estimator:
    """The arguments of `fit`, held so that scikit-learn can clone them and set them. It does not need scikit-learn.

    >>> import foretide
    >>> estimator = foretide.Estimator(horizon=24, model="ridge").set_params(lookback=48)
    >>> estimator.fit(foretide.example()).predict(level=80).shape
    (72, 5)
    """

    model_: Forecaster
    """The fitted model, once there is one."""

    def __init__(self, horizon: int | None = None, model: str = "auto", **options: Unpack[FitOptions]) -> None:
        self._parameters: dict[str, Any] = {}
        self.set_params(horizon=horizon, model=model, **options)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The horizon, the model, and the options that have been given."""
        return dict(self._parameters)

    def set_params(self, **parameters: Any) -> Self:
        """Sets any of `fit`'s keywords for the next fit."""
        _options.check({name: None for name in parameters if name not in ("horizon", "model")}, FitOptions)
        self._parameters |= parameters
        return self

    def fit(self, data: Data, y: None = None, *, future: Data | None = None) -> Self:
        """Fits anew on a table of series. The targets are among its columns, so there is no `y`."""
        if y is not None:
            raise SettingsError("give one table that holds the target, and name its column with `target`")
        self.model_ = fit(data, future=future, **self._parameters)
        return self

    def partial_fit(self, data: Data, y: None = None, *, future: Data | None = None) -> Self:
        """Learns from new rows, or fits on them if they are the first."""
        if not hasattr(self, "model_") or y is not None:
            return self.fit(data, y, future=future)
        self.model_.update(data, future=future)
        return self

    def predict(self, data: Data | None = None, **request: Any) -> Any:
        """As `Forecaster.forecast`."""
        if not hasattr(self, "model_"):
            raise SettingsError("the estimator has no model yet; call fit first")
        return self.model_.forecast(data, **request)

    def __repr__(self) -> str:
        return f"Estimator({', '.join(f'{name}={value!r}' for name, value in self._parameters.items())})"
