//! A trainable model: a backbone, perhaps with a step head and a student, and their weights.

mod head;
mod inspect;
mod schema;
mod step_features;
#[cfg(test)]
mod tests;
mod train;

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use foretide_nn::{Affine, Backprop, Matrix, Tape, Var, Weights, Workspace};

use head::Head;
pub(crate) use head::HeadSpec;
pub(crate) use step_features::Features;
pub(crate) use train::{Task, Training};

use crate::history::{Batch, History, Shape, Window};
use crate::models::{Architecture, Backbone, Forecasts, Linear, Loss, Outcome, Step};
use crate::{Error, ErrorKind, Result};

/// The width of the student's two hidden layers, as in DSOF.
const STUDENT_WIDTH: usize = 16;
/// The head has a column of features for each step of each window. Beyond this many, they leave the cache.
const HEAD_STEPS_PER_PASS: usize = 4096;

/// The name under which a backbone's state is stored among the weights.
const STATE: &str = "state";

thread_local!(static WORKSPACE: RefCell<Workspace> = RefCell::default());

/// All that fixes a network's layout and loss.
#[derive(Clone, Debug)]
pub(crate) struct Spec {
    pub(crate) architecture: Architecture,
    pub(crate) shape: Shape,
    pub(crate) loss: Loss,
    pub(crate) head: Option<HeadSpec>,
    /// Whether DSOF's residual student corrects the forecast.
    pub(crate) student: bool,
}

#[derive(Clone)]
pub(crate) struct Network {
    pub(crate) spec: Spec,
    pub(crate) weights: Weights,
    /// What the backbone keeps besides its weights.
    pub(crate) state: Vec<f32>,
    backbone: Arc<dyn Backbone>,
    head: Option<Arc<Head>>,
    student: Option<[Affine; 3]>,
    /// The backbone's derived matrices, as of the last call to [`Self::settle`].
    derived: Vec<Arc<Matrix>>,
}

/// What one forward pass leaves on the tape.
pub(crate) struct Pass {
    /// The backbone's reconstruction, if it makes one, and then the forecast before the student's correction.
    pub(crate) taught: Var,
    pub(crate) forecast: Var,
    experts: Option<[Var; 2]>,
    /// The distances from the forecast to its 0.1 and 0.9 quantiles, signed.
    pub(crate) spreads: Option<[Var; 2]>,
    /// The head's scale of each window.
    scales: Option<Var>,
}

impl Network {
    /// An untrained network. It must be [settled](Self::settle) before it forecasts.
    pub(crate) fn new(spec: Spec, seed: u64) -> Result<Self> {
        spec.shape.check()?;
        spec.architecture.check()?;
        let mut weights = Weights::new(seed);
        let Shape { lookback, horizon, .. } = spec.shape;
        let backbone: Arc<dyn Backbone> = spec.architecture.build(spec.shape, &mut weights)?.into();
        let head = spec.head.as_ref().map(|head| Head::new(head, &spec, &mut weights).map(Arc::new)).transpose()?;
        let widths = [lookback + horizon, STUDENT_WIDTH, STUDENT_WIDTH, horizon];
        let layer = |n: usize| Affine::new(&mut weights, &format!("student.{n}"), widths[n], widths[n + 1]);
        let student = spec.student.then(|| [0, 1, 2].map(layer));
        Ok(Self { spec, weights, state: backbone.first_state().into(), backbone, head, student, derived: Vec::new() })
    }

    /// A network with these weights, ready to forecast.
    fn with_weights(spec: Spec, named: &[(String, Vec<f32>)]) -> Result<Self> {
        let mut network = Self::new(spec, 0)?;
        let misfit =
            |name: &str| Error::new(ErrorKind::ModelFile, format!("the weights {name} are absent or misshapen"));
        let values = network.weights.laid_out(named).map_err(misfit)?;
        network.weights.values_mut().copy_from_slice(&values);
        if !network.state.is_empty() {
            let found = named.iter().find(|(name, state)| name == STATE && state.len() == network.state.len());
            network.state.clone_from(&found.ok_or_else(|| misfit(STATE))?.1);
        }
        network.settle();
        Ok(network)
    }

