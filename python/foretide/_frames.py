"""Frames to Arrow, and results back to frames of the same kind. Each library is imported only when it is needed."""

from __future__ import annotations

import os
import re
import sys
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from ._errors import DataError, SettingsError

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import polars as pl
    import pyarrow as pa
    from typing_extensions import TypeVar

    Frame = TypeVar("Frame", bound=pd.DataFrame | pl.DataFrame | pa.Table, default=Any)
    """Data whose results have its own type."""
    Other: TypeAlias = str | os.PathLike[str] | np.ndarray[Any, Any] | pd.Series | pl.Series | pl.LazyFrame
    Data: TypeAlias = pd.DataFrame | pl.DataFrame | pa.Table | Other

Library: TypeAlias = Literal["pandas", "polars", "pyarrow"]


def is_instance(data: object, module: str, *classes: str) -> bool:
    """`isinstance`, without importing a module that the caller has not."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(data, tuple(getattr(loaded, name) for name in classes))


def _with_room(names: list[Any], added: pa.Table) -> list[Any]:
    """The input's names, with `_old` after those that are added anew, as the library does for files."""
    names = list(names)
    for name in added.column_names:
        taken = []
        while name in names:
            taken.append(names.index(name))
            name += "_old"
        for index in taken:
            names[index] += "_old"
    return names


class Kind:
    """A kind of frame, with what Arrow's types do not tell of the input's columns. This one is pyarrow's table."""

    expected_notes: tuple[str, ...] = ()

    def __init__(self) -> None:
        self.types: dict[str, Any] = {}

    def take(self, data: Any) -> Any:
        """Gives `data` as an Arrow stream, and remembers its types."""
        import pyarrow as pa

        table = pa.table(data)
        self.types = {field.name: field.type for field in table.schema if pa.types.is_dictionary(field.type)}
        return table

    def give(self, result: pa.Table) -> Any:
        import pyarrow as pa

        for index, field in enumerate(result.schema):
            wanted = self.types.get(field.name)
            if wanted is not None and pa.types.is_dictionary(field.type):
                column = result.column(index)
                if len(column.chunk(0).dictionary) < 2 ** (wanted.index_type.bit_width - 1):
                    result = result.set_column(index, field.name, column.cast(wanted))
        return result

    def extend(self, data: Any, added: pa.Table) -> Any:
        """`data`, untouched, with the `added` columns after its own."""
        import pyarrow as pa

        table = pa.table(data)
        names = [*_with_room(table.column_names, added), *added.column_names]
        return pa.table([*table.columns, *added.columns], names=names)


class Pandas(Kind):
    def take(self, data: Any) -> Any:
        import pandas as pd
        import pyarrow as pa

        if isinstance(data, pd.Series):
            data = data.to_frame("y" if data.name is None else data.name)
        columns = []
        for level, name in enumerate(data.index.names):
            values = data.index.get_level_values(level)
            is_time = isinstance(values, pd.DatetimeIndex | pd.PeriodIndex)
            name = "ds" if name is None and is_time else name
            # An unnamed index of anything but times only numbers the rows.
            if name is not None and name not in data.columns:
                columns.append((str(name), pd.Series(values)))
        columns += [(str(name), column) for name, column in data.items()]
        arrays = [self._array(name, column) for name, column in columns]
        for (name, column), array in zip(columns, arrays, strict=True):
            if not pa.types.is_floating(array.type):
                self.types[name] = (column.dtype, array.type)
        return pa.table(arrays, names=[name for name, _ in columns])

    @staticmethod
    def _array(name: str, column: pd.Series) -> pa.Array:
        import pandas as pd
        import pyarrow as pa

        if isinstance(column.dtype, pd.PeriodDtype):
            column = column.dt.to_timestamp()
        elif column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed"):
            # As text, its cells are read as those of a file are.
            column = column.astype("string")
        try:
            return pa.array(column, from_pandas=True)
        except (pa.ArrowException, TypeError, OverflowError) as cause:
            raise DataError(f'cannot read column "{name}" ({cause}); convert it or drop it') from cause

    def give(self, result: pa.Table) -> Any:
        import pandas as pd

        names = result.column_names
        return pd.DataFrame({name: self._series(name, result, name == "cutoff") for name in names}, copy=False)

    def _series(self, name: str, result: pa.Table, is_cutoff: bool) -> pd.Series:
        import pandas as pd
        import pyarrow as pa

        column, names = result[name], result.column_names
        # The cutoff follows the time column, and has its type.
        dtype, sent = self.types.get(names[names.index(name) - 1] if is_cutoff else name, (None, None))
        if column.type != sent and not pa.types.is_dictionary(column.type):
            return column.to_pandas(date_as_object=False)
        series = column.to_pandas()
        if isinstance(dtype, pd.PeriodDtype):
            return series.dt.to_period(dtype.freq)
        if isinstance(dtype, pd.CategoricalDtype):
            new = series.cat.categories.difference(dtype.categories)
            categories = dtype.categories.append(new) if len(new) else dtype.categories
            return series.cat.set_categories(categories, ordered=dtype.ordered)
        return series if dtype is None or series.dtype == dtype else series.astype(dtype)

    def extend(self, data: Any, added: pa.Table) -> Any:
        import pandas as pd

        data = data.set_axis(_with_room(data.columns, added), axis="columns")
        return pd.concat([data, added.to_pandas().set_axis(data.index)], axis="columns")


