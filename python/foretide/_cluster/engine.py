"""What Foretide needs of Ray or Spark, and the gathering of small results that it builds on that."""

import operator
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias, TypeVar

import pyarrow as pa

from .._errors import ForetideError

T = TypeVar("T")
Work: TypeAlias = Callable[[pa.Table], pa.Table]

PART = "__foretide_part"
"""The column that says which part a row belongs to."""
RESULTS = pa.schema({PART: pa.int64(), "place": pa.int64(), "result": pa.binary()})
FAN_IN = 16
"""The most results that one process merges, the driver included."""


class Engine(ABC):
    """A table on a cluster. Scheduling, shuffling and retries are the engine's own."""

    parts: int

    @abstractmethod
    def columns(self) -> list[str]: ...

    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def deal(self, ids: list[str], parts: int) -> None:
        """Deals whole series into numbered parts, and keeps them so."""

    @abstractmethod
    def map_parts(self, work: Work, schema: pa.Schema) -> Any:
        """The lazy table of `work` on each part's rows, which come with their `PART` column."""

    @abstractmethod
    def map_groups(self, results: Any, work: Work) -> Any:
        """The same for each group of a table of `RESULTS`."""

    @abstractmethod
    def collect(self, results: Any) -> pa.Table: ...

    @abstractmethod
    def release(self) -> None:
        """Lets go of what only the training needed."""

    def gather(self, work: Callable[[pa.Table], T]) -> T:
        """Adds up `work` over all parts, in a tree and in a fixed order. An error in a part's data is raised here."""

        def first(rows: pa.Table) -> pa.Table:
            try:
                return _result(rows, work(rows.drop_columns(PART)))
            except ForetideError as error:
                # A retry would fail the same way.
                return _result(rows, error)

        results, count = self.map_parts(first, RESULTS), self.parts
        while count > FAN_IN:
            results, count = self.map_groups(results, lambda rows: _result(rows, _total(rows))), -(-count // FAN_IN)
        total = _total(self.collect(results))
        if isinstance(total, ForetideError):
            raise type(total)(f"in a partition, {total}")
        return total


def _result(rows: pa.Table, result: object) -> pa.Table:
    place = rows[PART][0].as_py()
    return pa.table([[place // FAN_IN], [place], [pickle.dumps(result)]], schema=RESULTS)


def _total(rows: pa.Table) -> Any:
    results = [pickle.loads(result.as_py()) for result in rows.sort_by("place")["result"]]
    errors = [result for result in results if isinstance(result, ForetideError)]
    return errors[0] if errors else reduce(operator.add, results)
