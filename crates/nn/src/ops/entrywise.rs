//! Sums, activations, dropout and layer norm.

use crate::kernels;
use crate::tape::{Tape, Var};

impl Tape<'_> {
    /// `a + b`
    pub fn add(&mut self, a: Var, b: Var) -> Var {
        self.add_scaled(a, b, 1.0)
    }

    /// `a − b`
    pub fn subtract(&mut self, a: Var, b: Var) -> Var {
        self.add_scaled(a, b, -1.0)
    }

    /// `a + factor · b`
    pub fn add_scaled(&mut self, a: Var, b: Var, factor: f32) -> Var {
        let mut out = self.space.take(a.len());
        kernels::add(self.values.of(a), self.values.of(b), factor, &mut out);
        self.record(out, (a.rows(), a.cols()), [a, b], move |_, slopes, _, slope| {
            if factor == 1.0 {
                slopes.add(b, &slope);
            } else if let Some(total) = slopes.total(b) {
                kernels::add_scaled(&slope, factor, total);
            }
            slopes.pass(a, slope);
        })
    }

    /// `x` with the values of `pattern` added to it again and again, from its first entry to its last.
    pub fn add_tiled(&mut self, x: Var, pattern: Var) -> Var {
        let mut out = self.space.take(x.len());
        for (x, out) in self.values.of(x).chunks(pattern.len()).zip(out.chunks_mut(pattern.len())) {
            kernels::add(x, self.values.of(pattern), 1.0, out);
        }
        self.record(out, (x.rows(), x.cols()), [x, pattern], move |_, slopes, _, slope| {
            if let Some(total) = slopes.total(pattern) {
                kernels::add_rows(&slope, total);
            }
            slopes.pass(x, slope);
        })
    }

    /// `max(x + offsets, 0)`, where each offset is spread over its own equal run of consecutive entries.
    pub fn relu_spread(&mut self, x: Var, offsets: Var) -> Var {
        let mut out = self.space.take(x.len());
        kernels::relu_shifted(self.values.of(x), self.values.of(offsets), &mut out);
        self.record(out, (x.rows(), x.cols()), [x, offsets], move |values, slopes, result, mut slope| {
            kernels::relu_backward(values.of(result), &mut slope);
            if let Some(total) = slopes.total(offsets) {
                kernels::add_row_sums(&slope, total);
            }
            slopes.pass(x, slope);
        })
    }

    /// The entrywise product of `a` and `b`.
    pub fn multiply_entries(&mut self, a: Var, b: Var) -> Var {
        let mut out = self.space.take(a.len());
        kernels::multiply_entries(self.values.of(a), self.values.of(b), &mut out);
        self.record(out, (a.rows(), a.cols()), [a, b], move |values, slopes, _, slope| {
            for (input, other) in [(a, b), (b, a)].into_iter().filter(|(input, _)| input.wants_gradient()) {
                let mut share = slopes.space.take(slope.len());
                kernels::multiply_entries(&slope, values.of(other), &mut share);
                slopes.pass(input, share);
            }
            slopes.space.give(slope);
        })
    }

    /// Each row of `x` times its own entry of the column `factors`, which has a gradient too.
    pub fn multiply_rows(&mut self, x: Var, factors: Var) -> Var {
        let mut out = self.space.take(x.len());
        kernels::scale_rows(self.values.of(x), self.values.of(factors), None, &mut out);
        self.record(out, (x.rows(), x.cols()), [x, factors], move |values, slopes, _, slope| {
            let mut share = slopes.space.take(slope.len());
            if let Some(total) = slopes.total(factors) {
                kernels::multiply_entries(&slope, values.of(x), &mut share);
                kernels::add_row_sums(&share, total);
            }
            kernels::scale_rows(&slope, values.of(factors), None, &mut share);
            slopes.space.give(slope);
            slopes.pass(x, share);
        })
    }

    /// Each column of `x` times its own entry of the row `factors`.
    pub fn multiply_columns(&mut self, x: Var, factors: Var) -> Var {
        let mut out = self.space.take(x.len());
        kernels::scale_columns(self.values.of(x), self.values.of(factors), &mut out);
        self.record(out, (x.rows(), x.cols()), [x, factors], move |values, slopes, _, slope| {
            let mut share = slopes.space.take(slope.len());
            if let Some(total) = slopes.total(factors) {
                kernels::multiply_entries(&slope, values.of(x), &mut share);
                kernels::add_rows(&share, total);
            }
            kernels::scale_columns(&slope, values.of(factors), &mut share);
            slopes.space.give(slope);
            slopes.pass(x, share);
        })
    }

    /// Each row of `x` times its own constant factor, plus its own constant shift.
    pub fn scale_rows(&mut self, x: Var, factors: Var, shifts: Option<Var>) -> Var {
        let mut out = self.space.take(x.len());
        let values = &self.values;
        kernels::scale_rows(values.of(x), values.of(factors), shifts.map(|shifts| values.of(shifts)), &mut out);
        self.record(out, (x.rows(), x.cols()), [x], move |values, slopes, _, slope| {
            let mut scaled = slopes.space.take(slope.len());
            kernels::scale_rows(&slope, values.of(factors), None, &mut scaled);
            slopes.space.give(slope);
            slopes.pass(x, scaled);
        })
    }

    /// `gelu(x)`, in the erf form.
    pub fn gelu(&mut self, x: Var) -> Var {
        self.activate(None, x, |x, _, out, steepness| kernels::gelu(x, None, out, steepness))
    }

    /// `residual + gelu(x)`
    pub fn add_gelu(&mut self, residual: Var, x: Var) -> Var {
        self.activate(Some(residual), x, kernels::gelu)
    }

    /// `x · sigmoid(x)`
    pub fn silu(&mut self, x: Var) -> Var {
        self.activate(None, x, |x, _, out, steepness| kernels::silu(x, out, steepness))
    }

    /// Any function of each entry, which returns its value and its slope. It is not vectorised.
    pub fn map(&mut self, x: Var, function: impl Fn(f32) -> [f32; 2]) -> Var {
        self.activate(None, x, |x, _, out, steepness| {
            x.iter().zip(out).zip(steepness).for_each(|((&x, out), steepness)| [*out, *steepness] = function(x));
        })
    }

    /// `kernel` is given `x` and the residual, and writes the result and its slope by `x`.
    fn activate(
        &mut self,
        residual: Option<Var>,
        x: Var,
        kernel: impl FnOnce(&[f32], Option<&[f32]>, &mut [f32], &mut [f32]),
    ) -> Var {
        let shape = (x.rows(), x.cols());
        let mut out = self.space.take(x.len());
        let mut steepness = self.space.take(x.len());
        kernel(self.values.of(x), residual.map(|r| self.values.of(r)), &mut out, &mut steepness);
        let steepness = self.keep(steepness, shape);
        self.record(out, shape, residual.into_iter().chain([x]), move |values, slopes, _, slope| {
            let mut inner = slopes.space.take(slope.len());
            kernels::multiply_entries(&slope, values.of(steepness), &mut inner);
            slopes.pass(x, inner);
            slopes.pass(residual.unwrap_or(x.detach()), slope);
        })
    }

    /// `max(x, 0)`
    pub fn relu(&mut self, x: Var) -> Var {
        let zero = self.input(1, 1, &[0.0]);
        self.relu_spread(x, zero)
    }

    /// In training, drops each entry with probability `rate` and scales up the rest.
    pub fn dropout(&mut self, x: Var, rate: f32) -> Var {
        let Some(noise) = self.noise.as_mut().filter(|_| rate > 0.0) else { return x };
        let seed = noise.u32(..);
        let mut out = self.space.take(x.len());
        out.copy_from_slice(self.values.of(x));
        kernels::dropout(&mut out, rate, seed);
        self.record(out, (x.rows(), x.cols()), [x], move |_, slopes, _, mut slope| {
            kernels::dropout(&mut slope, rate, seed);
            slopes.pass(x, slope);
        })
    }

    /// Each row of `x` standardised, with its mean and deviation as columns. All three are constants. The variance is
    /// the squared deviations over `divisor`.
    pub fn standardise(&mut self, x: Var, divisor: usize) -> [Var; 3] {
        let [mut standard, mut means, mut deviations] = [x.len(), x.rows(), x.rows()].map(|len| self.space.take(len));
        standard.copy_from_slice(self.values.of(x));
        kernels::standardise_rows(&mut standard, divisor as f32, &mut means, &mut deviations);
        [(standard, x.cols()), (means, 1), (deviations, 1)].map(|(block, cols)| self.keep(block, (x.rows(), cols)))
    }

    pub(crate) fn layer_norm(&mut self, x: Var, gain: Var, shift: Var) -> Var {
        let [standard, _, deviations] = self.standardise(x, x.cols());
        let mut out = self.space.take(x.len());
        kernels::layer_norm(self.values.of(standard), self.values.of(gain), self.values.of(shift), &mut out);
        self.record(out, (x.rows(), x.cols()), [gain], move |values, slopes, _, mut slope| {
            if let Some(total) = slopes.total(shift) {
                kernels::add_rows(&slope, total);
            }
            if let Some(total) = slopes.total(gain) {
                let standard = values.of(standard);
                let deviations = values.of(deviations);
                kernels::layer_norm_backward(standard, deviations, values.of(gain), &mut slope, total);
            }
            slopes.pass(x, slope);
        })
    }
}
