//! Making the forecasts of series and of their totals agree.
//!
//! The points are the coherent ones nearest to those given, where each distance counts by the inverse variance of that
//! forecast's errors. That is MinT (Wickramasuriya, Athanasopoulos and Hyndman, 2019) with a diagonal covariance. With b
//! the series' forecasts, u the totals', A the matrix that sums, and V the variances:
//!
//! ```text
//! b ← b + V_b Aᵀ λ        (V_u + A V_b Aᵀ) λ = u − A b
//! ```
//!
//! A total's variance is capped at the sum of its series'. What lies beyond that is a shock that they share, which spoils
//! their sum as much as its own forecast, and so says nothing of which to believe.
//!
//! Conjugate gradients solve for λ, so A is never formed, and the work grows only with the series times the levels.

use rayon::prelude::*;

use super::{Hierarchy, Total};
use crate::Forecast;
use crate::distribution::accumulate;
use crate::history::Track;

const MOST_ITERATIONS: usize = 500;
/// The solve ends once the residual has shrunk by this factor.
const TOLERANCE: f64 = 1e-6;
/// No total is believed beyond this share of its series' variance, which keeps the system well conditioned.
const LEAST_VARIANCE: f64 = 0.01;
/// Sums keep this many digits, and drop the noise of floating-point addition.
const DIGITS: i32 = 12;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn tidy(sum: f64) -> f64 {
    let grain = 10_f64.powi(DIGITS - 1 - sum.abs().log10().floor().max(-300.0) as i32);
    Some((sum * grain).round() / grain).filter(|rounded| rounded.is_finite()).unwrap_or(sum)
}

impl Total {
    fn of(&self, values: &[f64]) -> f64 {
        self.members.iter().map(|&member| values[member]).sum()
    }

    /// Its sum of equally long blocks, one for each series.
    fn of_blocks(&self, blocks: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        for &member in &self.members {
            let block = &blocks[member * out.len()..][..out.len()];
            out.iter_mut().zip(block).for_each(|(sum, value)| *sum += value);
        }
    }
}

/// The series' coherent points at one step, from the points and the sizes of errors of the series and then the totals.
fn nearest_coherent(hierarchy: &Hierarchy, points: &[f64], sizes: &[f64]) -> Vec<f64> {
    let unit = sizes.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let variances = Vec::from_iter(sizes.iter().map(|size| (size / unit).powi(2)));
    let mut equations = Vec::new();
    let mut residuals = Vec::new();
    for (total, row) in hierarchy.totals.iter().zip(hierarchy.series..) {
        let of_members = total.of(&variances);
        // Series that are certain cannot move.
        if total.has_say && of_members > 0.0 {
            let variance = variances[row].clamp(LEAST_VARIANCE * of_members, of_members);
            equations.push(Equation { total, variance, diagonal: variance + of_members });
            residuals.push((points[row] - total.of(points)) / unit);
        }
    }
    let variances = &variances[..hierarchy.series];
    let moves = moves(&equations, variances, &solve(&equations, variances, residuals));
    points.iter().zip(moves).map(|(point, own)| point + unit * own).collect()
}

struct Equation<'a> {
    total: &'a Total,
    variance: f64,
    diagonal: f64,
}

