//! FSNet: Pham et al., *Learning Fast and Slow for Online Time Series Forecasting* (ICLR 2023).
//!
//! Each row of the window, with its calendar, is embedded. Block i then computes
//!
//! ```text
//! x ← conv₂(GELU(conv₁(GELU(x)))) + skip(x)        three taps, 2ⁱ apart, padded with zeros
//! ```
//!
//! with [adaptive convolutions](super::adaptive_convolution). The last block is five times as wide, and its last
//! position is mapped to the horizon of every channel. That position reads only every second output of the block before,
//! and so on back. So each block here keeps every second position, and its taps are neighbours.

use foretide_nn::{Affine, Tape, Var, Weights, Workspace};
use serde::{Deserialize, Serialize};

use super::adaptive_convolution::Convolution;
use super::signal::{PHASES, WindowScale, phases, regrouped};
use super::{Backbone, Design, ReplayRates, Schedule, Step, affordable};
use crate::Result;
use crate::checks::within;
use crate::history::{Batch, Shape};

const WIDENING: usize = 5;
const DROPOUT: f32 = 0.1;
/// Each pass reads all the weights, so it takes many windows.
pub(super) const WINDOWS_PER_PASS: usize = 16;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct FsNet {
    layers: usize,
    pub(super) width: usize,
    /// Whether the adapters follow the gradients. In DSOF's code they never do.
    adapt: bool,
    /// Whether each window is standardised. The paper runs without.
    pub(super) normalise: bool,
}

impl Default for FsNet {
    fn default() -> Self {
        Self { layers: 11, width: 64, adapt: true, normalise: true }
    }
}

impl Design for FsNet {
    fn check(&self) -> Result<()> {
        within("layers", self.layers, 1..=16)?;
        within("width", self.width, 2..=256)
    }

    fn schedule(&self) -> Schedule {
        Schedule { epochs: 10, ..Schedule::default() }
    }

    fn replay_rates(&self) -> Option<ReplayRates> {
        Some(ReplayRates { teacher: 1.5e-5, student: 1e-3, fast: 1e-5 })
    }

    fn mixes(&self) -> bool {
        true
    }

    fn build(&self, shape: Shape, weights: &mut Weights) -> Result<Box<dyn Backbone>> {
        let mut state = Weights::new(0);
        let expert = OverTime::new(*self, shape, weights, &mut state)?;
        Ok(Box::new(Network { expert, normalise: self.normalise, state }))
    }
}

struct Block {
    convolutions: [Convolution; 2],
    skip: Option<Affine>,
    /// The positions in a window, the distance between taps, and that between the positions that are kept.
    length: usize,
    dilation: usize,
    stride: usize,
}

impl Block {
    /// The positions that are kept, which end with the last.
    fn kept(&self, stride: usize) -> impl Iterator<Item = usize> + Clone {
        ((self.length - 1) % stride..self.length).step_by(stride)
    }

    /// The taps around every `stride`th position of each window, side by side.
    fn taps(&self, tape: &mut Tape<'_>, x: Var, stride: usize, reach: isize) -> Var {
        if reach == 0 && self.kept(stride).count() == self.length {
            return x;
        }
        let tap = |position: usize, side: isize| {
            position.checked_add_signed(side * self.dilation as isize).filter(|&tap| tap < self.length)
        };
        let taps = self.kept(stride).flat_map(|position| (-reach..=reach).map(move |side| tap(position, side)));
        let taps = Vec::from_iter(taps);
        let windows = (0..x.rows()).step_by(self.length);
        let rows = Vec::from_iter(windows.flat_map(|first| taps.iter().map(move |tap| tap.map(|tap| first + tap))));
        let count = rows.len() / (2 * reach as usize + 1);
        tape.gather(x, rows).reshape(count)
    }

    fn apply(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var) -> Var {
        let mut y = x;
        for (&[weight, bias], stride) in derived.as_chunks().0.iter().zip([1, self.stride]) {
            let active = tape.gelu(y);
            let taps = self.taps(tape, active, stride, (self.dilation < self.length).into());
            y = tape.sum_of_products(&[(taps, weight)], Some(bias));
        }
        let kept = self.taps(tape, x, self.stride, 0);
        let skipped = self.skip.map_or(kept, |skip| skip.apply(tape, kept));
        tape.add(y, skipped)
    }
}

/// Which positions' outputs are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outputs {
    Last,
    All,
}

/// The blocks, and the map from their output to a forecast.
pub(super) struct Blocks {
    blocks: Vec<Block>,
    project: Affine,
    adapt: bool,
}

