"""Forecasts and backtests of a Spark DataFrame or a Ray Dataset, which stays on its cluster."""

import itertools
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .. import _native, _options
from .._errors import DataError, SettingsError
from .._frames import is_instance, is_spread, source
from .._job import Job
from . import totals
from .engine import PART, Engine

SAMPLE_ROWS = 2_000_000
PART_ROWS = 500_000
# A shuffle leaves rows in any order, and each part gets the future rows of all the others.
_EXPECTED_NOTES = ("sorted the rows by time", "only the future rows have")


def worker_job() -> Job:
    """The engine runs one task on each core."""
    return Job({"threads": 1, "quiet": True})


class _Noting(Job):
    """Keeps the notes, to be told later or elsewhere."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options, _EXPECTED_NOTES)
        self.notes: list[str] = []

    def tell(self, note: str) -> None:
        self.notes.append(note)


@dataclass
class _Survey:
    """The sums of some parts. For each kind of note that they made, there is a count and an example."""

    tally: _native.Tally
    notes: dict[str, tuple[int, str]]

    def __add__(self, other: "_Survey") -> "_Survey":
        notes = dict(self.notes)
        for kind, (count, example) in other.notes.items():
            notes[kind] = (notes[kind][0] + count, notes[kind][1]) if kind in notes else (count, example)
        return _Survey(self.tally + other.tally, notes)


def _kind_of(note: str) -> str:
    return re.sub(r'".*|\d+|s\b', "", note)


def _engine(data: Any) -> Engine:
    if is_instance(data, "ray.data", "Dataset"):
        from .on_ray import Ray

        return Ray(data)
    from .on_spark import Spark

    return Spark(data)


def _count(options: Mapping[str, Any], name: str) -> int | None:
    count = options.get(name)
    if count is not None and not (hasattr(count, "__index__") and count >= 1):
        raise SettingsError(f"{name} must be a whole number from 1, not {count!r}")
    return None if count is None else int(count)


def run(data: Any, future: Any, settings: str, goal: Mapping[str, Any], options: Mapping[str, Any]) -> Any:
    """Trains now, and returns the lazy table of results."""
    _options.check(options, _options.ClusterOptions)
    levels = [totals.columns_of(level) for level in _options.texts(options.get("totals"))]
    if levels:
        settings = _options.encode(json.loads(settings) | {"totals": []})
        goal = {kind: asked | {"point": "mean"} if asked["point"] == "auto" else asked for kind, asked in goal.items()}
    _native.check_goal(settings, _options.encode(goal))
    if is_spread(future):
        raise SettingsError("`future` must be local; or append its rows with an empty target, and give `known`")
    future = source(future)
    future = pa.table(future) if hasattr(future, "__arrow_c_stream__") else future
    parts, sample_rows = _count(options, "partitions"), _count(options, "sample") or SAMPLE_ROWS
    engine, reading = _engine(data), _options.reading(options)
    kept = [_id_columns(engine.columns(), level) for level in levels]
    named = _id_columns(engine.columns(), reading.get("id") or ["unique_id"])
    ids = reading["id"] = list(dict.fromkeys(itertools.chain(named, *kept)))
    rows = engine.count()
    if rows == 0:
        raise DataError("there are no rows of data")

    engine.deal(ids, parts or -(-rows // PART_ROWS))
    try:
        census = engine.gather(lambda part: _native.Census.of(worker_job(), part, ids, sample_rows))
        sample, job = _sample(engine, ids, census.last_ticket), _Noting(options)
        plan = _native.Plan.train(
            job, (sample, future, _options.encode(reading)), census, settings, _options.encode(goal)
        )
        survey = engine.gather(lambda part: _survey(plan, part, future))
    finally:
        engine.release()
    model = plan.settle(job, survey.tally)
    notes = [note for note in job.notes if _kind_of(note) not in survey.notes]
    notes += [f"{note} (notes like this came from {count} of the partitions)" for count, note in survey.notes.values()]
    for note in notes:
        Job(options).note(note)

    schema = model.run(job, sample.slice(0, 0), None).schema
    result = engine.map_parts(
        lambda part: model.run(worker_job(), part.drop_columns(PART), future).cast(schema), schema
    )
    return _with_totals(result, schema, ids, kept, engine.parts) if levels else result


def _with_totals(result: Any, schema: pa.Schema, ids: list[str], kept: list[list[str]], parts: int) -> Any:
    """Deals the forecasts by their times, so that each part holds all the terms of its sums."""
    levels = sorted({tuple(name for name in ids if name in level) for level in kept} - {tuple(ids)})
    columns = schema.names[len(ids) :]
    time = columns[1] if columns[0] == "target" else columns[0]
    others = [name for name in columns if name in ("target", time, "cutoff", "path")]
    summed = [name for name in columns if name not in others and not re.search(r"-(lo|hi|q)-[\d.]+$", name)]
    engine = _engine(result)
    engine.deal([time], parts)
    return engine.map_parts(
        lambda part: totals.add(part.drop_columns(PART), ids, levels, others, summed), totals.with_text_ids(schema, ids)
    )


def _id_columns(columns: list[str], ids: list[str]) -> list[str]:
    spelled = {name.lower(): name for name in columns} | {name: name for name in columns}
    for name in ids:
        if name.lower() not in spelled:
            raise SettingsError(f'there is no column "{name}"; on a cluster, name the id columns with `id`')
    return [spelled.get(name, spelled[name.lower()]) for name in ids]


def tickets(rows: pa.Table, ids: list[str]) -> pa.ChunkedArray:
    return _native.tickets(worker_job(), rows.select(ids), ids)["ticket"]


def _sample(engine: Engine, ids: list[str], last_ticket: int) -> pa.Table:
    pieces = engine.gather(lambda part: [part.filter(pc.less_equal(tickets(part, ids), last_ticket))])
    sample = pa.concat_tables(pieces, promote_options="permissive")
    # In this order, training does not depend on how the series were dealt.
    return sample.take(pc.sort_indices(tickets(sample, ids)))


def _survey(plan: _native.Plan, part: pa.Table, future: Any) -> _Survey:
    job = _Noting({"threads": 1})
    tally = plan.tally(job, part, future)
    return _Survey(tally, {_kind_of(note): (1, note) for note in job.notes})
