//! Weights for hashed features.

use foretide_nn::kernels::{prefetch, reserve_huge};

use crate::terms::{Group, Term};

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
}

impl<T> Rows<T> {
    /// The size from which the table reserves all it can need, since growing would briefly hold it twice.
    const LARGE: usize = 1 << 15;
    /// The size below which the rows stay in the cache by themselves.
    const CACHED: usize = 1 << 12;

    pub(crate) fn new(bits: u32) -> Self {
        Self { bits, weights: Vec::new(), used: Vec::new(), buckets: Vec::new(), index: vec![0; Self::size(bits)] }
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
    pub(crate) fn find(&self, term: &Term) -> Option<usize> {
        (self.index[self.bucket(term)] as usize).checked_sub(1)
    }

    #[inline]
    pub(crate) fn find_or_add(&mut self, term: &Term, now: i64, fresh: impl FnOnce() -> T) -> usize {
        self.find(term).unwrap_or_else(|| self.add(self.bucket(term), now, fresh()))
    }

    /// Asks the cache for the buckets of terms that come `later`, and for the rows of those that come `soon`.
    #[inline]
    pub(crate) fn prefetch(&self, soon: &[Term], later: &[Term]) {
        if self.weights.len() >= Self::CACHED {
            later.iter().for_each(|term| prefetch(&self.index[self.bucket(term)]));
            for row in soon.iter().filter_map(|term| self.find(term)) {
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
        Some(())
    }
}
