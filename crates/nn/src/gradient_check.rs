//! Finite differences, as the independent answer for every gradient in the project's tests.

use fastrand::Rng;

use crate::backprop::Backprop;
use crate::kernels::{add_scaled, dot};
use crate::weights::{Weights, normal};

/// Confirms that every parameter gets a gradient, and that it is the slope of `loss`, which must call
/// [`Backprop::run`] on the weights that it is given.
///
/// Each parameter is probed along its gradient plus as much noise: the first part lifts the signal above `f32`
/// rounding, and the second exposes a missing term.
///
/// # Errors
/// Names the first parameter that fails.
pub fn check_gradients(weights: &Weights, loss: impl Fn(&[f32], &mut Backprop) -> f32) -> Result<(), String> {
    let mut backprop = Backprop::default();
    let mut rng = Rng::with_seed(1);
    let value = loss(weights.values(), &mut backprop);
    let gradient = backprop.gradient().to_vec();
    for (name, param) in weights.params() {
        let gradient = &gradient[param.range()];
        let norm = dot(gradient, gradient).sqrt();
        if !norm.is_normal() {
            return Err(format!("{name} has a gradient of norm {norm}"));
        }
        let noise = 0.5 / (gradient.len() as f32).sqrt();
        let direction: Vec<f32> = gradient.iter().map(|g| g / norm + noise * normal(&mut rng)).collect();
        let expected = dot(gradient, &direction);
        let mut measure = |step: f32| {
            let [above, below] = [step, -step].map(|step| {
                let mut moved = weights.clone();
                add_scaled(&direction, step, &mut moved.values_mut()[param.range()]);
                loss(moved.values(), &mut backprop)
            });
            (above - below) / (2.0 * step)
        };
        // Long steps cross kinks and short ones drown in rounding, so one good step is enough.
        let measured = [3e-2, 3e-3, 3e-4].map(&mut measure);
        if !measured.iter().any(|slope| (slope - expected).abs() <= 0.02 * norm + 1e-5 * value.abs()) {
            return Err(format!("{name} has slope {expected} by its gradient, but {measured:?} by differences"));
        }
    }
    Ok(())
}
