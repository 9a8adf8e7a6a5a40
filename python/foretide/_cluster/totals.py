"""Totals on a cluster, which are added up from the bottom."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

ALL = "(all)"


def columns_of(level: str) -> list[str]:
    return [] if level.strip().lower() == "all" else [name.strip() for name in level.split("/")]


def with_text_ids(schema: pa.Schema, ids: list[str]) -> pa.Schema:
    return pa.schema([field.with_type(pa.string()) if field.name in ids else field for field in schema])


def add(
    rows: pa.Table, ids: list[str], levels: Iterable[tuple[str, ...]], others: list[str], summed: list[str]
) -> pa.Table:
    """`rows` with those of each level's totals, whose bounds are blank. `others` also name a row."""
    rows = rows.cast(with_text_ids(rows.schema, ids))
    every_value = pc.ScalarAggregateOptions(skip_nulls=False)
    tables = [rows]
    for kept in levels:
        sums = rows.group_by([*kept, *others]).aggregate([(name, "sum", every_value) for name in summed])
        columns = {name: sums[name] for name in [*kept, *others]} | {name: sums[f"{name}_sum"] for name in summed}
        blanks = [
            pa.repeat(pa.scalar(ALL if field.name in ids else None, field.type), len(sums)) for field in rows.schema
        ]
        tables.append(
            pa.table(
                [columns.get(name, blank) for name, blank in zip(rows.column_names, blanks, strict=True)],
                schema=rows.schema,
            )
        )
    return pa.concat_tables(tables)
