//! Finding the id columns: those that make the times unique.

use super::groups::{Factor, Groups};
use crate::parse::number;
use crate::table::Kind;
use crate::{Column, Table, words};

const SAMPLE_ROWS: usize = 100_000;
const MOST_CANDIDATES: usize = 32;
const MOST_IDS: usize = 8;

pub(super) fn is_id_name(name: &str) -> bool {
    words::of_name(name).last().is_some_and(|word| words::is_any(word, &["id", "sku", "series"]))
}

/// Digits that nobody would write for an amount: with a leading zero, or too many for an `f64`.
fn is_code(cell: &str) -> bool {
    !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit()) && number::plain(cell).is_none()
}

/// Whether so few rows disagree with another at their time that a clock change or a slip explains it.
pub(super) fn are_few(conflicts: usize, rows: usize) -> bool {
    conflicts * 100 <= rows || (conflicts * 12 <= rows && conflicts <= 12)
}

struct Candidate {
    index: usize,
    /// Its cells in the sampled rows.
    codes: Factor<'static>,
    /// Whether it is text or named like an id, and so could not be a measurement.
    is_label: bool,
}

/// How well some columns split the rows into series.
#[derive(Clone, Copy)]
struct Split {
    series: usize,
    /// Rows at the same time as another of their series, and those among them with other values.
    repeats: usize,
    conflicts: usize,
    /// The share of steps from row to row that skip none of the table's times.
    continuity: f64,
    /// Whether the table has each series in one block, in order of time.
    is_in_blocks: bool,
}

struct Search<'a> {
    rows: Vec<usize>,
    /// For each sampled row, the rank of its time.
    ranks: Vec<i64>,
    values: Vec<&'a Column>,
}

/// The positions of the id columns, among the `free` ones. Rows conflict where their `values` differ. If the user has
/// said how to `combine` rows, they may be raw events, which only a convincing id splits.
pub(super) fn find(
    table: &Table,
    times: &[i64],
    free: &[(usize, Kind)],
    values: &[usize],
    combine: bool,
) -> Vec<usize> {
    let rows = sample(times);
    let mut distinct: Vec<i64> = rows.iter().map(|&row| times[row]).collect();
    distinct.sort_unstable();
    distinct.dedup();
    distinct.shrink_to_fit();
    let ranks = rows.iter().map(|&row| distinct.partition_point(|&time| time < times[row]) as i64).collect();
    let search = Search { rows, ranks, values: values.iter().map(|&index| &table.columns[index]).collect() };

    let candidates = search.candidates(table, free);
    let is_conventional = |candidate: &&Candidate| match table.columns[candidate.index].name.to_lowercase().as_str() {
        "unique_id" => true,
        "id" | "series" | "series_id" | "item_id" => search.is_coarse(search.split(&[candidate])),
        _ => false,
    };
    let named: Vec<_> = candidates.iter().find(is_conventional).into_iter().collect();
    let split = search.split(&named);
    let found = if search.is_settled(split) {
        named.is_empty().then(|| search.quiet_id(&candidates, split)).flatten().map(|id| vec![id])
    } else {
        search.extend(named.clone(), &candidates).filter(|ids| {
            let leaves_a_target = values.iter().any(|index| ids.iter().all(|id| id.index != *index));
            leaves_a_target && (search.split(ids).continuity >= 0.5 || !combine && ids.iter().all(|id| id.is_label))
        })
    };
    let mut ids: Vec<usize> = found.unwrap_or(named).iter().map(|id| id.index).collect();
    ids.sort_unstable();
    ids
}

/// All rows of a small table. Of a large one, all rows in a few stretches of time, so that repeats stay together.
fn sample(times: &[i64]) -> Vec<usize> {
    if times.len() <= 2 * SAMPLE_ROWS {
        return (0..times.len()).collect();
    }
    // Multiples of a large prime cannot fall in step with the length of the series.
    let mut marks: Vec<i64> = (0..4096_u64).map(|n| times[(n * 2_654_435_761 % times.len() as u64) as usize]).collect();
    marks.sort_unstable();
    marks.dedup();
    let width = (marks.len() * SAMPLE_ROWS / times.len() / 3).max(2).min(marks.len() - 1);
    // Where each time has very many rows, one stretch is evidence enough.
    let wanted = (3 * SAMPLE_ROWS * marks.len() / (width + 1) / times.len()).max(1);
    let firsts = [2, 0, 1].into_iter().take(wanted).map(|n| n * (marks.len() - 1 - width) / 2);
    let stretches: Vec<_> = firsts.map(|at| marks[at]..=marks[at + width]).collect();
    (0..times.len()).filter(|&row| stretches.iter().any(|stretch| stretch.contains(&times[row]))).collect()
}

