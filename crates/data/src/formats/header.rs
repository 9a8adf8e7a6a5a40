//! Choosing the header among the lines above a table, and joining one of several rows.

use std::ops::Range;

use foldhash::HashSet;

use super::dialect::Record;
use crate::parse::names::is_time_name;

fn distinct_names(record: &Record) -> usize {
    record.fields.iter().filter(|field| !field.is_empty()).collect::<HashSet<_>>().len()
}

/// The place of the header among the records `above` the `rows` of data, if there are any, which have this `width`.
pub(super) fn row(above: &[Record], rows: Option<&[Record]>, width: usize) -> Option<usize> {
    let filled = rows.and_then(|rows| rows.iter().take(rows.len().div_ceil(2)).map(Record::filled).max());
    // A line with values, above a header that names every column, ends a block of metadata with a header of its own.
    let nearest = above.iter().rposition(|record| record.values() > 0).map_or(0, |last| last + 1);
    let names_all = |record: &Record| {
        filled.is_some_and(|filled| distinct_names(record) + 1 >= filled && record.filled() >= filled)
    };
    let first = if above[nearest..].iter().any(names_all) { nearest } else { 0 };
    // Without dates, the line just above the numbers may be a first row that lacks its own.
    let is_dated = rows.and_then(<[Record]>::first).is_some_and(Record::has_date);
    // Titles are narrower than the header, and rows of units or of group names are no wider and name no time.
    let rank = |(index, record): &(usize, &Record)| {
        let names = distinct_names(record) + usize::from(record.fields[0].is_empty() && *index == 0);
        let fits = rows.is_none() || record.filled() <= width;
        let nearness = if is_dated && record.values() == 0 { *index as isize } else { -(*index as isize) };
        (
            names.min(if rows.is_some() { width } else { names }),
            fits,
            record.values() == 0,
            record.names_time(),
            nearness,
        )
    };
    let (index, record) = above.iter().enumerate().skip(first).max_by_key(rank)?;
    (record.fields.len() > 1 || width == 1).then_some(index)
}

/// The columns' names, and the records that they came from. If the header at `index` leaves some blank or alike, the
/// rows next to it tell those apart.
pub(super) fn names(above: &[Record], index: usize) -> (Vec<String>, Range<usize>) {
    let header = &above[index];
    let is_heading = |record: &&Record| {
        record.values() == 0
            && record.fields.len() == header.fields.len()
            && (record.filled() > 1 || record.names_time())
    };
    let first = index - above[..index].iter().rev().take_while(is_heading).count();
    let end = index + 1 + above[index + 1..].iter().take_while(is_heading).count();
    let rows = &above[first..end];
    let time = rows.iter().map(|row| &row.fields[0]).rfind(|name| is_time_name(name));
    let filled = rows.iter().map(Record::filled).max().unwrap_or(0);
    let is_enough = distinct_names(header) + usize::from(header.fields[0].is_empty()) >= filled;
    if is_enough || rows.len() == 1 {
        let mut names = header.fields.clone();
        names[0] = time.filter(|_| !header.names_time()).unwrap_or(&names[0]).clone();
        return (names, index..index + 1);
    }
    let name = |column: usize| {
        // A group's name stands above its first column only.
        let part = |(place, row): (usize, &'_ Record)| {
            let reach = if place + 1 < rows.len() && column > 0 { 1 } else { column };
            row.fields[reach..=column].iter().rfind(|field| !field.is_empty()).cloned()
        };
        let mut parts = Vec::from_iter(rows.iter().enumerate().filter_map(part).filter(|_| column < filled));
        parts.dedup();
        time.filter(|_| column == 0).cloned().unwrap_or_else(|| parts.join(" "))
    };
    ((0..header.fields.len()).map(name).collect(), first..end)
}
