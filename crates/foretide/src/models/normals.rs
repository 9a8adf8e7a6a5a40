//! The usual value at each place in the season, plus as much of today's departure from it as has lasted before.
//!
//! ```text
//! ŷ_h = normal_h + a_h · slow + b_h · quick
//! ```
//!
//! `slow` is the smoothed departure and `quick` the rest of it. `a` and `b` are fitted to the series' newest rows for each
//! forecast. Spells of odd values hardly move the normals, which makes this err differently from smoothing and the ridge.

use foretide_nn::kernels::dot;

use super::regression::{self, MOST_FEATURES};
use super::{Declined, Formula, Inputs, Occasion};
use crate::history::{History, Track};

/// It reads this many turns of the season, and at least so many rows. A season must have turned the fewest times.
const TURNS: usize = 10;
const USUAL_ROWS: usize = 160;
const FEWEST_TURNS: usize = 3;
const FEWEST_ROWS: usize = 12;
/// A week of five-minute steps.
const LONGEST_SEASON: usize = 2016;
/// The slow departure is smoothed over the shortest season, or over this many steps if that is more.
const SHORTEST_SPAN: usize = 6;
/// A little ridge, for when the two departures are nearly proportional.
const STEADYING: f32 = 1.01;
const PRIOR: f32 = 0.5;

pub(crate) struct Normals;

impl Formula for Normals {
    fn lookback(&self, history: &History) -> usize {
        let has_covariates = !history.layout().covariates.is_empty();
        rows_read(season(&history.seasons, usize::MAX), has_covariates)
    }

    fn forecast(&self, inputs: Inputs<'_>, track: &Track, origin: i64, out: &mut [f32]) -> Result<(), Declined> {
        let seasons = &inputs.history.seasons;
        let season = season(seasons, track.before(origin, usize::MAX).0.len());
        let rows = rows_read(season, !inputs.features.is_empty());
        if track.before(origin, rows).0.len() < FEWEST_ROWS {
            return Err(Declined::TooShort);
        } else if origin > track.end() {
            return Err(Declined::Unsuited);
        }
        let span = inputs.history.season().max(SHORTEST_SPAN);
        let extend = |values: &[f32], out: &mut [f32]| {
            extend(&values[values.len().saturating_sub(rows_for(season))..], season, span, out);
            Some(())
        };
        regression::with_effects(inputs, track, origin, rows, out, extend).ok_or(Declined::Unsuited)
    }

    fn prior(&self, occasion: &Occasion<'_>) -> Option<f32> {
        let is_long_enough = occasion.inputs.history.typical_length() >= 2 * FEWEST_ROWS;
        (is_long_enough && occasion.inputs.features.len() <= MOST_FEATURES).then_some(PRIOR)
    }

    fn reads_covariates(&self) -> bool {
        true
    }
}

fn rows_for(season: usize) -> usize {
    (TURNS * season).max(USUAL_ROWS)
}

fn rows_read(season: usize, has_covariates: bool) -> usize {
    rows_for(season).max(if has_covariates { regression::ROWS } else { 0 })
}

/// The longest season that `rows` show often enough. It must hold the shortest whole, as a year does not hold weeks.
fn season(seasons: &[usize], rows: usize) -> usize {
    let suits = |&season: &usize| season <= LONGEST_SEASON && FEWEST_TURNS * season <= rows && season % seasons[0] == 0;
    seasons.iter().copied().rfind(suits).unwrap_or(1)
}

/// The mean of the middle third of the values at each place in the season, counted from the first value.
fn normals(values: &[f32], season: usize) -> Vec<f32> {
    let mut turns = Vec::<f32>::new();
    let of_place = |place: usize| {
        turns.clear();
        turns.extend(values[place..].iter().step_by(season));
        turns.sort_unstable_by(f32::total_cmp);
        let third = turns.len() / 3;
        let middle = &turns[third..turns.len() - third];
        middle.iter().sum::<f32>() / middle.len() as f32
    };
    (0..season).map(of_place).collect()
}

fn extend(values: &[f32], season: usize, span: usize, out: &mut [f32]) {
    let rows = values.len();
    let normals = normals(values, season);
    out.iter_mut().zip(normals.iter().cycle().skip(rows % season)).for_each(|(out, normal)| *out = *normal);

    let mut departures = values.to_vec();
    for turn in departures.chunks_mut(season) {
        turn.iter_mut().zip(&normals).for_each(|(value, normal)| *value -= normal);
    }
    let gain = 2.0 / (span as f32 + 1.0);
    let mut level = 0.0;
    let slow = Vec::from_iter(departures.iter().map(|departure| {
        level += gain * (departure - level);
        level
    }));
    let quick = Vec::from_iter(departures.iter().zip(&slow).map(|(departure, slow)| departure - slow));
    let [slow_squares, quick_squares] = [&slow, &quick].map(|part| dot(part, part));
    let products = dot(&slow, &quick);
    let determinant = STEADYING * slow_squares * quick_squares - products * products;
    if determinant <= 0.0 {
        return;
    }
    // What lasts can only fade, from all of a departure to none.
    let (mut of_slow, mut of_quick) = (1.0, 1.0);
    for (out, ahead) in out.iter_mut().zip(1..rows) {
        let later = &departures[ahead..];
        let scale = rows as f32 / later.len().max(rows / 2) as f32;
        let [with_slow, with_quick] = [&slow, &quick].map(|part| scale * dot(&part[..later.len()], later));
        of_slow = ((with_slow * quick_squares - with_quick * products) / determinant).clamp(0.0, of_slow);
        of_quick = ((with_quick * slow_squares - with_slow * products) / determinant).clamp(0.0, of_quick);
        if of_slow + of_quick == 0.0 {
            break;
        }
        *out += of_slow * slow[rows - 1] + of_quick * quick[rows - 1];
    }
}

#[cfg(test)]
mod tests {
    use foretide_nn::{Rng, normal};

    use super::*;

    #[test]
    fn an_odd_spell_does_not_move_the_normals() {
        let mut values = Vec::from_iter((0..72).map(|step| (step % 7) as f32));
        values[20..33].fill(500.0);
        assert_eq!(normals(&values, 7), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    }

    #[test]
    fn a_departure_fades_as_that_of_an_autoregression_does() {
        let mut rng = Rng::with_seed(0);
        let mut values = vec![0.0];
        (0..40_000).for_each(|step| values.push(0.7 * values[step] + normal(&mut rng)));
        values.push(5.0);
        let mut out = [0.0; 4];
        extend(&values, 1, SHORTEST_SPAN, &mut out);
        for (found, ahead) in out.iter().zip(1..) {
            assert!((found - 5.0 * 0.7_f32.powi(ahead)).abs() < 0.15, "{out:?}");
        }
    }
}
