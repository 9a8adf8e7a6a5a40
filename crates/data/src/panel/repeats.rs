//! Telling a row that has come before from its twin, where rows are added up or averaged.
//!
//! Two equal sales are two sales. So a row is dropped only on evidence that goes beyond its own looks: its whole batch
//! came before, its batch is an export that overlaps the last one, or it has an order number that is already stored.

use std::hash::{Hash, Hasher};

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::Xxh3;

use super::{Periods, Row};
use crate::Series;

/// Rows whose unused cells must all differ before those are taken for a serial number.
const FEWEST_NUMBERED: usize = 16;
const ROWS_JUDGED: usize = 64;
/// A batch overlaps the stored rows if it has this many distinct ones of them, and this many for each that it lacks.
const FEWEST_RESTATED: usize = 4;
/// How many of a batch's last rows in each series go into its fingerprint, beside its totals.
const ROWS_IN_FINGERPRINT: usize = 64;

/// What is known of a batch's rows that look like earlier ones. It matters only where rows are combined into periods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Repeats {
    /// Nothing. A batch that equals or overlaps an earlier one counts once.
    #[default]
    Unknown,
    /// They are all new.
    New,
    /// They all came before.
    Old,
}

fn identity(row: &Row) -> (i64, u64, u64) {
    (row.time, row.value.to_bits(), row.mark)
}

fn rows(series: &Series) -> &[Row] {
    series.periods.as_ref().map_or(&[], |periods| &periods.rows)
}

/// A hash of a batch that does not depend on the order of its series.
pub(super) fn fingerprint(batch: &[Series]) -> u64 {
    let of_series = |series: &Series| {
        let mut hasher = Xxh3::new();
        series.key.hash(&mut hasher);
        series.present().for_each(|(step, value)| (step, value.to_bits()).hash(&mut hasher));
        rows(series).iter().rev().take(ROWS_IN_FINGERPRINT).for_each(|row| identity(row).hash(&mut hasher));
        hasher.finish()
    };
    batch.iter().filter(|series| !rows(series).is_empty()).map(of_series).fold(0, u64::wrapping_add)
}

/// Whether the cells without a role tell apart the newest rows within each series, as an order number does. Short series
/// pool their evidence.
pub(super) fn are_numbered<'a>(held: impl Iterator<Item = &'a Periods>) -> bool {
    let mut later_rows = 0;
    for Periods { rows, .. } in held.take(ROWS_JUDGED) {
        let mut marks = HashSet::default();
        if !rows.iter().rev().take(ROWS_JUDGED).all(|row| marks.insert(row.mark)) {
            return false;
        }
        later_rows += rows.len().saturating_sub(1);
        if later_rows + 1 >= FEWEST_NUMBERED {
            return true;
        }
    }
    false
}

/// Whether a batch has, time for time, what is stored for the times before its last. `earlier` gives a series' stored
/// rows and values.
pub(super) fn overlaps<'a>(
    batch: &[Series],
    earlier: impl Fn(&Series) -> (Option<&'a Periods>, Option<&'a Series>),
) -> bool {
    let times = batch.iter().flat_map(|series| rows(series).first().into_iter().chain(rows(series).last()));
    let times = times.map(|row| row.time);
    let Some((first, last)) = times.clone().min().zip(times.max()) else { return false };
    let (mut found, mut lacking) = (0, 0);
    for new in batch {
        let (Some(held), stored) = earlier(new) else { continue };
        for rows_then in between(&held.rows, first, last).chunk_by(|a, b| a.time == b.time) {
            let time = rows_then[0].time;
            let mut ours = sorted(rows_then);
            if ours == sorted(between(rows(new), time, time + 1)) {
                ours.dedup();
                found += ours.len();
            } else if time > first {
                lacking += 1;
            }
        }
        // Of older periods, only the values are left to compare.
        for (step, value) in new.present_in(i64::MIN..held.from).filter(|(_, value)| *value != 0.0) {
            let Some(old) = stored.and_then(|stored| stored.value_at(step)) else { continue };
            *if old == value { &mut found } else { &mut lacking } += 1;
        }
    }
    found >= FEWEST_RESTATED * lacking.max(1)
}

fn between(rows: &[Row], first: i64, end: i64) -> &[Row] {
    &rows[rows.partition_point(|row| row.time < first)..rows.partition_point(|row| row.time < end)]
}

fn sorted(rows: &[Row]) -> Vec<(i64, u64, u64)> {
    let mut identities = Vec::from_iter(rows.iter().map(identity));
    identities.sort_unstable();
    identities
}

/// Removes from `new` one row for each equal one that is `held`.
pub(super) fn drop_held(new: &mut Vec<Row>, held: &[Row]) {
    let mut copies = HashMap::<_, usize>::default();
    held.iter().for_each(|row| *copies.entry(identity(row)).or_default() += 1);
    new.retain(|row| copies.get_mut(&identity(row)).filter(|left| **left > 0).map(|left| *left -= 1).is_none());
}
