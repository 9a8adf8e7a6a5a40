//! Each kernel against a plain `f64` reference, on ragged sizes and on every instruction set that the machine has.

use std::cell::Cell;

use fastrand::Rng;
use fearless_simd::Level;

use super::*;
use crate::product::Multiplier;
use crate::{Dense, View, ViewMut, Write, multiply};

thread_local!(pub(super) static FORCED: Cell<Option<Level>> = const { Cell::new(None) });

fn on_each_instruction_set(test: impl Fn()) {
    let best = Level::new();
    let mut levels = vec![best, Level::fallback()];
    #[cfg(target_arch = "x86_64")]
    levels.extend([best.as_avx2().map(Level::Avx2), best.as_sse4_2().map(Level::Sse4_2)].into_iter().flatten());
    levels.push(Level::baseline());
    for level in levels {
        FORCED.set(Some(level));
        test();
    }
}

fn everywhere(test: impl Fn(usize, &mut Rng)) {
    on_each_instruction_set(|| {
        for len in [1, 3, 7, 9, 15, 16, 17, 24, 33, 64, 65, 81, 100] {
            test(len, &mut Rng::with_seed(len as u64));
        }
    });
}

fn draw(rng: &mut Rng, len: usize) -> Vec<f32> {
    (0..len).map(|_| 8.0 * rng.f32() - 4.0).collect()
}

#[track_caller]
fn assert_close(actual: &[f32], tolerance: f64, expected: impl Fn(usize) -> f64) {
    for (i, &actual) in actual.iter().enumerate() {
        let (actual, expected) = (f64::from(actual), expected(i));
        let close = (actual - expected).abs() <= tolerance * (1.0 + expected.abs());
        assert!(close, "entry {i} is {actual}, not {expected}, on {:?}", FORCED.get());
    }
}

fn wide(values: &[f32]) -> Vec<f64> {
    values.iter().copied().map(f64::from).collect()
}

/// Checks a product of each pair of layouts. `draw` makes its factors.
fn check_product(multiplier: Multiplier, (m, k, n): (usize, usize, usize), mut draw: impl FnMut(usize) -> Vec<f32>) {
    let (a, b, start) = (draw(m * k), draw(k * n), draw(m * n));
    for a in [View::new(&a, m, k), View::new(&a, k, m).t()] {
        for b in [View::new(&b, k, n), View::new(&b, n, k).t()] {
            for (write, kept) in [(Write::Replace, 0.0), (Write::Add, 1.0)] {
                let mut out = start.clone();
                multiplier.multiply(ViewMut::new(&mut out, m, n), a, b, write);
                let term = |i: usize, j| f64::from(a.at(i / n, j)) * f64::from(b.at(j, i % n));
                assert_close(&out, 1e-4, |i| kept * f64::from(start[i]) + (0..k).map(|j| term(i, j)).sum::<f64>());
            }
        }
    }
}

#[test]
fn products_in_every_layout() {
    everywhere(|n, rng| {
        for (m, k) in [(1, 1), (7, 40), (13, 5), (35, 67)] {
            check_product(Multiplier::default(), (m, k, n), |len| draw(rng, len));
        }
    });
}

#[test]
fn products_too_large_for_one_block() {
    on_each_instruction_set(|| {
        let mut rng = Rng::with_seed(1);
        for shape in [(530, 100, 17), (37, 790, 7), (33, 400, 390)] {
            check_product(Multiplier::default(), shape, |len| (0..len).map(|_| rng.i8(-4..5).into()).collect());
        }
    });
}

#[test]
fn a_solve_recovers_the_unknowns() {
    everywhere(|size, rng| {
        for cols in [1, 5, 37] {
            let design = Dense::from_fn(size + 3, size, |_, _| rng.f64() - 0.5);
            let unknowns = Dense::from_fn(size, cols, |_, _| rng.f64());
            let entry = |i: usize, j: usize| (0..size + 3).map(|row| design[(row, i)] * design[(row, j)]).sum::<f64>();
            let matrix = Dense::from_fn(size, size, |i, j| entry(i, j) + 0.1 * f64::from(i == j));
            let right =
                Dense::from_fn(size, cols, |i, col| (0..size).map(|j| matrix[(i, j)] * unknowns[(j, col)]).sum());
            let solved = design.gram().cholesky(0.1).unwrap().solve(right);
            assert!(solved.values().iter().zip(unknowns.values()).all(|(a, b)| (a - b).abs() < 1e-10));
        }
    });
}

