//! Ridge solutions and their errors, from sums alone. A shorter lookback is a corner of the sums, and an anchor is a
//! change of rank two.

use foretide_nn::Dense;

use super::sums::Sums;

/// The mean products of a set of windows.
pub(super) struct Moments {
    products: Dense,
    means: Vec<f64>,
}

/// The normal equations of one lookback and anchor, for some steps of the horizon. The last unknown is the intercept.
pub(super) struct System {
    inputs: Dense,
    targets: Dense,
    anchor: usize,
}

impl Moments {
    /// With no windows, every moment is zero, and every solution is its anchor.
    pub(super) fn of(sums: &Sums) -> Self {
        let factor = if sums.weight > 0.0 { sums.weight.recip() } else { 0.0 };
        let mut products = sums.products();
        products.values_mut().iter_mut().for_each(|sum| *sum *= factor);
        Self { products, means: sums.totals.iter().map(|sum| sum * factor).collect() }
    }

    /// The equations for the last `lookback` inputs, with the mean of the last `anchor` taken from inputs and targets.
    pub(super) fn system(&self, lookback: usize, anchor: usize, steps: &[usize]) -> System {
        let longest = self.products.rows();
        let length = self.products.cols();
        let first = longest - lookback;
        let anchored = longest - anchor..longest;
        let share = 1.0 / anchor.max(1) as f64;
        // The anchor's mean product with each place, with itself, and with 1.
        let mut with = vec![0.0; length];
        for row in anchored.clone() {
            with.iter_mut().zip(self.products.row(row)).for_each(|(sum, product)| *sum += share * product);
        }
        let [square, mean] = [&with, &self.means].map(|values| share * values[anchored.clone()].iter().sum::<f64>());
        let entry = |row: usize, place: usize| match row < lookback {
            true => self.products[(first + row, place)] - with[first + row] - with[place] + square,
            false => self.means[place] - mean,
        };
        let mut inputs = Dense::zeros(lookback + 1, lookback + 1);
        for row in 0..lookback {
            let products = &self.products.row(first + row)[first..longest];
            let shift = square - with[first + row];
            let entries = products.iter().zip(&with[first..]).map(|(product, with)| product - with + shift);
            inputs.row_mut(row).iter_mut().zip(entries).for_each(|(input, entry)| *input = entry);
            (inputs[(row, lookback)], inputs[(lookback, row)]) = [entry(lookback, first + row); 2].into();
        }
        inputs[(lookback, lookback)] = 1.0;
        System {
            inputs,
            targets: Dense::from_fn(lookback + 1, steps.len(), |row, col| entry(row, longest + steps[col])),
            anchor,
        }
    }
}

impl System {
    /// The weights on the raw inputs, with the anchor folded in. `penalty` is per window.
    pub(super) fn solve(&self, penalty: f64) -> Dense {
        let lookback = self.targets.rows() - 1;
        let steps = self.targets.cols();
        let solved = self.inputs.clone().cholesky(penalty).map(|factor| factor.solve(self.targets.clone()));
        let mut weights = solved.unwrap_or_else(|| Dense::zeros(lookback + 1, steps));
        let mut rest = vec![1.0; steps];
        (0..lookback).for_each(|row| rest.iter_mut().zip(weights.row(row)).for_each(|(rest, weight)| *rest -= weight));
        for row in lookback - self.anchor..lookback {
            weights.row_mut(row).iter_mut().zip(&rest).for_each(|(weight, rest)| *weight += rest / self.anchor as f64);
        }
        weights
    }

    /// The mean squared error of `weights` on these windows, less a constant. The system must have no anchor.
    pub(super) fn error(&self, weights: &Dense) -> f64 {
        let mut pulled = self.inputs.product(weights);
        pulled.add_scaled(&self.targets, -2.0);
        pulled.values().iter().zip(weights.values()).map(|(a, b)| a * b).sum()
    }
}
