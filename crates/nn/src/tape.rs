//! The reverse-mode tape. Operations run at once and leave a closure that passes gradients back; they live in `ops`.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use fastrand::Rng;

use crate::kernels::add_scaled;
use crate::matrix::{Buffer, Matrix, View, ViewMut, zeroed};
use crate::product::{Multiplier, Write};
use crate::weights::Param;

/// A row-major matrix on a [`Tape`].
#[derive(Clone, Copy, Debug)]
pub struct Var {
    node: usize,
    rows: usize,
    cols: usize,
    flow: Flow,
}

/// Where a node's gradient goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flow {
    /// Nowhere: no parameter lies behind it.
    None,
    /// To the operation that made it.
    Back,
    /// To this offset of the flat gradient.
    Into(usize),
}

impl Var {
    /// Its number of rows.
    pub fn rows(self) -> usize {
        self.rows
    }

    /// Its number of columns.
    pub fn cols(self) -> usize {
        self.cols
    }

    /// The same values cut into `rows` rows, without a copy.
    #[must_use]
    pub fn reshape(self, rows: usize) -> Self {
        assert!(self.len().is_multiple_of(rows), "{}×{} into {rows} rows", self.rows, self.cols);
        Self { rows, cols: self.len() / rows, ..self }
    }

    /// The same values, through which no gradient flows.
    #[must_use]
    pub fn detach(self) -> Self {
        Self { flow: Flow::None, ..self }
    }

    pub(crate) fn len(self) -> usize {
        self.rows * self.cols
    }

    pub(crate) fn wants_gradient(self) -> bool {
        self.flow != Flow::None
    }
}

/// Buffers kept between passes, so that a step allocates no matrix.
#[derive(Default)]
pub struct Workspace {
    free: Vec<Buffer>,
}

impl Workspace {
    /// The most recently freed buffer that fits, which is the likeliest to be in cache. Its contents are stale.
    pub(crate) fn take(&mut self, len: usize) -> Block {
        let fits = self.free.iter().rposition(|buffer| (len..=2 * len + 256).contains(&buffer.len()));
        Block { buffer: fits.map_or_else(|| zeroed(len), |index| self.free.remove(index)), len }
    }

    pub(crate) fn give(&mut self, block: Block) {
        self.free.push(block.buffer);
    }
}

/// The used part of a buffer from a [`Workspace`].
pub(crate) struct Block {
    buffer: Buffer,
    len: usize,
}

impl Deref for Block {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.buffer[..self.len]
    }
}

impl DerefMut for Block {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.buffer[..self.len]
    }
}

enum Node<'a> {
    Borrowed(&'a [f32]),
    Shared(Arc<Matrix>),
    Owned(Block),
}

/// The value of every node.
pub(crate) struct Values<'a>(Vec<Node<'a>>);

impl Values<'_> {
    pub(crate) fn of(&self, var: Var) -> &[f32] {
        match &self.0[var.node] {
            Node::Borrowed(values) => values,
            Node::Shared(matrix) => matrix.values(),
            Node::Owned(block) => block,
        }
    }

    pub(crate) fn view(&self, var: Var) -> View<'_> {
        View::new(self.of(var), var.rows, var.cols)
    }
}

/// A flat gradient that is zeroed only where it is written, since many passes touch a small part of it.
pub(crate) struct Gradient {
    pub(crate) values: Buffer,
    pub(crate) touched: Range<usize>,
}

impl Default for Gradient {
    fn default() -> Self {
        Self { values: zeroed(0), touched: 0..0 }
    }
}

impl Gradient {
    pub(crate) fn reset(&mut self, len: usize) {
        self.values.resize(len, 0.0);
        self.touched = 0..0;
    }

    /// A range that is ready to be added to.
    pub(crate) fn touch(&mut self, range: Range<usize>) -> &mut [f32] {
        let (values, write) = self.open(range);
        if write == Write::Replace {
            values.fill(0.0);
        }
        values
    }

