//! One small network for all series, which is little more than the step head that any network can carry.
//!
//! ```text
//! ŷ = c + s · (W u + head)          u = (x − c) / s
//! ```
//!
//! c is the window's mean over its last season, and s its mean absolute deviation from that. The head is in
//! `network/head.rs`; this file holds the linear map.

use foretide_nn::{Param, Tape, Var, Weights};
use serde::{Deserialize, Serialize};

use super::{Backbone, Decay, Design, Schedule, affordable, centre_and_scale};
use crate::Result;
use crate::history::{Batch, Shape};

/// The most steps in an epoch, by default.
pub(crate) const STEPS: usize = 150;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stepwise {}

impl Design for Stepwise {
    fn schedule(&self) -> Schedule {
        Schedule {
            epochs: 10,
            steps: STEPS,
            batch: 64,
            rate: 3e-3,
            decay: Decay::Cosine,
            clip: 1.0,
            recency: 2.0,
            weight_decay: 0.05,
            ..Schedule::default()
        }
    }

    fn build(&self, shape: Shape, weights: &mut Weights) -> Result<Box<dyn Backbone>> {
        affordable("stepwise", shape.lookback * shape.horizon, || "shorten the lookback or the horizon".into())?;
        Ok(Box::new(Network(weights.declare("map", (shape.lookback, shape.horizon), |_, _| 0.0))))
    }
}

struct Network(Param);

impl Backbone for Network {
    fn forward(&self, tape: &mut Tape<'_>, _: &[Var], x: Var, batch: Batch<'_>) -> Var {
        let [standard, centres, scales] = centre_and_scale(tape, x, batch);
        let map = tape.param(self.0);
        let mapped = tape.product(standard, map);
        // A step of Adam moves every weight at once, so a longer lookback needs a gentler map.
        let gentler = tape.fill(x.rows(), 1, |tape, out| {
            let gain = 2.0 / (x.cols() as f32).sqrt();
            out.iter_mut().zip(tape.value(scales)).for_each(|(out, scale)| *out = gain * scale);
        });
        tape.scale_rows(mapped, gentler, Some(centres))
    }

    fn rows_per_pass(&self) -> usize {
        32
    }
}
