//! One matrix from the lookback to the horizon: what a trained DeepTime is folded into.

use std::sync::Arc;

use foretide_nn::{Matrix, Param, Tape, Var, Weights};
use serde::{Deserialize, Serialize};

use super::{Backbone, Design, Schedule, affordable};
use crate::Result;
use crate::history::{Batch, Shape};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Linear {
    /// The folded model's other derived matrices, which explain the map.
    pub(crate) origin: Vec<Arc<Matrix>>,
}

impl Linear {
    pub(crate) const MAP: &str = "map";
}

impl Design for Linear {
    fn schedule(&self) -> Schedule {
        Schedule::default()
    }

    fn build(&self, shape: Shape, weights: &mut Weights) -> Result<Box<dyn Backbone>> {
        affordable("a linear map", shape.lookback * shape.horizon, || "shorten the lookback or the horizon".into())?;
        Ok(Box::new(Network(weights.declare(Self::MAP, (shape.lookback, shape.horizon), |_, _| 0.0))))
    }
}

struct Network(Param);

impl Backbone for Network {
    fn forward(&self, tape: &mut Tape<'_>, _: &[Var], x: Var, _: Batch<'_>) -> Var {
        let map = tape.param(self.0);
        tape.product(x, map)
    }
}