    fn named_weights(&self) -> Vec<(String, Vec<f32>)> {
        let mut named = self.weights.by_name(self.weights.values());
        named.extend((!self.state.is_empty()).then(|| (STATE.to_owned(), self.state.clone())));
        named
    }

    /// Derives the matrices that forecasts use from the present weights.
    pub(crate) fn settle(&mut self) {
        // Deriving may wait for other threads, and this one may run other jobs meanwhile, so it takes the buffers away.
        let mut space = WORKSPACE.take();
        let derive = |tape: &mut Tape<'_>| self.backbone.derive(tape, &self.state);
        self.derived = foretide_nn::derive(self.weights.values(), &mut space, derive);
        WORKSPACE.set(space);
    }

    /// Call it after each step of the backbone's weights.
    pub(crate) fn follow_step(&mut self, gradient: &[f32]) {
        self.backbone.follow_step(&mut self.state, Step { weights: self.weights.values(), gradient });
    }

    pub(crate) fn has_experts(&self) -> bool {
        self.backbone.has_experts()
    }

    /// Shows a backbone with experts how they have fared on one complete window of every channel.
    pub(crate) fn follow_outcome(&mut self, batch: Batch<'_>) {
        let mut experts = None;
        self.infer(batch, |tape, pass, _| experts = pass.experts.map(|both| both.map(|y| tape.value(y).to_vec())));
        if let Some(experts) = experts {
            let mut targets = vec![0.0; experts[0].len()];
            batch.read_targets(0, &mut targets);
            self.backbone.follow_outcome(&mut self.state, &Outcome { experts, targets });
        }
    }

    /// The same forecasts from fewer weights, if the backbone is one matrix.
    pub(crate) fn folded(self) -> Result<Self> {
        if !self.backbone.folds() {
            return Ok(self);
        }
        let mut weights = self.named_weights();
        weights.push((Linear::MAP.into(), self.derived[0].values().into()));
        let architecture = Architecture::Linear(Linear { origin: self.derived[1..].into() });
        Self::with_weights(Spec { architecture, ..self.spec }, &weights)
    }

    /// How many rows before the origin it reads.
    pub(crate) fn reach(&self) -> usize {
        self.spec.head.as_ref().map_or(0, HeadSpec::reach).max(self.spec.shape.lookback)
    }

    /// How many windows, one from each series, must go through together.
    pub(crate) fn group(&self) -> usize {
        if self.spec.architecture.mixes() { self.spec.shape.channels } else { 1 }
    }

    /// Whether it forecasts quantiles too.
    pub(crate) fn has_spreads(&self) -> bool {
        self.head.is_some() && self.spec.loss == Loss::Absolute
    }

    /// The teacher's weights, and then the student's.
    pub(crate) fn halves(&self) -> [Range<usize>; 2] {
        let len = self.weights.values().len();
        let border = self.student.map_or(len, |layers| layers[0].weight.range().start);
        [0..border, border..len]
    }

    pub(crate) fn forward(&self, tape: &mut Tape<'_>, derived: &[Var], batch: Batch<'_>) -> Pass {
        let x = batch.inputs(tape, self.spec.shape.lookback);
        let Forecasts { whole: mut taught, experts } = self.backbone.forecasts(tape, derived, x, batch);
        let reconstructed = taught.cols() - self.spec.shape.horizon;
        let mut forecast = tape.columns(taught, reconstructed..taught.cols());
        let (mut spreads, mut scales) = (None, None);
        if let Some(head) = &self.head {
            let output = head.apply(tape, x, forecast, batch);
            (forecast, spreads, scales) = (output.forecast, output.spreads, Some(output.scales));
            let past = (reconstructed > 0).then(|| tape.columns(taught, 0..reconstructed));
            taught = past.map_or(forecast, |past| tape.join(past, forecast));
        }
        // No gradient reaches the teacher through its student.
        let uncorrected = if self.student.is_some() { forecast.detach() } else { forecast };
        Pass { taught, forecast: self.correct(tape, x, uncorrected), experts, spreads, scales }
    }

