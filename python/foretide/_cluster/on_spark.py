"""Spark as an engine."""

import pyarrow as pa
from pyspark.sql import DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_schema

from .engine import PART, RESULTS, Engine, Work


def _in_zone(rows: pa.Table, zone: str | None) -> pa.Table:
    """The same instants on another clock."""
    is_instant = [pa.types.is_timestamp(field.type) and field.type.tz is not None for field in rows.schema]
    fields = [
        field.with_type(pa.timestamp("us", zone)) if moves else field
        for field, moves in zip(rows.schema, is_instant, strict=True)
    ]
    return rows.cast(pa.schema(fields))


def _enlarged(rows: pa.Table) -> pa.Table:
    """The same rows with 64-bit offsets."""
    large = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}
    return rows.cast(pa.schema([field.with_type(large.get(field.type, field.type)) for field in rows.schema]))


class Spark(Engine):
    def __init__(self, data: DataFrame) -> None:
        self._data = data

    def columns(self) -> list[str]:
        return self._data.columns

    def count(self) -> int:
        return self._data.count()

    def deal(self, ids: list[str], parts: int) -> None:
        # A null id and an empty one are the same series.
        texts = [functions.coalesce(self._data[f"`{name}`"].cast("string"), functions.lit("")) for name in ids]
        labels = [functions.trim(text) for text in texts]
        part = functions.pmod(functions.xxhash64(*labels), functions.lit(parts))
        # Hashing the parts' numbers again would put several in one task, and leave other tasks idle.
        self._data = self._data.withColumn(PART, part).repartitionByRange(parts, PART).persist()
        self.parts = parts

    def map_parts(self, work: Work, schema: pa.Schema) -> DataFrame:
        # Spark's timestamps are shown on the session's clock, but travel in UTC.
        zone = self._data.sparkSession.conf.get("spark.sql.session.timeZone")
        return self._apply(self._data, lambda rows: _in_zone(work(_in_zone(rows, zone)), "UTC"), schema)

    def map_groups(self, results: DataFrame, work: Work) -> DataFrame:
        return self._apply(results, work, RESULTS)

    @staticmethod
    def _apply(data: DataFrame, work: Work, schema: pa.Schema) -> DataFrame:
        result = from_arrow_schema(schema, prefer_timestamp_ntz=True)
        is_large = data.sparkSession.conf.get("spark.sql.execution.arrow.useLargeVarTypes") == "true"
        return data.groupBy(PART).applyInArrow((lambda rows: _enlarged(work(rows))) if is_large else work, result)

    def collect(self, results: DataFrame) -> pa.Table:
        return results.toArrow()

    def release(self) -> None:
        self._data.unpersist()
