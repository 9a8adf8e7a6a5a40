//! Multi-head attention.
//!
//! Scores are stored a key to a row and a query to a column, with the columns padded to whole vectors. Heads can then
//! be as narrow as four features and still fill every lane, and softmax needs no sum across lanes.

use crate::kernels::{LANES, add_row_sums, add_scaled, scale, softmax_columns, softmax_columns_backward};
use crate::matrix::{View, ViewMut};
use crate::product::{Write, multiply};
use crate::tape::{Block, Slopes, Tape, Var, Workspace};

/// The score of a key that is masked.
const HIDDEN: f32 = -1e30;

/// How the rows and columns of queries, keys and values are grouped.
#[derive(Clone, Copy, Debug)]
pub struct Heads {
    /// The consecutive rows of one sequence's queries.
    pub queries: usize,
    /// Those of the keys and values that they attend to.
    pub keys: usize,
    /// Equal shares of the columns that attend separately.
    pub count: usize,
}

/// What is added to the scores.
#[derive(Clone, Copy, Debug)]
pub enum Offsets {
    /// Nothing.
    None,
    /// The scores of an earlier layer.
    Scores(Var),
    /// A bias for each key, with a row for each sequence. It is scaled as the products are.
    ByKey(Var),
    /// A mask that hides from each query the keys after its own place.
    Causal,
}

impl Heads {
    /// For sequences that attend to themselves.
    pub fn within(tokens: usize, count: usize) -> Self {
        Self { queries: tokens, keys: tokens, count }
    }

    fn padded(self) -> usize {
        self.queries.next_multiple_of(LANES)
    }

    /// One keys × padded queries matrix for each head of each sequence.
    fn grid(self) -> usize {
        self.keys * self.padded()
    }

    /// Rewrites each sequence of `x` as features × padded queries, so that each head is a run of whole rows.
    fn turn(self, x: View<'_>, space: &mut Workspace) -> Block {
        let mut turned = space.take(x.rows / self.queries * x.cols * self.padded());
        turned.fill(0.0);
        for (sequence, out) in turned.chunks_exact_mut(x.cols * self.padded()).enumerate() {
            let rows = x.rows(sequence * self.queries..(sequence + 1) * self.queries);
            ViewMut::new(out, x.cols, self.padded()).cols(0..self.queries).copy_from(rows.t());
        }
        turned
    }

    /// The inverse of [`Self::turn`].
    fn turn_back(self, turned: Block, width: usize, space: &mut Workspace) -> Block {
        let mut out = space.take(turned.len() / self.padded() * self.queries);
        for (turned, out) in turned.chunks_exact(width * self.padded()).zip(out.chunks_exact_mut(self.queries * width))
        {
            let turned = View::new(turned, width, self.padded()).cols(0..self.queries);
            ViewMut::new(out, self.queries, width).copy_from(turned.t());
        }
        space.give(turned);
        out
    }

