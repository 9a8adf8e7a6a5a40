"""Writes the table of public holidays from the `holidays` package (MIT licence, Vacanza Team and contributors).

Run it with the newest release of that package. Each line of the table holds the regions that share a holiday, its
name, and its days, with tabs between them. The first day counts from the start of 1970, and each other from the last.
"""

import gzip
import warnings
from collections import defaultdict
from datetime import date
from pathlib import Path

import holidays

YEARS = range(1990, 2061)
EPOCH = date(1970, 1, 1)


def days_by_name(country: str, subdivision: str | None) -> dict[str, list[int]]:
    table = holidays.country_holidays(country, subdiv=subdivision, years=YEARS, language="en_US")
    days = defaultdict(list)
    for day in sorted(table):
        for name in table.get_list(day):
            # A lunar date that is not yet proclaimed is the same holiday.
            days[name.replace(" (estimated)", "").replace(", estimated)", ")")].append((day - EPOCH).days)
    return days


def main() -> None:
    warnings.simplefilter("ignore")
    regions = defaultdict(list)
    for country, subdivisions in holidays.list_supported_countries(include_aliases=False).items():
        for subdivision in [None, *subdivisions]:
            region = country if subdivision is None else f"{country}-{subdivision.upper()}"
            for name, days in days_by_name(country, subdivision).items():
                gaps = " ".join(str(day - before) for day, before in zip(days, [0, *days], strict=False))
                regions[name, gaps].append(region)
    lines = [f"{','.join(sharing)}\t{name}\t{gaps}\n" for (name, gaps), sharing in sorted(regions.items())]
    Path(__file__).with_name("holidays.tsv.gz").write_bytes(gzip.compress("".join(lines).encode(), mtime=0))


if __name__ == "__main__":
    main()