#[test]
fn only_positive_definite_matrices_are_factorised() {
    for corner in [1.0, 0.5, f64::NAN, f64::INFINITY] {
        assert!(Dense::from_fn(2, 2, |i, j| if i + j == 2 { corner } else { 1.0 }).cholesky(0.0).is_none());
    }
}

#[test]
fn rough_products_are_exact_for_short_numbers_and_unbiased_for_others() {
    let rough = Multiplier { is_rough: true, ..Multiplier::default() };
    everywhere(|n, rng| {
        for (m, k) in [(48, 48), (53, 67)] {
            check_product(rough, (m, k, n), |len| (0..len).map(|_| f32::from(rng.i8(..)) / 32.0).collect());
        }
        let sizes = Vec::from_iter(draw(rng, 64 * 500).into_iter().map(f32::abs));
        let (x, mut out, mut exact) = (View::new(&sizes, 64, 500), [0.0; 64 * 64], [0.0; 64 * 64]);
        rough.multiply(ViewMut::new(&mut out, 64, 64), x, x.t(), Write::Replace);
        multiply(ViewMut::new(&mut exact, 64, 64), x, x.t(), Write::Replace);
        assert_close(&out, 1e-3, |i| exact[i].into());
    });
}

#[test]
fn activations() {
    everywhere(|len, rng| {
        let (mut x, residual) = (draw(rng, len), draw(rng, len));
        x[0] *= 1e4;
        let (exact, mut out, mut slope) = (wide(&x), vec![0.0; len], vec![0.0; len]);
        let cdf = |i: usize| 0.5 * libm::erfc(-exact[i] / 2.0_f64.sqrt());
        gelu(&x, Some(&residual), &mut out, &mut slope);
        assert_close(&out, 2e-6, |i| f64::from(residual[i]) + exact[i] * cdf(i));
        let density = |i: usize| (-exact[i].powi(2) / 2.0).exp() / std::f64::consts::TAU.sqrt();
        assert_close(&slope, 1e-6, |i| cdf(i) + exact[i] * density(i));
        relu_shifted(&x, &[1.0], &mut out);
        assert_close(&out, 1e-7, |i| (exact[i] + 1.0).max(0.0));
        slope.fill(1.0);
        relu_backward(&out, &mut slope);
        assert_close(&slope, 0.0, |i| f64::from(exact[i] > -1.0));
        asinh(&mut x);
        assert_close(&x, 1e-6, |i| exact[i].asinh());
        let mut sizes = Vec::from_iter(exact.iter().map(|x| x.abs() as f32 + 0.01));
        logarithm(&mut sizes);
        assert_close(&sizes, 1e-6, |i| (exact[i].abs() + 0.01).ln());
    });
}

#[test]
fn dropout_keeps_the_mean_and_neighbours_are_independent() {
    everywhere(|len, rng| {
        let mut values = vec![1.0; 20_000 + len];
        dropout(&mut values, 0.25, rng.u32(..));
        assert_close(&[values.iter().sum::<f32>() / values.len() as f32], 0.01, |_| 1.0);
        assert_close(&[dot(&values[len..], &values[..20_000]) / 20_000.0], 0.02, |_| 1.0);
    });
}