    /// Head `index` of `x`, counting through the sequences, as keys × features.
    fn head(self, x: View<'_>, index: usize) -> View<'_> {
        let sequence = index / self.count;
        let head = index % self.count;
        let width = x.cols / self.count;
        x.rows(sequence * self.keys..(sequence + 1) * self.keys).cols(head * width..(head + 1) * width)
    }

    /// For each head, grid = x · turned.
    fn spread(self, x: View<'_>, turned: &[f32], grids: &mut [f32], write: Write) {
        let width = x.cols / self.count;
        let heads = turned.chunks_exact(width * self.padded()).zip(grids.chunks_exact_mut(self.grid()));
        for (index, (turned, grid)) in heads.enumerate() {
            let out = ViewMut::new(grid, self.keys, self.padded());
            multiply(out, self.head(x, index), View::new(turned, width, self.padded()), write);
        }
    }

    /// For each head, xᵀ · grid, in the turned layout.
    fn collect(self, x: View<'_>, grids: &[f32], space: &mut Workspace) -> Block {
        let width = x.cols / self.count;
        let mut turned = space.take(grids.len() / self.keys * width);
        let heads = turned.chunks_exact_mut(width * self.padded()).zip(grids.chunks_exact(self.grid()));
        for (index, (out, grid)) in heads.enumerate() {
            let grid = View::new(grid, self.keys, self.padded());
            multiply(ViewMut::new(out, width, self.padded()), self.head(x, index).t(), grid, Write::Replace);
        }
        turned
    }

    /// For each head, adds grid · turnedᵀ to the gradient of `var`.
    fn pass_back(self, var: Var, grids: &[f32], turned: &[f32], slopes: &mut Slopes<'_>) {
        let Some((total, write)) = slopes.of(var) else { return };
        let width = var.cols() / self.count;
        let heads = turned.chunks_exact(width * self.padded()).zip(grids.chunks_exact(self.grid()));
        for (index, (turned, grid)) in heads.enumerate() {
            let sequence = index / self.count;
            let head = index % self.count;
            let rows = ViewMut::new(&mut total[sequence * self.keys * var.cols()..], self.keys, var.cols());
            let grid = View::new(grid, self.keys, self.padded());
            let turned = View::new(turned, width, self.padded());
            multiply(rows.cols(head * width..(head + 1) * width), grid, turned.t(), write);
        }
    }
}

impl Tape<'_> {
    /// Each head's `q · kᵀ / √width`, plus some offsets. Only [`Self::attend`] reads the result.
    pub fn attention_scores(&mut self, queries: Var, keys: Var, heads: Heads, offsets: Offsets) -> Var {
        let factor = ((queries.cols() / heads.count) as f32).sqrt().recip();
        let shape = (keys.rows() * heads.count, heads.padded());
        let mut turned = heads.turn(self.values.view(queries), self.space);
        scale(&mut turned, factor);
        let mut scores = self.space.take(shape.0 * shape.1);
        let rows = scores.chunks_exact_mut(heads.padded()).enumerate();
        match offsets {
            Offsets::None => {}
            Offsets::Scores(earlier) => scores.copy_from_slice(self.values.of(earlier)),
            Offsets::ByKey(biases) => {
                let biases = self.values.of(biases).chunks_exact(heads.keys);
                let biases = biases.flat_map(|sequence| std::iter::repeat_n(sequence, heads.count).flatten());
                rows.zip(biases).for_each(|((_, row), bias)| row.fill(factor * bias));
            }
            Offsets::Causal => rows.for_each(|(index, row)| {
                let (earlier, later) = row.split_at_mut((index % heads.keys).min(heads.queries));
                earlier.fill(HIDDEN);
                later.fill(0.0);
            }),
        }
        let write = if matches!(offsets, Offsets::None) { Write::Replace } else { Write::Add };
        heads.spread(self.values.view(keys), &turned, &mut scores, write);
        let added = if let Offsets::Scores(var) | Offsets::ByKey(var) = offsets { Some(var) } else { None };
        let turned_shape = (1, turned.len());
        let turned = self.keep(turned, turned_shape);
        self.record(scores, shape, added.into_iter().chain([queries, keys]), move |values, slopes, _, slope| {
            heads.pass_back(keys, &slope, values.of(turned), slopes);
            let mut query_slope = heads.collect(values.view(keys), &slope, slopes.space);
            scale(&mut query_slope, factor);
            let query_slope = heads.turn_back(query_slope, queries.cols(), slopes.space);
            slopes.pass(queries, query_slope);
            if let Offsets::ByKey(biases) = offsets
                && let Some(total) = slopes.total(biases)
            {
                let mut sums = vec![0.0; heads.keys];
                for (grids, total) in slope.chunks_exact(heads.count * heads.grid()).zip(total.chunks_mut(heads.keys)) {
                    sums.fill(0.0);
                    grids.chunks_exact(heads.grid()).for_each(|grid| add_row_sums(grid, &mut sums));
                    add_scaled(&sums, factor, total);
                }
            }
            slopes.pass(if let Offsets::Scores(earlier) = offsets { earlier } else { keys.detach() }, slope);
        })
    }

    /// Each head's `softmax(scores) · v`, with the heads side by side.
    pub fn attend(&mut self, scores: Var, v: Var, heads: Heads) -> Var {
        let mut weights = self.space.take(scores.len());
        for (scores, out) in self.values.of(scores).chunks_exact(heads.grid()).zip(weights.chunks_mut(heads.grid())) {
            softmax_columns(scores, heads.padded(), out);
        }
        let turned = heads.collect(self.values.view(v), &weights, self.space);
        let out = heads.turn_back(turned, v.cols(), self.space);
        let weights = self.keep(weights, (scores.rows(), scores.cols()));
        let rows = out.len() / v.cols();
        self.record(out, (rows, v.cols()), [scores, v], move |values, slopes, _, slope| {
            let turned = heads.turn(View::new(&slope, rows, v.cols()), slopes.space);
            heads.pass_back(v, values.of(weights), &turned, slopes);
            let mut grids = slopes.space.take(scores.len());
            heads.spread(values.view(v), &turned, &mut grids, Write::Replace);
            for (weights, grid) in values.of(weights).chunks_exact(heads.grid()).zip(grids.chunks_mut(heads.grid())) {
                softmax_columns_backward(weights, heads.padded(), grid);
            }
            slopes.space.give(slope);
            slopes.space.give(turned);
            slopes.pass(scores, grids);
        })
    }
}
