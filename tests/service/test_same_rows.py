"""The same disorderly rows give the same stored values through a file, `update` and the service."""

import random
from collections import Counter
from datetime import datetime, timedelta

import pytest
from serving import as_csv, demand, foretide, hour

STREAM = "/v1/streams/live"
FIRST, LAST = 48, 140


def spoiled(batch, rng):
    """The batch with one row that must refuse it."""
    slip = rng.choice([{"ds": "2042-01-01 00:00:00"}, {"ds": "2042-01-01 00:00:00", "shop": "new"}, {"y": "lots"}])
    return [*batch, batch[0] | {"y": 1} | slip]


def readings(rng):
    """Batches with rows that are late, missing, empty, repeated, corrected, or of a new shop."""
    rows = demand(range(FIRST, LAST)) + demand(range(90, LAST), "c")
    rows = [row for row in rows if rng.random() < 0.9]
    rows += [row | {"y": rng.choice([row["y"], "", 40.5])} for row in rng.sample(rows, 40)]
    rows.sort(key=lambda row: datetime.fromisoformat(row["ds"]) + timedelta(hours=rng.expovariate(0.2)))
    return demand(range(FIRST)), rows


def latest(rows):
    return {(row["shop"], row["ds"]): row["y"] for row in rows if row["y"] != ""}


def sales(rng):
    """Sales at a few prices, of which some come late and many are equal."""
    minutes = sorted(rng.randrange(60 * LAST) for _ in range(20 * LAST))
    stamp = {minute: str(datetime(2024, 1, 1) + timedelta(minutes=minute)) for minute in minutes}
    rows = [{"shop": rng.choice("ab"), "ds": stamp[minute], "y": rng.choice([2, 3.5])} for minute in minutes]
    first, later = rows[: 20 * FIRST], rows[20 * FIRST :]
    later.sort(key=lambda row: datetime.fromisoformat(row["ds"]) + timedelta(minutes=rng.expovariate(0.03)))
    return first, [*later, {"shop": "a", "ds": hour(LAST - 1)[:-5] + "59:59", "y": 1}]


def totals(rows):
    sums = Counter()
    for row in rows:
        sums[row["shop"], row["ds"][:-5] + "00:00"] += row["y"]
    return sums


def stored(server, stream):
    rows = server.get(f"{stream}/observations")
    return {(row["shop"], row["ds"].replace("T", " ")): row["y"] for row in rows if row["y"]}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("rule", "make", "expect"), [("last", readings, latest), ("sum", sales, totals)])
def test_every_row_is_stored_in_the_same_way_or_refused(server, tmp_path, seed, rule, make, expect):
    rng, settings = random.Random(seed), {"model": "naive", "id": "shop", "freq": "1h", "duplicates": rule}
    options = [f"--{name}={value}" for name, value in settings.items()]
    taken, waiting = make(rng)

    def file(rows):
        (path := tmp_path / "rows.csv").write_text(as_csv(rows))
        return path

    def send(batch):
        updated = foretide("update", tmp_path / "updated", file(batch)).returncode == 0
        assert updated == (server.call("POST", f"{STREAM}/observations", as_csv(batch)).status == 200)
        return updated

    assert foretide("fit", file(taken), "-o", tmp_path / "updated", *options).returncode == 0
    server.put(STREAM, settings)
    server.post(f"{STREAM}/observations", as_csv(taken))
    largest = len(waiting) // 10
    while waiting:
        size = rng.randint(1, largest)
        batch, waiting = waiting[:size], waiting[size:]
        assert rng.random() < 0.7 or not send(spoiled(batch, rng))
        assert all(send(batch) for _ in range(rng.choice([1, 1, 2])))
        taken += batch
    assert foretide("fit", file(taken), "-o", tmp_path / "whole", *options).returncode == 0

    assert stored(server, STREAM) == expect(taken)
    for name in ("updated", "whole"):
        server.put(f"/v1/streams/{name}", (tmp_path / name).read_bytes())
        assert stored(server, f"/v1/streams/{name}") == expect(taken), name
