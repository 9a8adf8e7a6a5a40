//! FITS: Xu et al., *Modeling Time Series with 10k Parameters* (ICLR 2024).
//!
//! ```text
//! ŷ = r · irDFT_n(W rDFT(x)[:K] + b)       n = L + H rounded up to even, r = n / L, W: K → ⌊rK⌋ complex
//! ```
//!
//! on the normalised window. The loss covers the reconstructed lookback as well as the horizon.

use std::sync::Arc;

use foretide_nn::{Matrix, Param, Tape, Var, Weights};
use serde::{Deserialize, Serialize};

use super::signal::{complex_matrix, dft, inverse_dft, normalised};
use super::{Backbone, Design, Schedule, affordable};
use crate::Result;
use crate::checks::within;
use crate::history::{Batch, Shape};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Fits {
    /// K. Unset, it keeps periods down to about four steps.
    frequencies: Option<usize>,
}

impl Design for Fits {
    fn check(&self) -> Result<()> {
        within("frequencies", self.frequencies.unwrap_or(1), 1..=1_000_000)
    }

    fn schedule(&self) -> Schedule {
        Schedule { rate: 3e-3, ..Schedule::default() }
    }

    fn build(&self, Shape { lookback, horizon, .. }: Shape, weights: &mut Weights) -> Result<Box<dyn Backbone>> {
        let length = (lookback + horizon).next_multiple_of(2);
        affordable("fits", 2 * length * length, || "shorten the lookback or the horizon".into())?;
        let bins = self.frequencies.unwrap_or(lookback / 4 + 16).min(lookback / 2 + 1);
        let outputs = (bins * length / lookback).min(length / 2 + 1);
        let mut complex = |name: &str, rows: usize| {
            let param = weights.uniform(name, (rows, 2 * outputs), (bins as f32).sqrt().recip());
            weights.values_mut()[param.range()].chunks_mut(2 * outputs).for_each(|row| row[outputs..].fill(0.0));
            param
        };
        Ok(Box::new(Network {
            weight: complex("weight", bins),
            bias: complex("bias", 1),
            dft: dft(lookback, lookback, bins),
            inverse_dft: inverse_dft(outputs, length, lookback + horizon, length as f64 / lookback as f64),
        }))
    }
}

struct Network {
    weight: Param,
    bias: Param,
    dft: Arc<Matrix>,
    inverse_dft: Arc<Matrix>,
}

impl Backbone for Network {
    fn derive(&self, tape: &mut Tape<'_>, _: &[f32]) -> Vec<Var> {
        vec![complex_matrix(tape, self.weight)]
    }

    fn forward(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var, _: Batch<'_>) -> Var {
        normalised(tape, x, x.cols() - 1, |tape, x| {
            let dft = tape.constant(&self.dft);
            let inverse_dft = tape.constant(&self.inverse_dft);
            let bias = tape.param(self.bias);
            let spectrum = tape.product(x, dft);
            let longer = tape.sum_of_products(&[(spectrum, derived[0])], Some(bias));
            tape.product(longer, inverse_dft)
        })
    }
}