    /// A range, and whether it must be added to. One that nothing has touched is left stale, to be replaced.
    fn open(&mut self, range: Range<usize>) -> (&mut [f32], Write) {
        let old = if self.touched.is_empty() { range.start..range.start } else { self.touched.clone() };
        self.touched = old.start.min(range.start)..old.end.max(range.end);
        let (gaps, write) = if range.end <= old.start {
            ([range.end..old.start, 0..0], Write::Replace)
        } else if old.end <= range.start {
            ([old.end..range.start, 0..0], Write::Replace)
        } else {
            ([self.touched.start..old.start, old.end..self.touched.end], Write::Add)
        };
        gaps.into_iter().for_each(|gap| self.values[gap].fill(0.0));
        (&mut self.values[range], write)
    }
}

/// The gradients of a backward pass in progress.
pub(crate) struct Slopes<'a> {
    pub(crate) space: &'a mut Workspace,
    nodes: Vec<Option<Block>>,
    flat: &'a mut Gradient,
    /// As it was when the present operation was recorded.
    pub(crate) multiplier: Multiplier,
}

impl Slopes<'_> {
    /// The gradient of `var`, if it wants one, and whether it already holds a contribution.
    pub(crate) fn of(&mut self, var: Var) -> Option<(&mut [f32], Write)> {
        match var.flow {
            Flow::None => None,
            Flow::Into(offset) => Some(self.flat.open(offset..offset + var.len())),
            Flow::Back => {
                let slot = &mut self.nodes[var.node];
                let write = if slot.is_some() { Write::Add } else { Write::Replace };
                Some((slot.get_or_insert_with(|| self.space.take(var.len())), write))
            }
        }
    }

    /// The gradient of `var`, ready to be added to.
    pub(crate) fn total(&mut self, var: Var) -> Option<&mut [f32]> {
        let (total, write) = self.of(var)?;
        if write == Write::Replace {
            total.fill(0.0);
        }
        Some(total)
    }

    pub(crate) fn add(&mut self, var: Var, slope: &[f32]) {
        match self.of(var) {
            Some((total, Write::Replace)) => total.copy_from_slice(slope),
            Some((total, Write::Add)) => add_scaled(slope, 1.0, total),
            None => {}
        }
    }

    /// [`Self::add`], but the buffer itself becomes the gradient when it is the first contribution.
    pub(crate) fn pass(&mut self, var: Var, slope: Block) {
        if var.flow == Flow::Back && self.nodes[var.node].is_none() {
            self.nodes[var.node] = Some(slope);
        } else {
            self.add(var, &slope);
            self.space.give(slope);
        }
    }

    pub(crate) fn add_product(&mut self, var: Var, a: View<'_>, b: View<'_>) {
        let multiplier = self.multiplier;
        if let Some((total, write)) = self.of(var) {
            multiplier.multiply(ViewMut::new(total, var.rows, var.cols), a, b, write);
        }
    }
}

type Backward = Box<dyn FnOnce(&Values<'_>, &mut Slopes<'_>)>;

/// One forward pass, and what its backward pass will need.
pub struct Tape<'a> {
    pub(crate) values: Values<'a>,
    pub(crate) space: &'a mut Workspace,
    pub(crate) multiplier: Multiplier,
    /// The source of dropout masks. Present only in training.
    pub(crate) noise: Option<Rng>,
    weights: &'a [f32],
    steps: Vec<Backward>,
}

impl<'a> Tape<'a> {
    /// A tape for inference: it records nothing, and dropout is off.
    pub fn new(weights: &'a [f32], space: &'a mut Workspace) -> Self {
        let values = Values(Vec::with_capacity(64));
        let multiplier = Multiplier::default();
        Self { values, space, multiplier, noise: None, weights, steps: Vec::new() }
    }

    pub(crate) fn training(mut self, seed: u64) -> Self {
        self.noise = Some(Rng::with_seed(seed));
        self
    }