#[test]
fn arithmetic() {
    everywhere(|len, rng| {
        let (a, b, mut out) = (draw(rng, 3 * len), draw(rng, 3 * len), vec![0.0; 3 * len]);
        let (x, y) = (wide(&a), wide(&b));
        add(&a, &b, -2.0, &mut out);
        add_scaled(&b, 0.5, &mut out);
        scale(&mut out, 3.0);
        assert_close(&out, 1e-5, |i| 3.0 * (x[i] - 1.5 * y[i]));
        blend(&b, 0.25, &mut out);
        assert_close(&out, 1e-5, |i| 2.25 * (x[i] - 1.5 * y[i]) + 0.25 * y[i]);
        multiply_entries(&a, &b, &mut out);
        assert_close(&out, 1e-6, |i| x[i] * y[i]);
        assert_close(&[dot(&a, &b)], 1e-4, |_| wide(&out).iter().sum());
        scale_rows(&a, &b[..3], Some(&a[..3]), &mut out);
        assert_close(&out, 1e-6, |i| x[i] * y[i / len] + x[i / len]);
        assert_close(&[distance(&a, 1.0)], 1e-5, |_| x.iter().map(|x| (x - 1.0).abs()).sum());
        let mut sums = [1.0; 3];
        add_row_sums(&a, &mut sums);
        assert_close(&sums, 1e-5, |row| 1.0 + x[row * len..][..len].iter().sum::<f64>());
        let mut total = b[..len].to_vec();
        add_rows(&a, &mut total);
        assert_close(&total, 1e-6, |i| y[i] + x[i] + x[len + i] + x[2 * len + i]);
        let mut lagged = vec![1.0; len];
        lagged_dots(&x[..=2 * len], &y, &mut lagged);
        let lagged: Vec<f32> = lagged.iter().map(|&sum| sum as f32).collect();
        assert_close(&lagged, 1e-6, |lag| 1.0 + (0..=2 * len).map(|i| x[i] * y[i + lag]).sum::<f64>());
    });
}

#[test]
fn losses_skip_missing_targets() {
    everywhere(|len, rng| {
        let (predicted, mut target, mut slope) = (draw(rng, len), draw(rng, len), vec![0.0; len]);
        target[len / 2] = f32::NAN;
        let error = |i: usize| if i == len / 2 { 0.0 } else { f64::from(predicted[i] - target[i]) };
        let loss = squared_error(&predicted, &target, 0.5, &mut slope);
        assert_close(&[loss], 1e-5, |_| (0..len).map(|i| 0.5 * error(i).powi(2)).sum());
        assert_close(&slope, 1e-6, error);
        let pinball = |i: usize| (0.1 * error(i)).max(-0.9 * error(i));
        let loss = quantile_error(&predicted, &target, 0.9, 0.5, &mut slope);
        assert_close(&[loss], 1e-5, |_| (0..len).map(pinball).sum());
        assert_close(&slope, 1e-6, |i| if i == len / 2 { 0.0 } else { pinball(i) / error(i) });
    });
}

#[test]
fn layer_norm_and_its_gradient() {
    everywhere(|len, rng| {
        let [mut values, gain, shift, mut gradient] = [(); 4].map(|()| draw(rng, len));
        let (x, w, g) = (wide(&values), wide(&gain), wide(&gradient));
        let average = |term: &dyn Fn(usize) -> f64| (0..len).map(term).sum::<f64>() / len as f64;
        let mean = average(&|i| x[i]);
        let deviation = (average(&|i| (x[i] - mean).powi(2)) + 1e-5).sqrt();
        let standard = |i: usize| (x[i] - mean) / deviation;
        let (mut deviations, mut out, mut gain_gradient) = ([0.0], vec![0.0; len], vec![0.0; len]);
        standardise_rows(&mut values, len as f32, &mut [0.0], &mut deviations);
        layer_norm(&values, &gain, &shift, &mut out);
        assert_close(&out, 1e-5, |i| standard(i) * w[i] + f64::from(shift[i]));
        layer_norm_backward(&values, &deviations, &gain, &mut gradient, &mut gain_gradient);
        assert_close(&gain_gradient, 1e-5, |i| g[i] * standard(i));
        let (level, along) = (average(&|i| g[i] * w[i]), average(&|i| g[i] * w[i] * standard(i)));
        assert_close(&gradient, 1e-3, |i| (g[i] * w[i] - level - standard(i) * along) / deviation);
    });
}

#[test]
fn softmax_and_its_gradient() {
    everywhere(|rows, rng| {
        let (scores, mut gradient, mut weights) = (draw(rng, rows * 32), draw(rng, rows * 32), vec![0.0; rows * 32]);
        let (x, g) = (wide(&scores), wide(&gradient));
        let column = |i: usize| (0..rows).map(move |row| row * 32 + i % 32);
        let weight = |i: usize| x[i].exp() / column(i).map(|j| x[j].exp()).sum::<f64>();
        softmax_columns(&scores, 32, &mut weights);
        assert_close(&weights, 1e-6, weight);
        softmax_columns_backward(&weights, 32, &mut gradient);
        let p = wide(&weights);
        assert_close(&gradient, 1e-5, |i| p[i] * (g[i] - column(i).map(|j| p[j] * g[j]).sum::<f64>()));
    });
}

