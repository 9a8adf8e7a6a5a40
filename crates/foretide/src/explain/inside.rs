//! What LAMEE and DeepTime show of themselves, as their papers do.

use foretide_data::Calendar;
use foretide_nn::{Cholesky, Dense, Matrix};

use super::{Curve, MapKind, Part, WeightMap, mean};
use crate::ensemble::Ensemble;
use crate::history::{History, Window};
use crate::models::Architecture;
use crate::network::Network;

/// The most rows or columns of a map.
const MOST_CELLS: usize = 200;
/// A curve that moves by less than this share of the values' range is flat.
const FLAT_CURVE: f64 = 0.1;

/// The networks that have weight, heaviest first.
fn networks(ensemble: &Ensemble) -> Vec<&Network> {
    let members = ensemble.members.iter().zip(ensemble.mixture.shares(None).overall());
    let mut weighted: Vec<_> = members.filter_map(|(member, weight)| Some((member.network()?, weight))).collect();
    weighted.sort_by(|a, b| b.1.total_cmp(&a.1));
    weighted.into_iter().filter(|(_, weight)| *weight > 0.0).map(|(network, _)| network).collect()
}

impl WeightMap {
    /// `entry` is given the index of an output and of an input.
    fn new(
        kind: MapKind,
        title: String,
        [outputs, inputs]: [&[String]; 2],
        entry: impl Fn(usize, usize) -> f32,
    ) -> Self {
        let [down, across] = [outputs, inputs].map(|names| names.len().div_ceil(MOST_CELLS));
        let mut values = Vec::new();
        for top in (0..outputs.len()).step_by(down) {
            for left in (0..inputs.len()).step_by(across) {
                let rows = (top..outputs.len()).take(down);
                let cols = (left..inputs.len()).take(across);
                let cells = rows.flat_map(|row| cols.clone().map(move |col| (row, col)));
                values.push(mean(cells.map(|(row, col)| f64::from(entry(row, col)))) as f32);
            }
        }
        let names = |names: &[String], stride: usize| names.iter().step_by(stride).cloned().collect();
        Self { kind, title, outputs: names(outputs, down), inputs: names(inputs, across), values }
    }
}

/// The names of the last `past` steps and then of the horizon's, counted from the last time seen.
fn offsets(calendar: &Calendar, past: usize, horizon: usize) -> Vec<String> {
    let name =
        |sign: &str, steps: usize| format!("{}{}", if steps == 0 { "" } else { sign }, calendar.duration(steps as f64));
    (0..past).rev().map(|age| name("−", age)).chain((1..=horizon).map(|step| name("+", step))).collect()
}

/// The sizes of the weights in each layer of the heaviest LAMEE, if there is one.
pub(super) fn layers(ensemble: &Ensemble, history: &History) -> Vec<WeightMap> {
    let lamee = networks(ensemble).into_iter().find_map(|network| match &network.spec.architecture {
        Architecture::Lamee(design) => Some((network, design.kept(network.spec.shape))),
        _ => None,
    });
    let Some((network, kept)) = lamee else { return Vec::new() };
    let calendar = &history.layout().calendar;
    let mut maps = Vec::new();
    let times = offsets(calendar, kept, ensemble.horizon);
    let each = |branch: &'static str, part: &'static str| {
        (0..).map_while(move |layer| network.matrix(&format!("{branch}.{layer}.{part}"))).zip(1..)
    };
    for (w1, layer) in each("temporal", "time") {
        let title = format!("Temporal layer {layer}");
        let names = [&times, &times[..w1.shape().0]];
        maps.push(WeightMap::new(MapKind::Temporal, title, names, |to, from| w1.view().at(from, to).abs()));
    }
    for (u1, layer) in each("frequency", "bins") {
        let title = format!("Frequency layer {layer}");
        let bins = u1.shape().0;
        let u1 = u1.view();
        let cycles = (1..bins).map(|bin| calendar.duration(times.len() as f64 / bin as f64));
        let periods: Vec<String> = ["level".into()].into_iter().chain(cycles).collect();
        let size = |to: usize, from: usize| u1.at(from, to).hypot(u1.at(from, bins + to));
        maps.push(WeightMap::new(MapKind::Frequency, title, [&periods; 2], size));
    }
    let is_embedded = network.matrix("embedding.in").is_some();
    let mut mixing = |title: String, real: Matrix, imaginary: Option<Matrix>| {
        let name =
            |at: usize| if is_embedded { format!("#{}", at + 1) } else { history.tracks()[at].series.key.to_string() };
        let names: Vec<String> = (0..real.shape().0).map(name).collect();
        let size = |to, from| real.view().at(to, from).hypot(imaginary.as_ref().map_or(0.0, |m| m.view().at(to, from)));
        maps.push(WeightMap::new(MapKind::Channels, title, [&names; 2], size));
    };
    each("temporal", "channels").for_each(|(w2, layer)| mixing(format!("Temporal layer {layer}"), w2, None));
    for ((real, layer), (imaginary, _)) in
        each("frequency", "channels.real").zip(each("frequency", "channels.imaginary"))
    {
        mixing(format!("Frequency layer {layer}"), real, Some(imaginary));
    }
    maps
}