    /// `F(X) = T(X) + S([X; T(X)])`
    pub(crate) fn correct(&self, tape: &mut Tape<'_>, x: Var, taught: Var) -> Var {
        let Some([first, second, third]) = self.student else { return taught };
        let hidden = first.apply_joined(tape, &[x, taught]);
        let correction = second.apply_then(third, tape, hidden);
        tape.add(correction, taught)
    }

    /// The training loss of a pass, summed over its windows, times `weight`.
    pub(crate) fn loss(&self, tape: &mut Tape<'_>, pass: &Pass, batch: Batch<'_>, weight: f32) -> f32 {
        let horizon = self.spec.shape.horizon;
        let length = pass.taught.cols();
        let targets = batch.targets(tape, length - horizon, horizon);
        // Absolute errors count in each series' own unit, leaning toward the window's scale so that no spike dominates.
        let factors = (self.spec.loss == Loss::Absolute).then(|| {
            tape.fill(batch.windows.len(), 1, |tape, out| {
                for (row, (out, (track, _))) in out.iter_mut().zip(batch.rows()).enumerate() {
                    *out =
                        pass.scales.map_or(track.unit, |scales| (tape.value(scales)[row] * track.unit).sqrt()).recip();
                }
            })
        });
        let score = |tape: &mut Tape<'_>, predicted: Var, targets: Var, level: f32| {
            let weight = weight / predicted.cols() as f32;
            let Some(factors) = factors else { return tape.squared_error(predicted, targets, weight) };
            let [predicted, targets] = [predicted, targets].map(|values| tape.scale_rows(values, factors, None));
            tape.quantile_error(predicted, targets, level, weight)
        };
        let whole = (pass.experts.is_none() || self.head.is_some()).then_some(pass.taught);
        let mut total = 0.0;
        for taught in pass.experts.into_iter().flatten().chain(whole) {
            total += score(tape, taught, targets, 0.5);
        }
        let future = tape.columns(targets, length - horizon..length);
        for (spread, level) in pass.spreads.into_iter().flatten().zip([0.1, 0.9]) {
            let quantile = tape.add(pass.forecast, spread);
            total += score(tape, quantile, future, level);
        }
        if self.student.is_some() {
            total += score(tape, pass.forecast, future, 0.5);
        }
        total
    }

    /// Cuts a batch into passes for `threads` threads. Each is a list of its rows, grouped by channel if they mix.
    fn passes(&self, rows: usize, threads: usize) -> Vec<Vec<usize>> {
        let group = self.group();
        let groups = rows / self.group();
        let in_cache = if self.head.is_some() { HEAD_STEPS_PER_PASS / self.spec.shape.horizon } else { usize::MAX };
        let wanted = groups.div_ceil((self.backbone.rows_per_pass().min(in_cache) / group).max(1));
        let count = wanted.next_multiple_of(threads).min(groups);
        let pass = |n: usize| {
            let draws = n * groups / count..(n + 1) * groups / count;
            (0..group).flat_map(|channel| draws.clone().map(move |draw| draw * group + channel)).collect()
        };
        (0..count).map(pass).collect()
    }

    /// Leaves in `backprop` the gradient of the sum of `objective` over the passes of some batches, and returns that
    /// sum. `objective` is told which batch a pass is from, and which of its rows it holds.
    pub(crate) fn gradient(
        &self,
        backprop: &mut Backprop,
        seed: u64,
        batches: &[Batch<'_>],
        objective: impl Fn(&mut Tape<'_>, &Pass, Batch<'_>, (usize, &[usize])) -> f32 + Sync,
    ) -> f32 {
        let threads = if batches.len() == 1 { backprop.threads() } else { 1 };
        let passes = |(n, batch): (usize, &Batch<'_>)| {
            self.passes(batch.windows.len(), threads).into_iter().map(move |rows| (n, rows))
        };
        let passes: Vec<_> = batches.iter().enumerate().flat_map(passes).collect();
        let derive = |tape: &mut Tape<'_>| self.backbone.derive(tape, &self.state);
        backprop.run(self.weights.values(), seed, derive, passes.len(), |tape, derived, index| {
            let (n, rows) = &passes[index];
            let windows: Vec<Window> = rows.iter().map(|&row| batches[*n].windows[row]).collect();
            let batch = Batch { windows: &windows, ..batches[*n] };
            let pass = self.forward(tape, derived, batch);
            objective(tape, &pass, batch, (*n, rows))
        })
    }

    /// [`Self::gradient`] of the mean training loss of one batch.
    pub(crate) fn loss_gradient(&self, backprop: &mut Backprop, seed: u64, batch: Batch<'_>) -> f32 {
        let weight = 1.0 / batch.windows.len() as f32;
        self.gradient(backprop, seed, &[batch], |tape, pass, batch, _| self.loss(tape, pass, batch, weight))
    }

    /// Runs a batch of whole groups without training, and hands `read` each pass with the rows that it holds.
    pub(crate) fn infer(&self, batch: Batch<'_>, mut read: impl FnMut(&mut Tape<'_>, &Pass, &[usize])) {
        WORKSPACE.with_borrow_mut(|space| {
            for rows in self.passes(batch.windows.len(), 1) {
                let windows: Vec<Window> = rows.iter().map(|&row| batch.windows[row]).collect();
                let mut tape = Tape::new(self.weights.values(), space);
                let derived: Vec<Var> = self.derived.iter().map(|matrix| tape.constant(matrix)).collect();
                let pass = self.forward(&mut tape, &derived, Batch { windows: &windows, ..batch });
                read(&mut tape, &pass, &rows);
            }
        });
    }

    /// Writes the forecasts of a batch of whole groups before the student's correction.
    pub(crate) fn teach(&self, batch: Batch<'_>, out: &mut [f32]) {
        let horizon = self.spec.shape.horizon;
        self.infer(batch, |tape, pass, rows| {
            for (taught, row) in tape.value(pass.taught).chunks_exact(pass.taught.cols()).zip(rows) {
                out[row * horizon..][..horizon].copy_from_slice(&taught[taught.len() - horizon..]);
            }
        });
    }

    /// Writes the forecast of each window, and its two spreads if the network has them and they are wanted.
    pub(crate) fn forecast(
        &self,
        history: &History,
        windows: &[Window],
        out: &mut [f32],
        mut spreads: Option<&mut [f32]>,
    ) {
        let horizon = self.spec.shape.horizon;
        let group = self.group();
        // A model that mixes channels runs all of them at each origin. `wanted` says where each row then goes.
        let (mut run, mut wanted) = (Vec::new(), Vec::new());
        let mut order: Vec<usize> = (0..windows.len()).collect();
        if group > 1 {
            order.sort_by_key(|&index| windows[index].origin);
        }
        for index in order {
            let Window { track, origin } = windows[index];
            if group == 1 {
                run.push(windows[index]);
                wanted.push(Some(index));
            } else if track < group {
                if run.last().is_none_or(|last| last.origin != origin) || wanted[run.len() - group + track].is_some() {
                    run.extend((0..group).map(|track| Window { track, origin }));
                    wanted.resize(run.len(), None);
                }
                wanted[run.len() - group + track] = Some(index);
            }
        }
        self.infer(Batch::new(history, &run), |tape, pass, rows| {
            for (at, index) in rows.iter().enumerate().filter_map(|(at, &row)| Some((at * horizon, wanted[row]?))) {
                out[index * horizon..][..horizon].copy_from_slice(&tape.value(pass.forecast)[at..][..horizon]);
                if let (Some(sides), Some(spreads)) = (pass.spreads, spreads.as_deref_mut()) {
                    for (side, out) in sides.iter().zip(spreads[2 * index * horizon..].chunks_exact_mut(horizon)) {
                        out.copy_from_slice(&tape.value(*side)[at..][..horizon]);
                    }
                }
            }
        });
    }
}
