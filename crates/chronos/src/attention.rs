//! Attention within circles of tokens, with no scaling of the scores, as in T5.

use std::ops::Range;

use foretide_nn::{View, ViewMut, Write, kernels, multiply};
use rayon::prelude::*;

use crate::config::Config;
use crate::strips::{Buffer, LANES, Strips, WIDEST, zeroed};

/// A row with room for a vector to overrun. An odd number of cache lines keeps rows from competing in the cache.
fn row_length(tokens: usize) -> usize {
    (tokens + LANES).next_multiple_of(LANES) | LANES
}

/// A division of the tokens into sets that attend to each other.
pub(crate) struct Circles {
    /// The tokens, circle after circle. It is `None` if they come so already.
    order: Option<Vec<usize>>,
    places: Vec<Range<usize>>,
}

impl Circles {
    /// Tokens with equal keys form a circle.
    pub(crate) fn by_key<K: Ord>(keys: impl Iterator<Item = K>) -> Self {
        let keys = Vec::from_iter(keys);
        let mut order = Vec::from_iter(0..keys.len());
        order.sort_by_key(|&token| &keys[token]);
        let mut end = 0;
        let place = |circle: &[usize]| {
            end += circle.len();
            end - circle.len()..end
        };
        let places = order.chunk_by(|&a, &b| keys[a] == keys[b]).map(place).collect();
        Self { order: (!order.is_sorted()).then_some(order), places }
    }

    fn tokens(&self) -> usize {
        self.places.last().map_or(0, |place| place.end)
    }
}

/// The rotary embedding of each token's position. Only differences of positions matter to it.
pub(crate) struct Rotation {
    cosines: Vec<f32>,
    sines: Vec<f32>,
}

impl Rotation {
    pub(crate) fn new(config: &Config, positions: &[isize]) -> Self {
        let pairs = config.head_width / 2;
        let length = row_length(positions.len());
        let [mut cosines, mut sines] = [(); 2].map(|()| vec![0.0; pairs * length]);
        for pair in 0..pairs {
            let frequency = config.rope_theta.powf(-(pair as f32) / pairs as f32);
            for (at, &position) in (pair * length..).zip(positions) {
                (sines[at], cosines[at]) = (position as f32 * frequency).sin_cos();
            }
        }
        Self { cosines, sines }
    }

    fn apply(&self, head: &mut [f32]) {
        let (first, second) = head.split_at_mut(head.len() / 2);
        kernels::rotate(&self.cosines, &self.sines, first, second);
    }
}

/// What the heads have gathered for each token, with a row for each feature.
pub(crate) struct Gathered {
    features: usize,
    values: Buffer,
}

/// One thread's room for one head.
struct Scratch {
    /// Queries, keys and values.
    inputs: [Buffer; 3],
    row: Vec<f32>,
    scores: Buffer,
    weights: Buffer,
}

impl Gathered {
    pub(crate) fn new(features: usize, tokens: usize) -> Self {
        // The last strip's padding is read too.
        Self { features, values: zeroed(features * row_length(tokens) + WIDEST) }
    }

    fn row_length(&self) -> usize {
        (self.values.len() - WIDEST) / self.features
    }

    /// Writes the tokens of the strip with this number.
    pub(crate) fn read_strip(&self, strip: usize, out: &mut [f32]) {
        let width = out.len() / self.features;
        for (feature, out) in out.chunks_exact_mut(width).enumerate() {
            out.copy_from_slice(&self.values[feature * self.row_length() + strip * width..][..width]);
        }
    }

    /// A copy of some tokens.
    pub(crate) fn select(&self, tokens: &[usize]) -> Self {
        let mut selected = Self::new(self.features, tokens.len());
        let length = selected.row_length();
        for (row, out) in self.values.chunks_exact(self.row_length()).zip(selected.values.chunks_exact_mut(length)) {
            out.iter_mut().zip(tokens).for_each(|(out, &token)| *out = row[token]);
        }
        selected
    }

    /// Attends within each circle. `projected` has all heads' queries, then their keys, and then their values.
    pub(crate) fn attend(
        &mut self,
        projected: &Strips,
        head_width: usize,
        circles: &Circles,
        rotation: Option<&Rotation>,
    ) {
        let features = self.features;
        let length = self.row_length();
        let tokens = circles.tokens();
        let largest = circles.places.iter().map(Range::len).max().unwrap_or(0);
        let scratch = || Scratch {
            inputs: [(); 3].map(|()| zeroed(head_width * length)),
            row: vec![0.0; tokens],
            scores: zeroed(largest * WIDEST),
            weights: zeroed(largest * WIDEST),
        };
        let heads = self.values.par_chunks_exact_mut(head_width * length).take(features / head_width).enumerate();
        let per_thread = (features / head_width).div_ceil(rayon::current_num_threads());
        heads.with_min_len(per_thread).for_each_init(scratch, |scratch, (head, out)| {
            for (part, input) in scratch.inputs.iter_mut().enumerate() {
                for (feature, row) in (part * features + head * head_width..).zip(input.chunks_exact_mut(length)) {
                    let Some(order) = &circles.order else {
                        projected.read_row(feature, &mut row[..tokens]);
                        continue;
                    };
                    projected.read_row(feature, &mut scratch.row);
                    row.iter_mut().zip(order).for_each(|(out, &token)| *out = scratch.row[token]);
                }
            }
            if let Some(rotation) = rotation {
                scratch.inputs[..2].iter_mut().for_each(|input| rotation.apply(input));
            }
            circles.places.iter().for_each(|place| scratch.attend(place.clone(), head_width, out));
            if let Some(order) = &circles.order {
                for row in out.chunks_exact_mut(length) {
                    scratch.row.copy_from_slice(&row[..tokens]);
                    order.iter().zip(&scratch.row).for_each(|(&token, &value)| row[token] = value);
                }
            }
        });
    }
}

impl Scratch {
    /// Queries are taken in whole vectors. Those past the circle's end spoil the next one's results, so circles must
    /// come in order.
    fn attend(&mut self, circle: Range<usize>, head_width: usize, out: &mut [f32]) {
        let length = out.len() / head_width;
        let [queries, keys, values] = self.inputs.each_ref().map(|input| View::new(input, head_width, length));
        let [keys, values] = [keys, values].map(|input| input.cols(circle.clone()));
        let count = circle.len();
        for first in circle.clone().step_by(WIDEST) {
            let width = (circle.end - first).min(WIDEST).next_multiple_of(LANES);
            let asking = first..first + width;
            let scores = &mut self.scores[..count * width];
            let weights = &mut self.weights[..count * width];
            multiply(ViewMut::new(scores, count, width), keys.t(), queries.cols(asking.clone()), Write::Replace);
            kernels::softmax_columns(scores, width, weights);
            let out = ViewMut::new(out, head_width, length).cols(asking);
            multiply(out, values, View::new(weights, count, width), Write::Replace);
        }
    }
}
