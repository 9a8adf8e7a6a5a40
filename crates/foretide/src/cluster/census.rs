//! Counting the ids of a spread table, and drawing a sample that does not depend on how it is spread.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::{ErrorKind, Result, Table};

/// For each row, a non-negative number that looks random and depends on its `ids` columns alone.
///
/// # Errors
/// If one of those columns is absent.
pub fn tickets(table: &Table, ids: &[String]) -> Result<Vec<i64>> {
    let mut tickets = vec![0_i64; table.rows()];
    for (place, id) in ids.iter().enumerate() {
        let hashes = table.columns()[table.require(id, ErrorKind::Settings)?].names(&[], |name| {
            let mut hasher = DefaultHasher::new();
            (place, name).hash(&mut hasher);
            (hasher.finish() >> 1) as i64
        });
        tickets.iter_mut().zip(hashes).for_each(|(ticket, hash)| *ticket ^= hash);
    }
    Ok(tickets)
}

/// The number of ids in some parts, and those with the lowest [`tickets`], which make up the sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Census {
    ids: usize,
    most_rows: usize,
    /// The rows of each ticket, up to and with the first that overfills the sample.
    lowest: BTreeMap<i64, usize>,
}

impl Census {
    /// Counts one part. The sample will have just enough whole series to reach `most_rows`.
    pub fn of(tickets: &[i64], most_rows: usize) -> Self {
        let mut lowest = BTreeMap::new();
        tickets.chunk_by(|a, b| a == b).for_each(|run| *lowest.entry(run[0]).or_default() += run.len());
        Self { ids: lowest.len(), most_rows: most_rows.max(1), lowest }.pruned()
    }

    /// The census of both.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        other.lowest.into_iter().for_each(|(ticket, rows)| *self.lowest.entry(ticket).or_default() += rows);
        Self { ids: self.ids + other.ids, ..self }.pruned()
    }

    fn pruned(mut self) -> Self {
        let mut taken = 0;
        self.lowest.retain(|_, rows| {
            taken += *rows;
            taken - *rows < self.most_rows
        });
        self
    }

    /// The sample is the rows whose ticket is at most this.
    pub fn last_ticket(&self) -> i64 {
        self.lowest.keys().next_back().copied().unwrap_or(0)
    }

    /// How many series the whole table has, if the sample has so many.
    pub fn series(&self, in_sample: usize) -> usize {
        in_sample * self.ids / self.lowest.len().max(1)
    }
}
