//! DLinear: Zeng et al., *Are Transformers Effective for Time Series Forecasting?* (AAAI 2023).
//!
//! ```text
//! ŷ = W_s (x − A x) + W_t A x + b          A: the moving average of width 25
//! ```
//!
//! The two maps are trained apart but applied as one, W_s + (W_t − W_s) A, which halves the work on each window.

use foretide_nn::{Param, Tape, Var, Weights};
use serde::{Deserialize, Serialize};

use super::signal::MovingAverage;
use super::{Backbone, Design, Schedule, affordable};
use crate::Result;
use crate::history::{Batch, Shape};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct DLinear {}

impl Design for DLinear {
    fn schedule(&self) -> Schedule {
        Schedule { rate: 3e-3, ..Schedule::default() }
    }

    fn build(&self, Shape { lookback, horizon, .. }: Shape, weights: &mut Weights) -> Result<Box<dyn Backbone>> {
        affordable("dlinear", 2 * lookback * (lookback + horizon), || "shorten the lookback or the horizon".into())?;
        let bound = (lookback as f32).sqrt().recip();
        Ok(Box::new(Network {
            seasonal: weights.uniform("seasonal", (horizon, lookback), bound),
            trend: weights.uniform("trend", (horizon, lookback), bound),
            bias: weights.uniform("bias", (1, horizon), bound),
            average: MovingAverage::new(lookback).transposed(),
        }))
    }
}

struct Network {
    seasonal: Param,
    trend: Param,
    bias: Param,
    average: MovingAverage,
}

impl Backbone for Network {
    fn derive(&self, tape: &mut Tape<'_>, _: &[f32]) -> Vec<Var> {
        let seasonal = tape.param(self.seasonal);
        let trend = tape.param(self.trend);
        let difference = tape.subtract(trend, seasonal);
        let on_trend = self.average.apply(tape, difference);
        let map = tape.add(seasonal, on_trend);
        vec![tape.transpose(map)]
    }

    fn forward(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var, _: Batch<'_>) -> Var {
        let bias = tape.param(self.bias);
        tape.sum_of_products(&[(x, derived[0])], Some(bias))
    }

    fn rows_per_pass(&self) -> usize {
        256
    }
}
