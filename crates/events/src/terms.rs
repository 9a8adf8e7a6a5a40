//! Turning an event's cells into the terms that models weigh.

use crate::event::{Cell, mix};
use crate::moments::Moments;
use crate::reservoir::Reservoir;

/// How many features, counted from the first, are crossed with one another.
pub(crate) const CROSSED: usize = 10;
const BINS: usize = 16;
/// Pairs use quartiles: this many of the bins and edges together.
const COARSE: u64 = 8;

/// What kind of thing a term is. Each kind has its own prior.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Group {
    /// The intercept.
    Shared,
    /// A part of a period, such as the hour.
    Slot,
    /// One feature.
    Single,
    /// Two features together.
    Pair,
}

/// A hashed feature and its value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Term {
    pub key: u64,
    pub value: f32,
    pub group: Group,
}

impl Term {
    #[inline]
    pub(crate) fn present(key: u64, group: Group) -> Self {
        Self { key, value: 1.0, group }
    }
}

/// An event's terms, in buffers that are reused.
#[derive(Clone, Debug, Default)]
pub(crate) struct Terms {
    pub all: Vec<Term>,
    /// The features that hold numbers, with their standardised values.
    pub numbers: Vec<(usize, f32)>,
    /// The places in `all` of the categories and codes among the features that are crossed.
    pub ids: Vec<usize>,
    /// The category or coarse bin of each feature that is crossed.
    levels: Vec<u64>,
}

impl Terms {
    #[inline]
    pub(crate) fn ids(&self) -> impl Iterator<Item = &Term> {
        self.ids.iter().map(|&place| &self.all[place])
    }
}

/// What has been seen of one feature's numbers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scale {
    pub(crate) moments: Moments,
    pub(crate) sample: Reservoir<f64, 256>,
    /// Quantiles of the sample, which cut it into bins.
    pub(crate) edges: [f64; BINS - 1],
    /// Whether values recur, as codes and counts do.
    pub(crate) recurs: bool,
}

impl Scale {
    #[inline]
    fn observe(&mut self, value: f64) {
        self.moments.add(value);
        self.sample.offer(|| value);
        // Moving an edge changes what a bin's weights mean, so they move ever more rarely.
        if self.moments.count.is_power_of_two() {
            let mut sorted = self.sample.items.clone();
            sorted.sort_by(f64::total_cmp);
            self.edges = std::array::from_fn(|edge| sorted[(edge + 1) * sorted.len() / BINS]);
            self.recurs = 3 * sorted.chunk_by(|a, b| a == b).count() <= 2 * sorted.len();
        }
    }

    /// A value on an edge gets a bin between those on either side, so that a common one, such as zero, has its own.
    #[inline]
    fn bin(&self, value: f64) -> u64 {
        let below = self.edges.iter().filter(|&&edge| edge < value).count();
        2 * below as u64 + u64::from(self.recurs && self.edges.get(below) == Some(&value))
    }
}

/// Rough counts of the levels met lately.
#[derive(Clone, Debug)]
pub(crate) struct Recent {
    pub(crate) counts: Vec<u8>,
    pub(crate) added: u64,
}

impl Recent {
    const BITS: u32 = 16;
    /// Counts are halved this often, so that rare levels never add up to look common.
    const HALF_LIFE: u64 = 2 << Self::BITS;
    const COMMON: u8 = 8;

    #[inline]
    fn add(&mut self, level: u64) {
        let count = &mut self.counts[(level >> (64 - Self::BITS)) as usize];
        *count = count.saturating_add(1);
        self.added += 1;
        if self.added.is_multiple_of(Self::HALF_LIFE) {
            self.counts.iter_mut().for_each(|count| *count /= 2);
        }
    }

    #[inline]
    fn is_common(&self, level: u64) -> bool {
        self.counts[(level >> (64 - Self::BITS)) as usize] >= Self::COMMON
    }
}

/// Scales numbers as they come, and makes terms.
#[derive(Clone, Debug)]
pub(crate) struct Encoder {
    pub(crate) scales: Vec<Scale>,
    pub(crate) recent: Recent,
    /// Whether to add the bins and pairs that let an additive model bend, which a network learns for itself.
    pub(crate) expands: bool,
}

impl Encoder {
    pub(crate) fn new(features: usize, expands: bool) -> Self {
        let recent = Recent { counts: vec![0; usize::from(expands) << Recent::BITS], added: 0 };
        Self { scales: vec![Scale::default(); features], recent, expands }
    }

    pub(crate) fn features(&self) -> usize {
        self.scales.len()
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.recent.counts.len() == Self::new(0, self.expands).recent.counts.len()
    }

    /// Takes an event into the running statistics, and encodes it.
    #[inline]
    pub(crate) fn learn(&mut self, cells: &[Cell], terms: &mut Terms) {
        for (scale, cell) in self.scales.iter_mut().zip(cells) {
            if let Cell::Number(value) = *cell {
                scale.observe(value);
            }
        }
        self.singles(cells, terms);
        terms.levels.iter().for_each(|&level| self.recent.add(level));
        self.pairs(terms);
    }

    #[inline]
    pub(crate) fn encode(&self, cells: &[Cell], terms: &mut Terms) {
        self.singles(cells, terms);
        self.pairs(terms);
    }

    #[inline]
    fn singles(&self, cells: &[Cell], terms: &mut Terms) {
        terms.all.clear();
        terms.numbers.clear();
        terms.all.push(Term::present(mix(0, 0), Group::Shared));
        terms.levels.clear();
        terms.ids.clear();
        for (feature, (scale, cell)) in self.scales.iter().zip(cells).enumerate() {
            let key = |kind: u64, value: u64| mix(mix(feature as u64, kind), value);
            let mut single = |key: u64, is_id: bool| {
                terms.ids.extend((is_id && feature < CROSSED).then_some(terms.all.len()));
                terms.all.push(Term::present(key, Group::Single));
                key
            };
            let level = match *cell {
                Cell::Missing => single(key(1, 0), false),
                Cell::Category(name) => single(key(2, name), true),
                Cell::Number(number) => {
                    let value = scale.moments.standardise(number).clamp(-5.0, 5.0) as f32;
                    let bin = scale.bin(number);
                    let exact = key(3, (number + 0.0).to_bits());
                    if self.expands {
                        single(key(4, bin), false);
                        // An integer may be the code of a shop or a station.
                        let is_integer = number == number as i64 as f64;
                        if scale.recurs || is_integer {
                            single(exact, is_integer);
                        }
                    }
                    terms.all.push(Term { key: key(5, 0), value, group: Group::Single });
                    terms.numbers.push((feature, value));
                    if scale.recurs { exact } else { key(6, bin / COARSE) }
                }
            };
            if self.expands && feature < CROSSED {
                terms.levels.push(level);
            }
        }
    }

    /// Crosses only common levels. A pair with a rare one would seldom come again, and would crowd out those that do.
    #[inline]
    fn pairs(&self, Terms { all, levels, .. }: &mut Terms) {
        levels.retain(|&level| self.recent.is_common(level));
        for (index, &first) in levels.iter().enumerate() {
            all.extend(levels[..index].iter().map(|&second| Term::present(mix(first, second), Group::Pair)));
        }
    }
}
