"""Spark as an engine."""

import pyarrow as pa
from pyspark.sql import DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_schema

from .engine import PART, RESULTS, Engine, Work

# All that the library trims from an id, which is more than Spark's `trim` does.
_OUTER_SPACE = r"^\p{IsWhite_Space}+|\p{IsWhite_Space}+$"
# The abbreviations that Java, and so Spark, takes as zones.
_SHORT_ZONES = {
    "ACT": "Australia/Darwin",
    "AET": "Australia/Sydney",
    "AGT": "America/Argentina/Buenos_Aires",
    "ART": "Africa/Cairo",
    "AST": "America/Anchorage",
    "BET": "America/Sao_Paulo",
    "BST": "Asia/Dhaka",
    "CAT": "Africa/Harare",
    "CNT": "America/St_Johns",
    "CST": "America/Chicago",
    "CTT": "Asia/Shanghai",
    "EAT": "Africa/Addis_Ababa",
    "ECT": "Europe/Paris",
    "IET": "America/Indiana/Indianapolis",
    "IST": "Asia/Kolkata",
    "JST": "Asia/Tokyo",
    "MIT": "Pacific/Apia",
    "NET": "Asia/Yerevan",
    "NST": "Pacific/Auckland",
    "PLT": "Asia/Karachi",
    "PNT": "America/Phoenix",
    "PRT": "America/Puerto_Rico",
    "PST": "America/Los_Angeles",
    "SST": "Pacific/Guadalcanal",
    "VST": "Asia/Ho_Chi_Minh",
}


def _in_zone(rows: pa.Table, zone: str | None) -> pa.Table:
    """The same instants on another clock."""
    is_instant = [pa.types.is_timestamp(field.type) and field.type.tz is not None for field in rows.schema]
    fields = [
        field.with_type(pa.timestamp("us", zone)) if moves else field
        for field, moves in zip(rows.schema, is_instant, strict=True)
    ]
    return rows.cast(pa.schema(fields))


def _sized(rows: pa.Table, is_large: bool) -> pa.Table:
    """Spark takes text and bytes only with the width of offsets that its session is set to."""
    pairs = [(pa.string(), pa.large_string()), (pa.binary(), pa.large_binary())]
    types = {either: pair[is_large] for pair in pairs for either in pair}
    return rows.cast(pa.schema([field.with_type(types.get(field.type, field.type)) for field in rows.schema]))


class Spark(Engine):
    def __init__(self, data: DataFrame) -> None:
        self._names: list[str] = data.columns
        # Spark reads a dot in a name as a path into a struct, so here the columns go by their places.
        self._data = data.toDF(*(f"_{place}" for place in range(len(self._names))))

    def columns(self) -> list[str]:
        return self._names

    def count(self) -> int:
        return self._data.count()

    def deal(self, ids: list[str], parts: int) -> None:
        # A null id and an empty one are the same series.
        columns = [self._data[self._names.index(name)].cast("string") for name in ids]
        texts = [functions.coalesce(column, functions.lit("")) for column in columns]
        labels = [functions.regexp_replace(text, _OUTER_SPACE, "") for text in texts]
        part = functions.pmod(functions.xxhash64(*labels), functions.lit(parts))
        # Hashing the parts' numbers again would put several in one task, and leave other tasks idle.
        self._data = self._data.withColumn(PART, part).repartitionByRange(parts, PART).persist()
        self.parts = parts

    def map_parts(self, work: Work, schema: pa.Schema) -> DataFrame:
        # Spark's timestamps are shown on the session's clock, but travel in UTC.
        zone = self._data.sparkSession.conf.get("spark.sql.session.timeZone")
        zone, names = _SHORT_ZONES.get(zone or "", zone), [*self._names, PART]

        def named(rows: pa.Table) -> pa.Table:
            return _in_zone(work(_in_zone(rows.rename_columns(names), zone)), "UTC")

        return self._apply(self._data, named, schema)

    def map_groups(self, results: DataFrame, work: Work) -> DataFrame:
        return self._apply(results, work, RESULTS)

    @staticmethod
    def _apply(data: DataFrame, work: Work, schema: pa.Schema) -> DataFrame:
        result = from_arrow_schema(schema, prefer_timestamp_ntz=True)
        is_large = data.sparkSession.conf.get("spark.sql.execution.arrow.useLargeVarTypes") == "true"
        return data.groupBy(PART).applyInArrow(lambda rows: _sized(work(rows), is_large), result)

    def collect(self, results: DataFrame) -> pa.Table:
        return results.toArrow()

    def release(self) -> None:
        self._data.unpersist()