class File(Pandas):
    """The library reads it, and results are pandas frames."""

    def take(self, data: Any) -> Any:
        return os.fspath(data)

    def extend(self, data: Any, added: pa.Table) -> Any:
        # The extension has kept the file's own columns.
        return self.give(added)


class Polars(Kind):
    def take(self, data: Any) -> Any:
        import polars as pl

        frame = data.to_frame(data.name or "y") if isinstance(data, pl.Series) else data
        self.types = {name: dtype for name, dtype in frame.schema.items() if dtype in (pl.Enum, pl.Categorical)}
        # Polars exports its null type, even inside lists, in a form that Arrow's Rust library refuses.
        roleless = [name for name, dtype in frame.schema.items() if dtype.is_nested() or dtype.is_object()]
        # Arrow has no integers this wide. As text they lose no digit.
        wide = {name: pl.String for name, dtype in frame.schema.items() if str(dtype) in ("Int128", "UInt128")}
        return frame.drop(roleless).cast({pl.Null: pl.Float64}).cast(wide)

    def give(self, result: pa.Table) -> Any:
        import polars as pl
        import pyarrow as pa

        for index, field in enumerate(result.schema):
            # Polars has no zone that is a part of an hour off UTC, but for the named ones.
            if re.fullmatch(r"[+-]\d\d:(?!00)\d\d", getattr(field.type, "tz", None) or ""):
                result = result.set_column(index, field.name, result[index].cast(pa.timestamp(field.type.unit, "UTC")))
        frame = pl.DataFrame(result)
        for name, dtype in self.types.items():
            if frame.schema.get(name) == pl.Categorical:
                labels = frame[name].cast(pl.String)
                if isinstance(dtype, pl.Enum):
                    dtype = pl.Enum(pl.concat([dtype.categories, labels.drop_nulls()]).unique(maintain_order=True))
                frame = frame.with_columns(labels.cast(dtype))
        return frame

    def extend(self, data: Any, added: pa.Table) -> Any:
        import polars as pl

        return data.rename(dict(zip(data.columns, _with_room(data.columns, added), strict=True))).hstack(
            pl.DataFrame(added)
        )


class Numpy(Kind):
    """A plain array has a row for each step and a column for each series. Results are structured arrays."""

    expected_notes = ("found no time column",)

    def take(self, data: Any) -> Any:
        import numpy as np
        import pyarrow as pa

        if data.dtype.names:
            return pa.table({name: data[name] for name in data.dtype.names})
        if data.ndim not in (1, 2) or data.dtype.kind not in "biuf":
            found = f"{data.dtype} with the shape {data.shape}"
            raise DataError(f"an array must hold numbers in the shape (steps,) or (steps, series), not {found}")
        values = np.ma.filled(data.astype(np.float64), np.nan).ravel(order="F")
        series = np.arange(data.shape[1] if data.ndim == 2 else 1)
        return pa.table({"unique_id": series.repeat(len(data)), "y": values})

    def give(self, result: pa.Table) -> Any:
        import numpy as np

        return np.rec.fromarrays([column.to_numpy() for column in result.columns], names=result.column_names)

    def extend(self, data: Any, added: pa.Table) -> Any:
        return self.give(super().extend(self.take(data), added))


def kind_named(library: Library) -> Kind:
    kinds = {"pandas": Pandas, "polars": Polars, "pyarrow": Kind}
    if library not in kinds:
        raise SettingsError(f"there is no library {library!r}; choose from {', '.join(kinds)}")
    return kinds[library]()


class Input:
    """A table as the caller gave it, and as the extension takes it."""

    def __init__(self, data: Any) -> None:
        self._data = data.collect() if is_instance(data, "polars", "LazyFrame") else data
        self.kind = _kind_of(self._data)
        self.source = self.kind.take(self._data)
        if type(self.kind) is Kind:
            # A reader of record batches can be read only once.
            self._data = self.source

    def extended(self, added: pa.Table) -> Any:
        return self.kind.extend(self._data, added)


def source(data: Any) -> Any:
    """An optional table whose kind does not matter, as the extension takes it."""
    return None if data is None else Input(data).source


def is_spread(data: object) -> bool:
    return is_instance(data, "pyspark.sql", "DataFrame") or is_instance(data, "ray.data", "Dataset")


def _kind_of(data: Any) -> Kind:
    if isinstance(data, str | os.PathLike):
        return File()
    if is_instance(data, "pandas", "DataFrame", "Series"):
        return Pandas()
    if is_instance(data, "polars", "DataFrame", "Series"):
        return Polars()
    if is_instance(data, "numpy", "ndarray"):
        return Numpy()
    if is_spread(data):
        raise TypeError("only the data of forecast and backtest may be on Ray or Spark; give a local frame here")
    if hasattr(data, "__arrow_c_stream__"):
        return Kind()
    kinds = "a pandas, polars or pyarrow frame, a NumPy array or a file's path"
    raise TypeError(f"cannot read a {type(data).__name__}; give {kinds}")
