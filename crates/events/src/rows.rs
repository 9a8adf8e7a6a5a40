//! Weights for hashed features.

use foretide_nn::kernels::{prefetch, reserve_huge};

use crate::terms::{Group, Term};

/// Which weights a prediction reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Moment {
    Now,
    /// Those of the start of the day, as a model that is refreshed daily would have them.
    Midnight,
}

/// The rows that the day has changed, as they were when it began.
#[derive(Clone, Debug)]
pub(crate) struct Journal<T> {
    /// When the day began, and how many rows there were. None is kept before the first [midnight](Rows::begin_day).
    pub(crate) began: i64,
    pub(crate) rows: usize,
    /// Each with its number, and when it had last been used.
    pub(crate) entries: Vec<(u32, (i64, T))>,
    /// The place among those of each row that has one.
    pub(crate) places: Vec<u32>,
}

impl<T> Default for Journal<T> {
    fn default() -> Self {
        Self { began: i64::MIN, rows: 0, entries: Vec::new(), places: Vec::new() }
    }
}

/// A table with a fixed number of buckets, whose rows are made on first use. A small stream thus gives a small model,
/// and the commonest features, which come first, lie together in the cache.
#[derive(Clone, Debug)]
pub(crate) struct Rows<T> {
    pub(crate) bits: u32,
    pub weights: Vec<T>,
    /// When each row was last used in learning.
    pub used: Vec<i64>,
    pub(crate) buckets: Vec<u32>,
    /// One more than each bucket's row, or zero.
    pub(crate) index: Vec<u32>,
    pub(crate) journal: Journal<T>,
}

impl<T: Clone> Rows<T> {
    /// The size from which the table reserves all it can need, since growing would briefly hold it twice.
    const LARGE: usize = 1 << 15;
    /// The size below which the rows stay in the cache by themselves.
    const CACHED: usize = 1 << 12;

    pub(crate) fn new(bits: u32) -> Self {
        let index = vec![0; Self::size(bits)];
        Self { bits, weights: Vec::new(), used: Vec::new(), buckets: Vec::new(), index, journal: Journal::default() }
    }

    fn size(bits: u32) -> usize {
        (1 << bits) + (1 << (bits - 2))
    }

    /// Pairs have buckets of their own, so that a flood of pairs seen once cannot disturb the single features.
    #[inline]
    fn bucket(&self, term: &Term) -> usize {
        let bucket = (term.key >> (64 - self.bits)) as usize;
        if term.group == Group::Pair { (1 << self.bits) + bucket / 4 } else { bucket }
    }

    #[inline]
    fn find(&self, term: &Term) -> Option<usize> {
        (self.index[self.bucket(term)] as usize).checked_sub(1)
    }

    /// A term's row, and when that was last used.
    #[inline]
    pub(crate) fn read(&self, term: &Term, moment: Moment) -> Option<(&T, i64)> {
        let row = self.find(term)?;
        if moment == Moment::Now || self.used[row] < self.journal.began {
            return Some((&self.weights[row], self.used[row]));
        }
        let (_, (used, weights)) = self.journal.entries.get(*self.journal.places.get(row)? as usize)?;
        Some((weights, *used))
    }

    /// The number of the row of a term that is about to be learned, and when that was last used unless it is new.
    #[inline]
    pub(crate) fn open(&mut self, term: &Term, now: i64, fresh: impl FnOnce() -> T) -> (usize, Option<i64>) {
        let Some(row) = self.find(term) else { return (self.add(self.bucket(term), now, fresh()), None) };
        let used = std::mem::replace(&mut self.used[row], now);
        if used < self.journal.began
            && let Some(place) = self.journal.places.get_mut(row)
        {
            *place = self.journal.entries.len() as u32;
            self.journal.entries.push((row as u32, (used, self.weights[row].clone())));
        }
        (row, Some(used))
    }

    pub(crate) fn begin_day(&mut self, now: i64) {
        (self.journal.began, self.journal.rows) = (now, self.weights.len());
        self.journal.entries.clear();
        self.journal.places.resize(self.weights.len(), 0);
    }

    /// Asks the cache for the buckets of terms that come `later`, and for the rows of those that come `soon`.
    #[inline]
    pub(crate) fn prefetch<'a>(&self, soon: impl Iterator<Item = &'a Term>, later: impl Iterator<Item = &'a Term>) {
        if self.weights.len() >= Self::CACHED {
            later.for_each(|term| prefetch(&self.index[self.bucket(term)]));
            for row in soon.filter_map(|term| self.find(term)) {
                prefetch(&self.used[row]);
                prefetch(&self.weights[row]);
            }
        }
    }

    #[cold]
    fn add(&mut self, bucket: usize, now: i64, weights: T) -> usize {
        let row = self.weights.len();
        let size = self.index.len();
        if row >= Self::LARGE && self.weights.capacity() < size {
            reserve_huge(&mut self.weights, size);
            reserve_huge(&mut self.used, size);
            reserve_huge(&mut self.index, size);
        }
        self.weights.push(weights);
        self.used.push(now);
        self.buckets.push(bucket as u32);
        self.index[bucket] = row as u32 + 1;
        row
    }

    /// Rebuilds the index after loading. `None` if the sizes disagree.
    pub(crate) fn restore(&mut self, bits: u32) -> Option<()> {
        (self.bits == bits && [self.used.len(), self.buckets.len()] == [self.weights.len(); 2]).then_some(())?;
        self.index = vec![0; Self::size(bits)];
        for (&bucket, row) in self.buckets.iter().zip(1..) {
            (std::mem::replace(self.index.get_mut(bucket as usize)?, row) == 0).then_some(())?;
        }
        self.journal.places = vec![0; Some(self.journal.rows).filter(|&rows| rows <= self.weights.len())?];
        for ((row, _), place) in self.journal.entries.iter().zip(0..) {
            *self.journal.places.get_mut(*row as usize)? = place;
        }
        Some(())
    }
}