impl Blocks {
    /// `sizes` are the positions in a window, and the values forecast from one.
    pub(super) fn new(
        design: FsNet,
        name: &str,
        [mut length, forecast]: [usize; 2],
        outputs: Outputs,
        [weights, state]: [&mut Weights; 2],
    ) -> Self {
        let FsNet { layers, width, adapt, .. } = design;
        let block = |n: usize| {
            let is_last = n + 1 == layers;
            let wide = if is_last { WIDENING * width } else { width };
            let (dilation, stride) = match outputs {
                Outputs::All => (1 << n, 1),
                Outputs::Last => (1, if is_last { length } else { 2 }),
            };
            let taps = if dilation < length { 3 } else { 1 };
            let convolutions = [(1, [width, wide]), (2, [wide, wide])]
                .map(|(part, widths)| Convolution::new(weights, state, &format!("{name}.{n}.{part}"), taps, widths));
            let skip = is_last.then(|| Affine::new(weights, &format!("{name}.{n}.skip"), width, wide));
            let block = Block { convolutions, skip, length, dilation, stride };
            length = length.div_ceil(stride);
            block
        };
        let blocks = (0..layers).map(block).collect();
        Self { blocks, project: Affine::new(weights, &format!("{name}.project"), WIDENING * width, forecast), adapt }
    }

    fn convolutions(&self) -> impl Iterator<Item = &Convolution> {
        self.blocks.iter().flat_map(|block| &block.convolutions)
    }

    /// Each convolution's Θ′ and β′.
    pub(super) fn derive(&self, tape: &mut Tape<'_>, state: &[f32]) -> Vec<Var> {
        self.convolutions().flat_map(|convolution| convolution.derive(tape, state)).collect()
    }

    pub(super) fn follow(&self, state: &mut [f32], step: Step<'_>) {
        let mut space = Workspace::default();
        self.convolutions().filter(|_| self.adapt).for_each(|convolution| convolution.follow(state, step, &mut space));
    }

    /// `x` has a row for each position of each window.
    pub(super) fn apply(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var) -> Var {
        let blocks = self.blocks.iter().zip(derived.chunks_exact(derived.len() / self.blocks.len()));
        let encoded = blocks.fold(x, |x, (block, derived)| block.apply(tape, derived, x));
        let kept = tape.dropout(encoded, DROPOUT);
        self.project.apply(tape, kept)
    }
}

/// The whole model, but for the windows' normalisation.
pub(super) struct OverTime {
    pub(super) channels: usize,
    embed: Affine,
    pub(super) blocks: Blocks,
}

impl OverTime {
    pub(super) fn new(design: FsNet, shape: Shape, weights: &mut Weights, state: &mut Weights) -> Result<Self> {
        let Shape { lookback, horizon, channels } = shape;
        let advice = || "shorten the horizon, or choose a model that takes the series apart".into();
        affordable("fsnet", WIDENING * design.width * horizon * channels, advice)?;
        let embed = Affine::new(weights, "time.embed", channels + PHASES, design.width);
        let blocks = Blocks::new(design, "time", [lookback, horizon * channels], Outputs::Last, [weights, state]);
        Ok(Self { channels, embed, blocks })
    }

    pub(super) fn forward(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var, batch: Batch<'_>) -> Var {
        let windows = x.rows() / self.channels;
        let rows = tape.transpose(x.reshape(self.channels));
        let calendar = phases(tape, batch, windows, -(x.cols() as i64)..0);
        let embedded = self.embed.apply_joined(tape, &[rows, calendar]);
        let forecast = self.blocks.apply(tape, derived, embedded);
        regrouped(tape, forecast.reshape(x.rows()), windows)
    }
}

struct Network {
    expert: OverTime,
    normalise: bool,
    /// The running state as it starts.
    state: Weights,
}

impl Backbone for Network {
    fn first_state(&self) -> &[f32] {
        self.state.values()
    }

    fn derive(&self, tape: &mut Tape<'_>, state: &[f32]) -> Vec<Var> {
        self.expert.blocks.derive(tape, state)
    }

    fn forward(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var, batch: Batch<'_>) -> Var {
        let scale = WindowScale::of(tape, x, self.normalise);
        let y = self.expert.forward(tape, derived, scale.standard, batch);
        scale.undo(tape, y)
    }

    fn follow_step(&self, state: &mut [f32], step: Step<'_>) {
        self.expert.blocks.follow(state, step);
    }

    fn rows_per_pass(&self) -> usize {
        WINDOWS_PER_PASS * self.expert.channels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halving_gives_what_dilation_gives_at_the_last_position() {
        let design = FsNet { layers: 4, width: 4, ..FsNet::default() };
        for length in [11, 16, 37] {
            let [halved, dilated] = [Outputs::Last, Outputs::All].map(|outputs| {
                let (mut weights, mut state) = (Weights::new(3), Weights::new(0));
                let blocks = Blocks::new(design, "b", [length, 2], outputs, [&mut weights, &mut state]);
                // Large factors, so that the convolutions count for as much as the skips.
                let heads =
                    Vec::from_iter(weights.params().filter(|(name, _)| name.ends_with("heads.bias")).map(|it| it.1));
                heads.into_iter().for_each(|bias| weights.values_mut()[bias.range()].fill(1.5));
                let mut space = Workspace::default();
                let mut tape = Tape::new(weights.values(), &mut space);
                let derived = blocks.derive(&mut tape, state.values());
                let x = tape.input(length, 4, &Vec::from_iter((0..4 * length).map(|n| (n as f32).sin())));
                let y = blocks.apply(&mut tape, &derived, x);
                tape.value(y)[2 * y.rows() - 2..].to_vec()
            });
            assert!(halved.iter().zip(&dilated).all(|(a, b)| (a - b).abs() < 1e-4), "{halved:?} {dilated:?}");
        }
    }
}