#[test]
fn an_adam_step() {
    everywhere(|len, rng| {
        let [gradient, mut weights, mut first] = [(); 3].map(|()| draw(rng, len));
        let (g, w, m) = (wide(&gradient), wide(&weights), wide(&first));
        let step = AdamStep { rate: 0.1, correction: 2.0, kept: 0.9 };
        adam(step, &gradient, [&mut weights, &mut first, &mut vec![1.0; len]], Some(&mut vec![1.005; len]));
        let peak = |i: usize| (0.999 + 0.001 * g[i] * g[i]).max(1.005);
        assert_close(&weights, 1e-6, |i| 0.9 * w[i] - 0.1 * (0.9 * m[i] + 0.1 * g[i]) / (2.0 * peak(i).sqrt()));
    });
}

#[test]
fn filter_follows_the_textbook_equations() {
    use super::filter::{self, Belief, Dynamics, GROUPS, Row, Tap};
    everywhere(|_, rng| {
        let mut row = |scale: f32| -> Row { std::array::from_fn(|_| scale * rng.f32()) };
        let reverts = std::array::from_fn(|lane| (lane % 2) as f32);
        let dynamics = Dynamics { prior: &[(); GROUPS].map(|()| row(2.0)), rate: &row(0.03), reverts: &reverts };
        let mut rows = [Belief::default(); 2];
        let (mut mean, mut variance) = ([[0.0; LANES]; 2], [0, 1].map(|group| dynamics.prior[group].map(f64::from)));
        let mut published = mean;
        for step in 0..20 {
            let (basis, values, publish) = (row(1.0), row(2.0), step % 5 == 0);
            let taps =
                [0, 1].map(|i| Tap { row: i.into(), value: values[usize::from(i)], age: 1.0, group: i, publish });
            let weights = || (0..2).flat_map(|i| (0..LANES).map(move |lane| (i, lane)));
            let x = |(i, lane): (usize, usize)| f64::from(values[i] * basis[lane]);
            published = if publish { mean } else { published };
            for (i, lane) in weights() {
                let (kept, prior) = (f64::from(-dynamics.rate[lane]).exp(), f64::from(dynamics.prior[i][lane]));
                mean[i][lane] *= kept.powi(lane as i32 % 2);
                published[i][lane] *= kept.powi(lane as i32 % 2);
                variance[i][lane] = prior + (variance[i][lane] - prior) * kept * kept;
            }
            let total: f64 = weights().map(|at| mean[at.0][at.1] * x(at)).sum();
            let spread: f64 = weights().map(|at| variance[at.0][at.1] * x(at) * x(at)).sum();
            let parts = |parts: [Row; GROUPS], of: [[f64; LANES]; 2]| {
                (0..2).for_each(|i| assert_close(&parts[i], 1e-3, |lane| of[i][lane] * x((i, lane))));
            };
            parts(filter::expect(&Vec::from_iter(&rows), &taps, &basis, &dynamics), mean);
            let expected = filter::advance(&mut rows, &taps, &basis, &dynamics);
            parts(expected.parts, published);
            assert_close(&[expected.mean, expected.variance], 1e-3, |i| [total, spread][i]);

            let (residual, shrink) = (f64::from(values[2]) - total, 1.0 / (1.0 + spread));
            filter::correct(&mut rows, &taps, &basis, &dynamics, (residual * shrink) as f32, shrink as f32);
            for at @ (i, lane) in weights() {
                let gain = variance[i][lane] * x(at) * shrink;
                mean[i][lane] += gain * residual;
                variance[i][lane] *= 1.0 - gain * x(at);
            }
        }
    });
}