/// `V_b Aᵀ λ`
fn moves(equations: &[Equation<'_>], variances: &[f64], multipliers: &[f64]) -> Vec<f64> {
    let mut moves = vec![0.0; variances.len()];
    for (equation, multiplier) in equations.iter().zip(multipliers) {
        equation.total.members.iter().for_each(|&member| moves[member] += multiplier);
    }
    moves.iter_mut().zip(variances).for_each(|(own, variance)| *own *= variance);
    moves
}

/// λ, by conjugate gradients with the diagonal as the preconditioner.
fn solve(equations: &[Equation<'_>], variances: &[f64], mut residuals: Vec<f64>) -> Vec<f64> {
    let precondition =
        |residuals: &[f64]| Vec::from_iter(residuals.iter().zip(equations).map(|(r, it)| r / it.diagonal));
    let mut multipliers = vec![0.0; equations.len()];
    let mut direction = precondition(&residuals);
    let mut size = dot(&residuals, &direction);
    let enough = TOLERANCE * TOLERANCE * size;
    for _ in 0..MOST_ITERATIONS {
        if size <= enough {
            break;
        }
        let moves = moves(equations, variances, &direction);
        let image =
            Vec::from_iter(equations.iter().zip(&direction).map(|(it, d)| it.variance * d + it.total.of(&moves)));
        let stride = size / dot(&direction, &image);
        multipliers.iter_mut().zip(&direction).for_each(|(multiplier, d)| *multiplier += stride * d);
        residuals.iter_mut().zip(&image).for_each(|(residual, image)| *residual -= stride * image);
        let preconditioned = precondition(&residuals);
        let before = std::mem::replace(&mut size, dot(&residuals, &preconditioned));
        direction.iter_mut().zip(preconditioned).for_each(|(d, z)| *d = z + size / before * *d);
    }
    multipliers
}

/// Gives the series' independent departures from their points the common moves that each total's own departures call for,
/// from the smallest totals up. Otherwise they would cancel, and a total's paths would be far too narrow.
fn add_common_moves(hierarchy: &Hierarchy, departures: &mut [f64], sizes: &[f64], horizon: usize) {
    let block = departures.len() / (sizes.len() / horizon);
    let (series, totals) = departures.split_at_mut(hierarchy.series * block);
    let mut order = Vec::from_iter(hierarchy.totals.iter().zip(totals.chunks_exact(block)));
    order.sort_by_key(|(total, _)| total.members.len());
    let mut summed = vec![0.0; block];
    let mut whole_sizes = vec![0.0; horizon];
    for (total, own) in order.into_iter().filter(|(total, _)| total.members.len() > 1) {
        total.of_blocks(series, &mut summed);
        total.of_blocks(sizes, &mut whole_sizes);
        let lacking = (1.0 - dot(&summed, &summed) / dot(own, own)).max(0.0).sqrt();
        for &member in &total.members {
            let shares =
                sizes[member * horizon..].iter().zip(&whole_sizes).map(|(size, whole)| (size / whole).max(0.0));
            for ((departure, own), share) in series[member * block..].iter_mut().zip(own).zip(shares.cycle()) {
                *departure += lacking * share * own;
            }
        }
    }
}

/// Settles the series' blocks of values, and makes each total's block their sum.
fn add_up(hierarchy: &Hierarchy, tracks: &[&Track], values: &mut [f64]) {
    let block = values.len() / (hierarchy.series + hierarchy.totals.len());
    let (series, totals) = values.split_at_mut(hierarchy.series * block);
    for (values, track) in series.chunks_exact_mut(block).zip(tracks) {
        let round = track.rounder();
        values.iter_mut().for_each(|value| *value = round(value.max(least(track))));
    }
    for (total, sums) in hierarchy.totals.iter().zip(totals.chunks_exact_mut(block)) {
        total.of_blocks(series, sums);
    }
}

fn least(track: &Track) -> f64 {
    if track.floor() > f32::MIN { 0.0 } else { f64::MIN }
}

/// Reconciles a forecast of a hierarchy's series and then of its totals. `tracks` are those of its origins.
pub(crate) fn reconcile(forecast: &mut Forecast, hierarchy: &Hierarchy, tracks: &[&Track], is_cumulative: bool) {
    let horizon = forecast.horizon;
    let sizes = std::mem::take(&mut forecast.sizes);
    narrow_doubted(forecast, hierarchy, &sizes);
    let given = forecast.values.clone();
    let Forecast { values, paths, .. } = forecast;
    for running in values.chunks_exact_mut(horizon).chain(paths.chunks_exact_mut(horizon)).filter(|_| is_cumulative) {
        (1..horizon).rev().for_each(|step| running[step] -= running[step - 1]);
    }
    let count = paths.len() / values.len();
    let move_paths = |paths: &mut [f64], points: &[f64], sign: f64| {
        let points = points.chunks_exact(horizon).flat_map(|points| std::iter::repeat_n(points, count)).flatten();
        paths.iter_mut().zip(points).for_each(|(value, point)| *value += sign * point);
    };
    move_paths(paths, values, -1.0);

    let at_step = |all: &[f64], step: usize| Vec::from_iter(all[step..].iter().copied().step_by(horizon));
    let solve = |step: usize| nearest_coherent(hierarchy, &at_step(values, step), &at_step(&sizes, step));
    for (step, points) in (0..horizon).into_par_iter().map(solve).collect::<Vec<_>>().into_iter().enumerate() {
        values[step..].iter_mut().step_by(horizon).zip(points).for_each(|(value, point)| *value = point);
    }
    add_up(hierarchy, tracks, values);
    if count > 0 {
        add_common_moves(hierarchy, paths, &sizes, horizon);
        move_paths(paths, values, 1.0);
        add_up(hierarchy, tracks, paths);
    }
    for horizon in values.chunks_exact_mut(horizon).chain(paths.chunks_exact_mut(horizon)) {
        if is_cumulative {
            accumulate(horizon);
        }
        horizon.iter_mut().for_each(|value| *value = tidy(*value));
    }
    move_bounds(forecast, hierarchy, tracks, &given);
}

/// A total whose own forecast is not believed may be no more spread than its series would be if they moved as one.
fn narrow_doubted(forecast: &mut Forecast, hierarchy: &Hierarchy, sizes: &[f64]) {
    let horizon = forecast.horizon;
    let whole_sizes = Vec::from_iter(sizes.chunks_exact(horizon).map(|sizes| sizes.iter().sum::<f64>()));
    for (total, row) in hierarchy.totals.iter().zip(hierarchy.series..).filter(|(total, _)| !total.has_say) {
        let factor = (total.of(&whole_sizes) / whole_sizes[row]).min(1.0);
        let points = forecast.values[row * horizon..][..horizon].to_vec();
        let narrow = |column: &mut Vec<f64>| {
            let block = column.len() / whole_sizes.len();
            let values = column[row * block..][..block].iter_mut().zip(points.iter().cycle());
            values.for_each(|(value, point)| *value = point + factor * (*value - point));
        };
        forecast.columns_mut().for_each(narrow);
        narrow(&mut forecast.paths);
    }
}

/// Each bound keeps its distance from its point, since that was calibrated on the errors at its own level.
fn move_bounds(forecast: &mut Forecast, hierarchy: &Hierarchy, tracks: &[&Track], given: &[f64]) {
    let horizon = forecast.horizon;
    let moves = Vec::from_iter(forecast.values.iter().zip(given).map(|(now, given)| now - given));
    for column in forecast.columns_mut().skip(1) {
        for ((bounds, moves), track) in column.chunks_exact_mut(horizon).zip(moves.chunks_exact(horizon)).zip(tracks) {
            let round = track.rounder();
            let are_counts = bounds.iter().all(|bound| bound.fract() == 0.0) && least(track) == 0.0;
            for (bound, own) in bounds.iter_mut().zip(moves) {
                let moved = (*bound + own).max(least(track));
                *bound = if are_counts { moved.round() } else { round(moved) };
            }
        }
        for (total, row) in hierarchy.totals.iter().zip(hierarchy.series..) {
            if let [only] = total.members[..] {
                column.copy_within(only * horizon..(only + 1) * horizon, row * horizon);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use foretide_data::Panel;
    use foretide_nn::{Dense, Rng};

    use super::*;

    #[test]
    fn the_points_are_those_of_weighted_least_squares() {
        let key = Panel::example().series[0].key.clone();
        let groups = [vec![0, 1, 2, 3, 4, 5], vec![0, 1, 2], vec![3, 4, 5], vec![0, 3], vec![1, 4], vec![2, 5]];
        let totals =
            groups.iter().map(|members| Total { key: key.clone(), members: members.clone(), has_say: true }).collect();
        let mut rng = Rng::with_seed(0);
        // No total's errors are so large as to be capped.
        let [points, sizes] = [(); 2].map(|()| Vec::from_iter((0..12).map(|_| 1.0 + 0.4 * rng.f64())));
        let ours = nearest_coherent(&Hierarchy { totals, series: 6 }, &points, &sizes);

        let is_in = |row: usize, series: usize| if row < 6 { row == series } else { groups[row - 6].contains(&series) };
        let design = Dense::from_fn(12, 6, |row, series| f64::from(is_in(row, series)) / sizes[row]);
        let right = Dense::from_fn(6, 1, |series, _| {
            (0..12).map(|row| design.row(row)[series] * points[row] / sizes[row]).sum()
        });
        let exact = design.gram().cholesky(0.0).unwrap().solve(right);
        assert!(ours.iter().zip(exact.values()).all(|(ours, exact)| (ours - exact).abs() < 1e-5), "{ours:?}");
    }
}