/// The terms of a series' forecast, if all the members that make it have the same terms.
pub(super) fn parts(
    ensemble: &Ensemble,
    history: &History,
    number: usize,
    forecast: &[f64],
    of_covariates: &[f64],
) -> Vec<Part> {
    let mut has_head = false;
    let track = &history.tracks()[number];
    let shares = ensemble.shares(number);
    let horizon = ensemble.horizon;
    let mut terms: Vec<(&str, Vec<f32>)> = Vec::new();
    for (index, member) in ensemble.members.iter().enumerate().filter(|(index, _)| shares.counts(*index)) {
        let network = member.network().filter(|_| member.applies(number, track, track.end()));
        has_head |= network.is_some_and(|network| network.spec.head.is_some());
        let own = network.map(|network| network.terms(history, Window { track: number, origin: track.end() }));
        let Some(own) = own.filter(|own| !own.is_empty()) else { return Vec::new() };
        terms.resize(own.len(), ("", vec![0.0; ensemble.members.len() * horizon]));
        for ((name, all), own) in terms.iter_mut().zip(own) {
            *name = own.0;
            all[index * horizon..][..horizon].copy_from_slice(&own.1);
        }
    }
    let part = |(index, (name, all)): (usize, (&'static str, Vec<f32>))| {
        let level = if index == 0 { track.mean } else { 0.0 };
        Part {
            name,
            values: shares.mix(&all).iter().map(|&value| level + track.deviation * f64::from(value)).collect(),
        }
    };
    let mut parts: Vec<Part> = terms.into_iter().enumerate().map(part).collect();
    if has_head {
        parts.push(Part { name: "covariates", values: of_covariates.to_vec() });
    }
    // The head, DSOF's student and the floor at zero all act after the terms are summed.
    let rest = |(step, value): (usize, &f64)| parts.iter().fold(*value, |rest, part| rest - part.values[step]);
    let values: Vec<f64> = forecast.iter().enumerate().map(rest).collect();
    if values.iter().any(|rest| rest.abs() > 1e-4 * track.deviation) {
        parts.push(Part { name: if has_head { "calendar and lags" } else { "corrections" }, values });
    }
    parts
}

/// DeepTime's ridge regression on its learned design.
pub(super) struct TimeIndex {
    map: Matrix,
    design: Dense,
    factor: Cholesky,
    has_head: bool,
}

impl TimeIndex {
    /// That of the heaviest DeepTime, if there is one.
    pub(super) fn of(ensemble: &Ensemble) -> Option<Self> {
        let with_index = |network| Some((network, Network::time_index(network)?));
        let (network, (map, design, rho)) = networks(ensemble).into_iter().find_map(with_index)?;
        let has_head = network.spec.head.is_some();
        let (rows, cols) = design.shape();
        let design = Dense::from_fn(rows, cols, |row, col| design.view().at(row, col).into());
        Some(Self { map, factor: design.gram().cholesky(foretide_nn::softplus(rho.into()))?, design, has_head })
    }

    /// `None` for a series shorter than the lookback, or if the step head has left the curve nothing to do.
    pub(super) fn curve(&self, history: &History, number: usize) -> Option<Curve> {
        let track = &history.tracks()[number];
        let (lookback, horizon) = self.map.shape();
        let x = Some(track.before(track.end(), lookback).0).filter(|x| x.len() == lookback)?;
        let times_x =
            |column: &dyn Fn(usize) -> f64| x.iter().zip(0..).map(|(&x, row)| f64::from(x) * column(row)).sum();
        let moments = Dense::from_fn(self.design.cols(), 1, |col, _| times_x(&|row| self.design[(row, col)]));
        let fitted = self.design.product(&self.factor.solve(moments));
        let unscale = |value: f64| track.mean + track.deviation * value;
        let ahead = |step: usize| unscale(times_x(&|row| self.map.view().at(row, step).into()));
        let range = |values: &mut dyn Iterator<Item = f64>| {
            let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
            high - low
        };
        let movement = range(&mut fitted.values().iter().copied());
        if self.has_head && movement < FLAT_CURVE * range(&mut x.iter().map(|&x| x.into())) {
            return None;
        }
        let fitted = fitted.values().iter().copied().map(unscale).collect();
        Some(Curve { fitted, extrapolated: (0..horizon).map(ahead).collect() })
    }

    pub(super) fn weights(&self, calendar: &Calendar) -> WeightMap {
        let (lookback, horizon) = self.map.shape();
        let times = offsets(calendar, lookback, horizon);
        let (past, future) = times.split_at(lookback);
        WeightMap::new(MapKind::Effective, "Effective weights".into(), [future, past], |to, from| {
            self.map.view().at(from, to)
        })
    }
}