#[test]
fn each_smoother_follows_the_plain_recurrence() {
    use smoothers::{Bank, Gains, SMOOTHERS, Smoothers, smooth};

    everywhere(|len, rng| {
        let mut bank = || Bank(std::array::from_fn(|_| 0.3 * rng.f32()));
        let gains = Gains { level: bank(), slope: bank(), season: bank(), damping: bank() };
        let (level, slope, seasonal) = (bank(), bank(), vec![bank(), bank(), bank()]);
        let values = Vec::from_iter((0..len).map(|step| if step % 5 == 4 { f32::NAN } else { rng.f32() }));
        let mut state = Smoothers { level, slope, seasonal: seasonal.clone(), errors: Bank([0.0; SMOOTHERS]) };
        smooth(&mut state, &gains, &values);
        for lane in 0..SMOOTHERS {
            let own = |bank: &Bank| f64::from(bank.0[lane]);
            let (mut level, mut slope, mut errors) = (own(&level), own(&slope), 0.0);
            let mut seasonal = Vec::from_iter(seasonal.iter().map(own));
            for &value in &values {
                let error = if value.is_nan() { 0.0 } else { f64::from(value) - level - seasonal[0] };
                level += own(&gains.damping) * slope + own(&gains.level) * error;
                slope = own(&gains.damping) * slope + own(&gains.slope) * error;
                seasonal[0] += own(&gains.season) * error;
                seasonal.rotate_left(1);
                errors += error.abs();
            }
            let ours = [state.level, state.slope, state.seasonal[0], state.errors].map(|bank| bank.0[lane]);
            assert_close(&ours, 1e-4, |i| [level, slope, seasonal[0], errors][i]);
        }
    });
}

#[test]
fn transposition() {
    everywhere(|cols, rng| {
        for rows in [5, 16, 41] {
            let (source, mut out) = (draw(rng, rows * cols), vec![0.0; rows * cols]);
            ViewMut::new(&mut out, cols, rows).copy_from(View::new(&source, rows, cols).t());
            assert_close(&out, 0.0, |i| source[i % rows * cols + i / rows].into());
        }
    });
}

#[test]
fn products_of_bytes_are_within_a_few_percent_even_beside_outliers() {
    on_each_instruction_set(|| {
        let (rows, depth, width) = (112, 192, 48);
        let mut rng = Rng::with_seed(0);
        let [weights, mut x, start] = [rows * depth, depth * width, rows * width].map(|len| draw(&mut rng, len));
        x[..width].iter_mut().for_each(|outlier| *outlier *= 100.0);
        let weights = View::new(&weights, rows, depth);
        let Some(rounded) = crate::Quantised::new(&[weights.rows(0..16), weights.rows(16..rows)]) else { return };
        for write in [Write::Replace, Write::Add] {
            let [mut exact, mut rough] = [start.clone(), start.clone()];
            multiply(ViewMut::new(&mut exact, rows, width), weights, View::new(&x, depth, width), write);
            rounded.multiply(&mut rough, &mut x.clone(), write);
            add_scaled(&exact, -1.0, &mut rough);
            let error = (dot(&rough, &rough) / dot(&exact, &exact)).sqrt();
            assert!(error < 0.015, "{error} on {:?}", FORCED.get());
        }
    });
}

#[test]
fn the_steps_between_a_transformers_products_follow_their_formulas() {
    everywhere(|len, rng| {
        let [x, gains, angles] = [len * LANES, len, len].map(|len| draw(rng, len));
        let mut out = vec![0.0; x.len()];
        rms_norm_columns(&x, &gains, 0.5, &mut out);
        let squares = |col: usize| wide(&x).iter().skip(col).step_by(LANES).map(|x| x * x).sum::<f64>();
        assert_close(&out, 1e-5, |i| {
            f64::from(x[i] * gains[i / LANES]) / (squares(i % LANES) / len as f64 + 0.5).sqrt()
        });

        let (sines, cosines): (Vec<f32>, Vec<f32>) = angles.iter().map(|angle| angle.sin_cos()).unzip();
        let (mut across, mut up) = (cosines.clone(), sines.clone());
        rotate(&cosines, &sines, &mut across, &mut up);
        assert_close(&up, 1e-5, |i| (2.0 * f64::from(angles[i])).sin());
        rectify(&mut across);
        assert_close(&across, 1e-5, |i| (2.0 * f64::from(angles[i])).cos().max(0.0));
    });
}
