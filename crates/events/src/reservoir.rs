//! A bounded sample of a stream.

use crate::event::mix;

/// A uniform sample of at most `N` of the items offered (Vitter's algorithm R), drawn by hashing their count.
#[derive(Clone, Debug)]
pub(crate) struct Reservoir<T, const N: usize> {
    pub items: Vec<T>,
    pub(crate) offered: u64,
}

impl<T, const N: usize> Default for Reservoir<T, N> {
    fn default() -> Self {
        Self { items: Vec::new(), offered: 0 }
    }
}

impl<T, const N: usize> Reservoir<T, N> {
    #[inline]
    pub(crate) fn offer(&mut self, item: impl FnOnce() -> T) {
        self.offered += 1;
        let place = (u128::from(mix(mix(self.offered, 0), 0)) * u128::from(self.offered)) >> 64;
        if self.items.len() < N {
            self.items.push(item());
        } else if place < N as u128 {
            self.items[place as usize] = item();
        }
    }
}
