//! Gradient boosting of oblivious trees on the absolute loss, from histograms of binned features.

use foretide_nn::Rng;
use foretide_nn::kernels::trees::DEPTH;

use super::Tree;
use crate::Result;

const TREES: usize = 128;
/// The share of its best step that a tree takes.
const RATE: f32 = 0.17;
const BINS: usize = 32;
/// Thresholds are the quantiles of about this many examples.
const SAMPLE: usize = 2048;
/// Each level chooses among this many features, drawn at random.
const CANDIDATES: usize = 12;
/// The examples are cut into this many parts, which take turns to choose a tree's splits.
const PARTS: usize = 3;
/// A leaf is drawn toward zero as if by this many targets. Windows overlap, so several examples may share one.
const BACKING: f32 = 10.0;
/// A residual counts for at most this many spreads.
const LARGEST_RESIDUAL: f32 = 5.0;
/// Below this many, its sign counts in proportion, so that an exact forecast pulls neither way.
const SMALL_RESIDUAL: f32 = 0.05;

pub(super) struct Examples {
    /// The values of each feature.
    features: Vec<Vec<f32>>,
    targets: Vec<f32>,
    weights: Vec<f32>,
    /// How many different targets there were to draw from.
    distinct: usize,
}

impl Examples {
    pub(super) fn new(features: usize, distinct: usize) -> Self {
        Self { features: vec![Vec::new(); features], targets: Vec::new(), weights: Vec::new(), distinct }
    }

    pub(super) fn push(&mut self, features: impl Iterator<Item = f32>, target: f32, weight: f32) {
        self.features.iter_mut().zip(features).for_each(|(values, value)| values.push(value));
        self.targets.push(target);
        self.weights.push(weight);
    }
}

/// A feature that varies.
struct Binned {
    feature: usize,
    thresholds: Vec<f32>,
    /// How many thresholds each example exceeds.
    bins: Vec<u8>,
}

impl Binned {
    fn new(feature: usize, values: &[f32]) -> Option<Self> {
        let mut sample = Vec::from_iter(values.iter().copied().step_by(values.len() / SAMPLE + 1));
        sample.sort_unstable_by(f32::total_cmp);
        // A threshold lies midway between two values, so that rounding moves none across.
        let largest = *sample.last()?;
        let near_quantile = |part: usize| {
            let value = sample[part * (sample.len() - 1) / (BINS - 2)];
            let above = sample.partition_point(|&other| other <= value && other < largest);
            Some(sample[above.checked_sub(1)?].midpoint(sample[above]))
        };
        let mut thresholds = Vec::from_iter((0..BINS - 1).filter_map(near_quantile));
        thresholds.dedup();
        let mut bins = vec![0; values.len()];
        for threshold in &thresholds {
            bins.iter_mut().zip(values).for_each(|(bin, value)| *bin += u8::from(value > threshold));
        }
        (!thresholds.is_empty()).then_some(Self { feature, thresholds, bins })
    }
}

/// Weighted sums over some examples: of the signs of their residuals, and of 1.
#[derive(Clone, Copy, Default)]
struct Sums {
    signs: f32,
    weight: f32,
}

impl Sums {
    fn add(&mut self, other: Self) {
        self.signs += other.signs;
        self.weight += other.weight;
    }

    /// How far a leaf of just these examples lowers the loss, up to a factor.
    fn gain(self, backing: f32) -> f32 {
        self.signs * self.signs / (self.weight + backing)
    }
}

struct Split {
    /// The last bin of the lower side.
    bin: u8,
    gain: f32,
}