    pub(crate) fn parallel(mut self) -> Self {
        self.multiplier.is_parallel = true;
        self
    }

    /// Runs `part` with products whose factors training may round to eight significant bits, which is faster. Its
    /// values should be standardised, so that no large level swamps them. Inference is never rounded.
    pub fn roughly<T>(&mut self, part: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.multiplier.is_rough, self.noise.is_some());
        let result = part(self);
        self.multiplier.is_rough = before;
        result
    }

    /// The values of `var`, row after row.
    pub fn value(&self, var: Var) -> &[f32] {
        self.values.of(var)
    }

    /// A trained matrix.
    pub fn param(&mut self, param: Param) -> Var {
        self.learned(View::new(&self.weights[param.range()], param.rows, param.cols), param.offset)
    }

    /// A constant that outlives the tape.
    pub fn constant(&mut self, matrix: &Arc<Matrix>) -> Var {
        self.push(Node::Shared(Arc::clone(matrix)), matrix.shape(), Flow::None)
    }

    /// A constant copied from `values`.
    pub fn input(&mut self, rows: usize, cols: usize, values: &[f32]) -> Var {
        self.fill(rows, cols, |_, out| out.copy_from_slice(values))
    }

    /// A constant whose every entry `write` sets, perhaps from other values on the tape.
    pub fn fill(&mut self, rows: usize, cols: usize, write: impl FnOnce(&Self, &mut [f32])) -> Var {
        let mut block = self.space.take(rows * cols);
        write(self, &mut block);
        self.keep(block, (rows, cols))
    }

    /// A matrix whose gradient belongs at `offset` of the flat gradient.
    pub(crate) fn learned(&mut self, view: View<'a>, offset: usize) -> Var {
        let flow = if self.noise.is_some() { Flow::Into(offset) } else { Flow::None };
        self.push(Node::Borrowed(view.values), (view.rows, view.cols), flow)
    }

    pub(crate) fn keep(&mut self, block: Block, shape: (usize, usize)) -> Var {
        self.push(Node::Owned(block), shape, Flow::None)
    }

    /// Adds an operation's result. `backward` is later given that result and its gradient, unless no input wants one.
    pub(crate) fn record(
        &mut self,
        result: Block,
        shape: (usize, usize),
        inputs: impl IntoIterator<Item = Var>,
        backward: impl FnOnce(&Values<'_>, &mut Slopes<'_>, Var, Block) + 'static,
    ) -> Var {
        if !inputs.into_iter().any(Var::wants_gradient) {
            return self.keep(result, shape);
        }
        let var = self.push(Node::Owned(result), shape, Flow::Back);
        let multiplier = self.multiplier;
        self.steps.push(Box::new(move |values, slopes| {
            if let Some(slope) = slopes.nodes[var.node].take() {
                slopes.multiplier = multiplier;
                backward(values, slopes, var, slope);
            }
        }));
        var
    }

    /// Starts the backward pass at `var` with this slope of the loss.
    pub(crate) fn seed(&mut self, var: Var, slope: Block) {
        if var.wants_gradient() {
            self.steps.push(Box::new(move |_, slopes| slopes.pass(var, slope)));
        } else {
            self.space.give(slope);
        }
    }

    pub(crate) fn backward(mut self, flat: &mut Gradient) {
        let nodes = self.values.0.iter().map(|_| None).collect();
        let mut slopes = Slopes { space: self.space, nodes, flat, multiplier: self.multiplier };
        for step in self.steps.drain(..).rev() {
            step(&self.values, &mut slopes);
        }
    }

    fn push(&mut self, node: Node<'a>, (rows, cols): (usize, usize), flow: Flow) -> Var {
        self.values.0.push(node);
        Var { node: self.values.0.len() - 1, rows, cols, flow }
    }
}

impl Drop for Tape<'_> {
    fn drop(&mut self) {
        for node in self.values.0.drain(..).rev() {
            if let Node::Owned(block) = node {
                self.space.give(block);
            }
        }
    }
}
