//! The paper's synthetic experiment: `y = α(t) x + noise`, with `α` periodic.

use std::f32::consts::TAU;

use foretide_nn::{Rng, normal};

use super::*;
use crate::event::DAY;
use crate::terms::{Group, Term};

/// The mean squared error of `α` over the last 5 of 50 periods, with one linear model for each of `slots`.
fn coefficient_error(method: Method, harmonics: usize, slots: usize, rate: f32) -> f32 {
    // The paper's loss is the whole squared error, and ours is half of it.
    let settings = Settings { method, linear: true, rate: Some(2.0 * rate), bits: 8, ..Settings::new("y") };
    let cycles = Cycles::new(&[DAY], harmonics);
    let shape = Shape::new(&settings, Link::Identity, 1, &cycles);
    let mut models = vec![Model::new(&settings, &shape); slots];
    let mut rng = Rng::with_seed(1);
    let mut phases = Phases::default();
    let mut error = 0.0;
    for period in 0..50 {
        let mut times: Vec<i64> = (0..1000).map(|_| period * DAY + rng.i64(0..DAY)).collect();
        times.sort_unstable();
        for now in times {
            cycles.phases(now, &mut phases);
            let t = phases.first as f32;
            let alpha = (0..5).map(|n| (TAU * n as f32 * t + 0.5).sin().powi(3)).sum::<f32>() / 4.0;
            let x = (TAU * t).sin() + 0.1 * normal(&mut rng);
            let [unit, sample] = [1.0, x].map(|value| {
                let mut terms = Terms::default();
                terms.all.push(Term { key: 0, value, group: Group::Single });
                terms
            });
            let example = |terms| Example { terms, phases: &phases, now, block_began: now };
            let model = &mut models[(phases.first * slots as f64) as usize];
            if period >= 45 {
                error += (model.predict(&example(&unit), crate::rows::Moment::Now, &shape) - alpha).powi(2) / 5000.0;
            }
            model.learn(&example(&sample), alpha * x + 0.01 * normal(&mut rng), &shape);
        }
    }
    error
}

#[test]
fn the_fourier_model_is_a_hundred_times_closer_than_the_baselines() {
    let best =
        |slots| (0..8).map(|i| coefficient_error(Method::Plain, 1, slots, 0.01 + 0.05 * i as f32)).fold(1.0, f32::min);
    let plain = best(1);
    let pluralistic = [2, 4, 6, 8, 12, 24].map(best).into_iter().fold(1.0, f32::min);
    let fourier = coefficient_error(Method::Fourier, 13, 1, 0.01);
    println!("fourier {fourier:e}, plain {plain:e}, pluralistic {pluralistic:e}");
    assert!(fourier <= 3e-5 && 100.0 * fourier <= plain.min(pluralistic));
    // The paper reports 7.0e-3 and 3.5e-3.
    assert!((6e-3..9e-3).contains(&plain) && (3e-3..5e-3).contains(&pluralistic));
}