/// The best split of one feature for all the leaves of a level at once.
fn best_split(bins: &[u8], leaves: &[u8], sums: &[Sums], level: usize, backing: f32) -> Split {
    let mut histograms = [[Sums::default(); BINS]; 1 << (DEPTH - 1)];
    for ((&bin, &leaf), &sums) in bins.iter().zip(leaves).zip(sums) {
        histograms[usize::from(leaf) % histograms.len()][usize::from(bin) % BINS].add(sums);
    }
    let mut gains = [0.0; BINS - 1];
    for histogram in &mut histograms[..1 << level] {
        (1..BINS).for_each(|bin| histogram[bin].add(histogram[bin - 1]));
        let all = histogram[BINS - 1];
        for (gain, below) in gains.iter_mut().zip(histogram) {
            let above = Sums { signs: all.signs - below.signs, weight: all.weight - below.weight };
            *gain += below.gain(backing) + above.gain(backing);
        }
    }
    let splits = gains.into_iter().zip(0..).map(|(gain, bin)| Split { bin, gain });
    splits.fold(Split { bin: 0, gain: f32::MIN }, |best, next| if next.gain > best.gain { next } else { best })
}

/// The value of each leaf. The mean sign of its residuals times their mean size is about their median, both where they
/// agree and where they are noise.
fn steps(leaves: &[u8], sums: &[Sums], residuals: &[f32], backing: f32) -> [f32; 1 << DEPTH] {
    let mut totals = [(Sums::default(), 0.0); 1 << DEPTH];
    for ((&leaf, &own), residual) in leaves.iter().zip(sums).zip(residuals) {
        let (sums, sizes) = &mut totals[usize::from(leaf)];
        sums.add(own);
        *sizes += own.weight * residual.abs().min(LARGEST_RESIDUAL);
    }
    totals.map(|(sums, sizes)| RATE * sums.signs / (sums.weight + backing) * sizes / sums.weight.max(f32::MIN_POSITIVE))
}

/// `progress` is told the trees that are done and wanted, and may cancel.
pub(super) fn grow(
    examples: &Examples,
    rng: &mut Rng,
    progress: impl Fn(usize, usize) -> Result<()>,
) -> Result<Vec<Tree>> {
    let count = examples.targets.len();
    let features = examples.features.iter().enumerate().filter(|_| count >= PARTS);
    let mut binned = Vec::from_iter(features.filter_map(|(feature, values)| Binned::new(feature, values)));
    let weights = &examples.weights;
    let repeats = (count as f32 / examples.distinct as f32).max(1.0);
    let backing = BACKING * repeats * weights.iter().sum::<f32>() / count as f32;
    let mut residuals = examples.targets.clone();
    let mut trees = Vec::new();
    if binned.is_empty() {
        return Ok(trees);
    }
    for number in 0..TREES {
        progress(number, TREES)?;
        let part = number % PARTS * count / PARTS..(number % PARTS + 1) * count / PARTS;
        let sums = residuals
            .iter()
            .zip(weights)
            .map(|(residual, &weight)| Sums { signs: weight * (residual / SMALL_RESIDUAL).clamp(-1.0, 1.0), weight });
        let sums = Vec::from_iter(sums);
        let mut tree = Tree { features: [0; DEPTH], thresholds: [0.0; DEPTH], leaves: [0.0; 1 << DEPTH] };
        let mut leaves = vec![0; count];
        for level in 0..DEPTH {
            rng.shuffle(&mut binned);
            let judge = |it: &Binned| {
                best_split(
                    &it.bins[part.clone()],
                    &leaves[part.clone()],
                    &sums[part.clone()],
                    level,
                    backing / PARTS as f32,
                )
            };
            let judged = binned.iter().take(CANDIDATES).map(|it| (it, judge(it)));
            let (best, split) = judged.max_by(|(_, a), (_, b)| a.gain.total_cmp(&b.gain)).expect("some feature varies");
            tree.features[level] = best.feature;
            tree.thresholds[level] = best.thresholds.get(usize::from(split.bin)).copied().unwrap_or(f32::MAX);
            leaves.iter_mut().zip(&best.bins).for_each(|(leaf, &bin)| *leaf |= u8::from(bin > split.bin) << level);
        }
        tree.leaves = steps(&leaves, &sums, &residuals, backing);
        residuals.iter_mut().zip(&leaves).for_each(|(residual, &leaf)| *residual -= tree.leaves[usize::from(leaf)]);
        trees.push(tree);
    }
    Ok(trees)
}
