//! The step head: a correction for each step of any backbone's forecast, from covariates, lags and the calendar.
//!
//! ```text
//! code  = MLP(asinh u, window features)                 u = (x − c) / s
//! ŷ_h   = backbone_h + s · (V code)_h + s · MLP(code, step features_h)
//! ```
//!
//! The second MLP is shared by all steps. Under the absolute loss it also gives the 0.1 and 0.9 quantiles. Its rows are
//! features and its columns are steps, so that the long axis is the vectorised one.

use foretide_nn::{Affine, Param, Tape, Var, Weights, kernels};

use super::Spec;
use super::step_features::Features;
use crate::Result;
use crate::checks::within;
use crate::history::{Batch, Encoder, History};
use crate::models::{Loss, centre_and_scale};

#[derive(Clone, Debug)]
pub(crate) struct HeadSpec {
    pub(crate) features: Features,
    pub(super) code_width: usize,
    pub(super) step_width: usize,
    pub(super) dropout: f32,
}

impl HeadSpec {
    pub(crate) fn new(history: &History, encoder: Encoder) -> Self {
        Self { features: Features::new(history, encoder), code_width: 128, step_width: 48, dropout: 0.1 }
    }

    pub(super) fn reach(&self) -> usize {
        self.features.reach()
    }
}

pub(super) struct Output {
    pub(super) forecast: Var,
    pub(super) spreads: Option<[Var; 2]>,
    pub(super) scales: Var,
}

pub(super) struct Head {
    spec: HeadSpec,
    encode: [Affine; 2],
    decode: Affine,
    from_code: Param,
    from_features: Param,
    hidden: [Param; 2],
    /// From the last hidden layer, and straight from the step features.
    output: [Param; 2],
}

impl Head {
    pub(super) fn new(spec: &HeadSpec, network: &Spec, weights: &mut Weights) -> Result<Self> {
        let HeadSpec { code_width: code, step_width: width, ref features, .. } = *spec;
        within("the head's width", code.max(width), 1..=1024)?;
        features.check()?;
        let inputs = features.per_step();
        let outputs = if network.loss == Loss::Absolute { 3 } else { 1 };
        let bound = |inputs: usize| (inputs as f32).sqrt().recip();
        // The first step feature is the constant 1, so the quantiles start half a scale apart.
        let start = |row: usize, col: usize| if col == 0 { [0.0, -0.5, 0.5][row] } else { 0.0 };
        Ok(Self {
            spec: spec.clone(),
            encode: [
                Affine::new(weights, "head.encode.0", network.shape.lookback + features.per_window(), code),
                Affine::new(weights, "head.encode.1", code, code),
            ],
            decode: Affine::within(weights, "head.decode", code, network.shape.horizon, 0.01),
            from_code: weights.uniform("head.step.code", (width, code), bound(code)),
            from_features: weights.uniform("head.step.features", (width, inputs), bound(inputs)),
            hidden: [
                weights.uniform("head.step.hidden.weight", (width, width), bound(width)),
                weights.uniform("head.step.hidden.bias", (width, 1), bound(width)),
            ],
            output: [
                weights.uniform("head.step.output", (outputs, width), 0.3 * bound(width)),
                weights.declare("head.step.direct", (outputs, inputs), start),
            ],
        })
    }

    pub(super) fn apply(&self, tape: &mut Tape<'_>, x: Var, base: Var, batch: Batch<'_>) -> Output {
        let features = &self.spec.features;
        let rows = x.rows();
        let horizon = base.cols();
        let [standard, centres, scales] = centre_and_scale(tape, x, batch);
        let squashed = tape.fill(rows, x.cols(), |tape, out| {
            out.copy_from_slice(tape.value(standard));
            kernels::asinh(out);
        });
        let per_window = tape.fill(rows, features.per_window(), |tape, out| {
            features.write_windows(batch, horizon, [centres, scales].map(|var| tape.value(var)), out);
        });
        let per_step = tape.fill(features.per_step(), rows * horizon, |tape, out| {
            features.write_steps(batch, horizon, [centres, scales].map(|var| tape.value(var)), out);
        });

        let code = self.encode[0].apply_joined(tape, &[squashed, per_window]);
        let code = tape.relu(code);
        let code = tape.dropout(code, self.spec.dropout);
        let code = self.encode[1].apply(tape, code);
        let code = tape.relu(code);

        let [from_code, from_features, weight, bias, output, direct] =
            [self.from_code, self.from_features, self.hidden[0], self.hidden[1], self.output[0], self.output[1]]
                .map(|p| tape.param(p));
        let hidden = tape.product(from_features, per_step);
        let context = tape.product_with_transpose(from_code, code);
        let hidden = tape.relu_spread(hidden, context);
        let hidden = tape.product(weight, hidden);
        let hidden = tape.relu_spread(hidden, bias);
        let outputs = tape.sum_of_products(&[(output, hidden), (direct, per_step)], None);

        let output = |tape: &mut Tape<'_>, row: usize| tape.gather(outputs, vec![row]).reshape(rows);
        let by_step = output(tape, 0);
        let by_code = self.decode.apply(tape, code);
        let correction = tape.add(by_step, by_code);
        let correction = tape.scale_rows(correction, scales, None);
        let spread = |row: usize| {
            let spread = output(tape, row);
            tape.scale_rows(spread, scales, None)
        };
        let spreads = (outputs.rows() == 3).then(|| [1, 2].map(spread));
        Output { forecast: tape.add(base, correction), spreads, scales }
    }
}