impl Search<'_> {
    fn candidates(&self, table: &Table, free: &[(usize, Kind)]) -> Vec<Candidate> {
        let mut eligible: Vec<(usize, bool)> = Vec::new();
        for &(index, kind) in free {
            let column = &table.columns[index];
            let cells = || self.rows.iter().take(100).map(|&row| column.text(row));
            let (is_label, may_be_id) = match kind {
                Kind::Empty => (false, false),
                _ if is_id_name(&column.name) => (true, true),
                Kind::Numbers if cells().any(|cell| is_code(&cell)) => (true, true),
                Kind::Numbers => (false, cells().all(|cell| number::integer(&cell).is_some())),
                Kind::Text => (true, true),
                Kind::Flags | Kind::Dates | Kind::TimesOfDay => (false, kind == Kind::Flags),
            };
            eligible.extend(may_be_id.then_some((index, is_label)));
        }
        eligible.sort_by_key(|(_, is_label)| !is_label);
        let candidate = |&(index, is_label): &(usize, bool)| Candidate {
            index,
            is_label,
            codes: Factor::of_rows(&table.columns[index], &self.rows),
        };
        eligible.iter().take(MOST_CANDIDATES).map(candidate).collect()
    }

    fn split(&self, ids: &[&Candidate]) -> Split {
        let factor = ids.iter().map(|id| id.codes.borrowed()).reduce(Factor::and);
        let mut groups = Groups::new(factor, self.rows.len());
        groups.sort(&self.ranks);
        let mut repeats = 0;
        let mut conflicts = 0;
        let mut adjacent = 0;
        for group in 0..groups.len() {
            for (a, b) in groups.rows(group).zip(groups.rows(group).skip(1)) {
                let step = self.ranks[b] - self.ranks[a];
                let differ = || self.values.iter().any(|column| !column.same(self.rows[a], self.rows[b]));
                repeats += usize::from(step == 0);
                conflicts += usize::from(step == 0 && differ());
                adjacent += usize::from(step == 1);
            }
        }
        let continuity = adjacent as f64 / (self.rows.len() - groups.len() - repeats).max(1) as f64;
        Split { series: groups.len(), repeats, conflicts, continuity, is_in_blocks: groups.is_as_written() }
    }

    fn is_settled(&self, split: Split) -> bool {
        are_few(split.conflicts, self.rows.len())
    }

    /// Whether series have rows enough to be series. An order number does not split a table so.
    fn is_coarse(&self, split: Split) -> bool {
        2 * split.series <= self.rows.len()
    }

    /// An id that few conflicts betray, because its series are short, equal or never overlap.
    fn quiet_id<'c>(&self, candidates: &'c [Candidate], whole: Split) -> Option<&'c Candidate> {
        if whole.is_in_blocks && whole.repeats == 0 {
            return None;
        }
        candidates.iter().filter(|id| id.is_label).find(|id| {
            let split = self.split(&[id]);
            let explains = split.is_in_blocks || (whole.repeats > 0 && split.continuity >= 0.95);
            split.repeats == 0 && self.is_coarse(split) && explains
        })
    }

    /// Adds columns until the conflicts are gone, then removes those that turned out not to be needed.
    fn extend<'c>(&self, mut ids: Vec<&'c Candidate>, candidates: &'c [Candidate]) -> Option<Vec<&'c Candidate>> {
        let named = ids.len();
        let mut split = self.split(&ids);
        while !self.is_settled(split) {
            let with = |id: &'c Candidate| (id, self.split(&[&ids[..], &[id]].concat()));
            let helps = |(_, next): &(_, Split)| next.conflicts < split.conflicts && self.is_coarse(*next);
            let rank = |(id, next): &(&Candidate, Split)| {
                let completes = self.is_settled(*next) && next.continuity >= 0.5;
                (
                    completes,
                    (next.continuity * 10.0).round() as usize + 5 * usize::from(id.is_label),
                    split.conflicts - next.conflicts,
                )
            };
            let (best, next) = candidates.iter().rev().map(with).filter(helps).max_by_key(rank)?;
            if ids.len() == MOST_IDS {
                return None;
            }
            ids.push(best);
            split = next;
        }
        for position in (named..ids.len()).rev() {
            let others = [&ids[..position], &ids[position + 1..]].concat();
            let without = self.split(&others);
            if self.is_settled(without) && (without.repeats == split.repeats || without.continuity > split.continuity) {
                (ids, split) = (others, without);
            }
        }
        Some(ids)
    }
}
