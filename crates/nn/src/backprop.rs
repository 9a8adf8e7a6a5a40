//! The gradient of a batch, computed in chunks across threads.

use std::sync::Arc;

use rayon::prelude::*;

use crate::kernels::{LANES, add_scaled, dot, scale};
use crate::matrix::{Matrix, View};
use crate::tape::{Gradient, Tape, Var, Workspace};

#[derive(Default)]
struct Shard {
    space: Workspace,
    gradient: Gradient,
    loss: f32,
}

/// The buffers of a training loop, and the gradient of its last batch.
#[derive(Default)]
pub struct Backprop {
    space: Workspace,
    shards: Vec<Shard>,
    trained: usize,
    thread_limit: Option<usize>,
}

impl Backprop {
    /// Uses at most this many threads, for small batches or when several models train at once.
    pub fn limit_threads(&mut self, threads: usize) {
        self.thread_limit = Some(threads.max(1));
    }

    /// How many threads a batch is split across.
    pub fn threads(&self) -> usize {
        self.thread_limit.unwrap_or_else(rayon::current_num_threads)
    }

    /// Computes a batch's loss and gradient in two stages.
    ///
    /// `derive` runs once, and makes the matrices that depend on the weights alone. `chunk` then runs for each index
    /// below `chunks`, is handed those matrices, and returns its share of the loss. Each thread takes a fixed run of
    /// chunks, so the result depends only on `seed`, which draws the dropout masks, and on the number of threads.
    pub fn run(
        &mut self,
        weights: &[f32],
        seed: u64,
        derive: impl FnOnce(&mut Tape<'_>) -> Vec<Var>,
        chunks: usize,
        chunk: impl Fn(&mut Tape<'_>, &[Var], usize) -> f32 + Sync,
    ) -> f32 {
        let threads = if chunks > 1 { self.threads().min(chunks) } else { 1 };
        let mut shared = Tape::new(weights, &mut self.space).training(seed).parallel();
        let derived = derive(&mut shared);
        // The gradients of derived matrices are kept after those of the weights.
        let mut len = weights.len();
        let mut place = |var: &Var| {
            let offset = len;
            len += var.len().next_multiple_of(LANES);
            offset
        };
        let offsets: Vec<usize> = derived.iter().map(&mut place).collect();
        let views: Vec<View<'_>> = derived.iter().map(|&var| shared.values.view(var)).collect();

        self.shards.resize_with(threads.max(self.shards.len()), Shard::default);
        let work = |(index, shard): (usize, &mut Shard)| {
            shard.gradient.reset(len);
            shard.loss = 0.0;
            for number in index * chunks / threads..(index + 1) * chunks / threads {
                let mut tape = Tape::new(weights, &mut shard.space).training(seed ^ ((number as u64 + 1) << 40));
                let derived: Vec<Var> = views.iter().zip(&offsets).map(|(&view, &at)| tape.learned(view, at)).collect();
                shard.loss += chunk(&mut tape, &derived, number);
                tape.backward(&mut shard.gradient);
            }
        };
        match &mut self.shards[..threads] {
            [only] => work((0, only)),
            shards => shards.par_iter_mut().enumerate().for_each(work),
        }

        let (first, others) = self.shards[..threads].split_at_mut(1);
        let total = &mut first[0].gradient;
        for Shard { gradient: Gradient { values, touched }, .. } in others {
            add_scaled(&values[touched.clone()], 1.0, total.touch(touched.clone()));
        }
        for (var, offset) in derived.into_iter().zip(offsets) {
            let mut slope = shared.space.take(var.len());
            slope.copy_from_slice(total.touch(offset..offset + var.len()));
            shared.seed(var, slope);
        }
        shared.backward(total);
        total.touch(0..weights.len());
        self.trained = weights.len();
        self.shards[..threads].iter().map(|shard| shard.loss).sum()
    }

    /// The last batch's gradient, laid out like the weights.
    pub fn gradient(&self) -> &[f32] {
        self.shards.first().map_or(&[], |shard| &shard.gradient.values[..self.trained])
    }

    /// The last batch's gradient, for adding a penalty's.
    pub fn gradient_mut(&mut self) -> &mut [f32] {
        self.shards.first_mut().map_or(&mut [], |shard| &mut shard.gradient.values[..self.trained])
    }

    /// Shrinks the gradient to a Euclidean norm of at most `limit`, and returns the norm that it had.
    pub fn clip(&mut self, limit: f32) -> f32 {
        let norm = dot(self.gradient(), self.gradient()).sqrt();
        if norm > limit {
            scale(self.gradient_mut(), limit / norm);
        }
        norm
    }
}

/// Runs the first stage of [`Backprop::run`] for inference, and keeps its matrices for [`Tape::constant`].
pub fn derive(
    weights: &[f32],
    space: &mut Workspace,
    stage: impl FnOnce(&mut Tape<'_>) -> Vec<Var>,
) -> Vec<Arc<Matrix>> {
    let mut tape = Tape::new(weights, space).parallel();
    let derived = stage(&mut tape);
    derived.into_iter().map(|var| Arc::new(Matrix::from_slice(var.rows(), var.cols(), tape.value(var)))).collect()
}
