"""Ray Data as an engine."""

import pyarrow as pa
from ray.data import Dataset

from . import tickets
from .engine import PART, Engine, Work


def _packed(rows: pa.Table) -> pa.Table:
    """A part as one row, which Ray cannot split between blocks."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    return pa.table({"rows": pa.array([sink.getvalue().to_pybytes()], pa.large_binary())})


class Ray(Engine):
    def __init__(self, data: Dataset) -> None:
        self._data = data

    def columns(self) -> list[str]:
        return self._data.columns() or []

    def count(self) -> int:
        return self._data.count()

    def deal(self, ids: list[str], parts: int) -> None:
        def number(rows: pa.Table) -> pa.Table:
            return rows.append_column(PART, pa.array(tickets(rows, ids).to_numpy() % parts))

        numbered = self._data.map_batches(number, batch_size=None, batch_format="pyarrow")
        packed = numbered.groupby(PART, num_partitions=parts).map_groups(_packed, batch_format="pyarrow")
        self._data = packed.repartition(target_num_rows_per_block=1).materialize()
        self.parts = parts

    def map_parts(self, work: Work, schema: pa.Schema) -> Dataset:
        def unpacked(part: pa.Table) -> pa.Table:
            return work(pa.ipc.open_stream(part["rows"][0].as_buffer()).read_all())

        return self._data.map_batches(unpacked, batch_size=1, batch_format="pyarrow")

    def map_groups(self, results: Dataset, work: Work) -> Dataset:
        return results.groupby(PART, num_partitions=self.parts).map_groups(work, batch_format="pyarrow")

    def collect(self, results: Dataset) -> pa.Table:
        return pa.concat_tables(results.iter_batches(batch_size=None, batch_format="pyarrow"))

    def release(self) -> None:
        """The lazy result reads the parts, so they last as long as it does."""
