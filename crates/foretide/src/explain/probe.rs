//! Questions put to any model by changing its inputs and forecasting again.
//!
//! A forecast is shared out by starting from a flat past and usual covariates, and putting the real inputs back one at
//! a time. Each gets the change that it makes, averaged over several orders, which estimates its Shapley value. The
//! changes of any one order sum to the forecast, so their averages do too. The series' own past always goes back
//! first, since networks size all other effects by its swing.

use std::ops::Range;

use foretide_data::{Role, words};
use foretide_nn::Rng;

use foretide_data::store::Store;

use super::{Driver, Opinion, Source, mean};
use crate::ensemble::{Ensemble, Member, MemberWeights, Predictor, consult};
use crate::history::{History, Track, Window, issued};
use crate::models::smoothing;

/// Other series that are drivers by name. The rest are one driver together.
const NAMED_CHANNELS: usize = 8;
/// How far a past value is moved, in mean absolute changes over one season.
const NUDGE: f32 = 0.25;

/// Whether one forecast takes milliseconds, so that questions must be few.
pub(super) fn is_slow(ensemble: &Ensemble) -> bool {
    let work = |member: &Member| member.network().map_or(0, |network| member.parameters() * network.group());
    ensemble.blend.is_some() || ensemble.members.iter().any(|member| member.is_slow() || work(member) > 5_000_000)
}

enum Input {
    /// The series' own values of these ages. The last has age 0.
    Past(Range<usize>),
    Channels(Vec<usize>),
    /// A column's values, as they are and as they usually are.
    Covariate(usize, [Vec<f64>; 2]),
}

pub(super) struct Probe<'a> {
    ensemble: &'a Ensemble,
    shares: MemberWeights,
    real: &'a [Track],
    /// A copy of the series that the forecast reads, to be changed.
    history: History,
    window: Window,
    /// How many of the series' last rows the forecast reads.
    reach: usize,
    /// How many series, from the first, are read together.
    group: usize,
}

impl<'a> Probe<'a> {
    pub(super) fn new(ensemble: &'a Ensemble, history: &'a History, number: usize) -> Self {
        let shares = ensemble.shares(number);
        let own = &history.tracks()[number];
        let reads = |member: &Member| match &member.model {
            Predictor::Formula(bound) => bound.formula.lookback(history).max(history.season()),
            Predictor::Ridge(ridge) if member.applies(number, own, own.end()) => ridge.lookback(),
            Predictor::Network(network) if member.applies(number, own, own.end()) => network.reach(),
            Predictor::Trees(trees) if member.applies(number, own, own.end()) => trees.reach(),
            _ => smoothing::lookback(&history.seasons),
        };
        let counted = ensemble.members.iter().enumerate().filter(|(index, _)| shares.counts(*index));
        let (breadth, least) = ensemble.corrects_from(number).unwrap_or((1, 1));
        let pretrained = ensemble.blend.as_ref().map(|blend| &blend.pretrained);
        let least = pretrained.map_or(least, |pretrained| pretrained.context.max(least));
        let block = pretrained.map_or(number..number + 1, |pretrained| pretrained.block_of(number));
        let reach = counted.map(|(_, member)| reads(member)).fold(least, usize::max).min(own.len());
        // A model may hold weights for each series, so those that are not read still keep their places.
        let real = history.tracks();
        let group = ensemble.group().max(breadth);
        let copy = |(at, track): (usize, &Track)| match block.contains(&at) || at < group {
            true => track.clone(),
            false => Track::unscaled(track.series.blank(track.start())),
        };
        let tracks = real.iter().enumerate().take(group.max(block.end)).map(copy).collect();
        let store = Store::of_entries(history.layout().clone(), tracks);
        let mut history = History { store, seasons: history.seasons.clone(), cleaning: history.cleaning.clone() };
        let series = &mut history.track_mut(number).series;
        if !series.vintages.is_empty() {
            for (column, values) in series.covariates.iter_mut().enumerate() {
                let steps = own.series.start..own.series.start + values.len() as i64;
                *values = steps.map(|step| issued(&own.series, column, step, own.end())).collect();
            }
            series.vintages.clear();
        }
        Self { ensemble, shares, real, history, window: Window { track: number, origin: own.end() }, reach, group }
    }

    fn own(&self) -> &'a Track {
        &self.real[self.window.track]
    }

    /// A horizon for each member, on the series' scale.
    fn consult(&self) -> Vec<f32> {
        let Ensemble { members, horizon, .. } = self.ensemble;
        consult(members, &self.history, &[self.window], *horizon, |member| self.shares.counts(member))
            .remove(0)
            .forecasts
    }

    /// The forecast of the ordinary course, on the series' scale.
    fn medians(&self) -> Vec<f32> {
        self.ensemble.medians(&self.history, &[self.window]).remove(0)
    }

    fn scaled_forecast(&self) -> Vec<f32> {
        let mut forecast = self.medians();
        self.own().put_back(self.window.origin, &self.history.cleaning, &mut forecast);
        forecast
    }

    fn forecast(&self) -> Vec<f64> {
        self.scaled_forecast().into_iter().map(self.own().unscaler()).collect()
    }

    /// What this forecast of the series would be without its findings.
    pub(super) fn ordinary(&self, forecast: &[f64]) -> Vec<f64> {
        let track = self.own();
        let steps = self.window.origin..self.window.origin + forecast.len() as i64;
        let Some(effects) = track.effects(steps, &self.history.cleaning) else { return forecast.to_vec() };
        let scaled = self.medians();
        let each = forecast.iter().zip(effects).zip(scaled.into_iter().map(track.unscaler()));
        each.map(|((&value, effect), own)| if effect.size == track.form().neutral() { value } else { own }).collect()
    }

    /// The forecasts of the members that have weight, if there are several.
    pub(super) fn opinions(&self) -> Vec<Opinion> {
        let Ensemble { members, blend, horizon, .. } = self.ensemble;
        let mut forecasts = self.consult();
        let pretrained =
            blend.iter().flat_map(|blend| blend.pretrained.forecast(&self.history, &[self.window], *horizon));
        forecasts.extend(pretrained.flatten().flat_map(|quantiles| quantiles.medians()));
        let weights = self.ensemble.named_weights(&self.shares).into_iter().enumerate();
        let mut opinions: Vec<Opinion> = Vec::new();
        for ((index, (name, weight)), forecast) in weights.zip(forecasts.chunks_exact(*horizon)) {
            // A learner that has yet to learn is still the member that it was copied from.
            let original = members.get(index).and_then(|member| member.original.filter(|_| !member.changed));
            let name = original.map_or(name, |original| &members[original].name).to_owned();
            let mut forecast = forecast.to_vec();
            self.own().put_back(self.window.origin, &self.history.cleaning, &mut forecast);
            let forecast = forecast.into_iter().map(self.own().unscaler()).collect();
            match opinions.iter_mut().find(|opinion| opinion.name == name) {
                Some(opinion) => opinion.weight += weight,
                None => opinions.extend((weight > 0.0).then_some(Opinion { name, weight, forecast })),
            }
        }
        opinions.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        if opinions.len() > 1 { opinions } else { Vec::new() }
    }

    /// Makes some of a series' last values real, or flat at its recent mean.
    fn set_past(&mut self, track: usize, ages: Range<usize>, is_real: bool) {
        let (real, _) = self.real[track].before(self.window.origin, usize::MAX);
        let place = |age: usize| real.len().saturating_sub(age);
        let recent = self.history.season().max(self.ensemble.horizon).max(12);
        let level = mean(real[place(recent)..].iter().map(|&value| f64::from(value))) as f32;
        let rows = place(ages.end)..place(ages.start);
        let inputs = &mut self.history.track_mut(track).inputs_mut()[rows.clone()];
        if is_real { inputs.copy_from_slice(&real[rows]) } else { inputs.fill(level) }
    }

    fn set(&mut self, input: &Input, is_real: bool) {
        match input {
            Input::Past(ages) => self.set_past(self.window.track, ages.clone(), is_real),
            Input::Channels(tracks) => tracks.iter().for_each(|&track| self.set_past(track, 0..self.reach, is_real)),
            Input::Covariate(column, [real, usual]) => {
                let values = &mut self.history.track_mut(self.window.track).series.covariates[*column];
                values.clone_from(if is_real { real } else { usual });
            }
        }
    }

    /// The last value, the rest of its season in two, seven more seasons, and then ever longer stretches.
    fn stretches(&self) -> Vec<Input> {
        let season = self.history.season();
        let whole = (1..=8).chain((4..32).map(|power| 1 << power)).map(|count: usize| count.saturating_mul(season));
        let mut edges: Vec<usize> = [0, 1, (season / 4).max(1)].into_iter().chain(whole).collect();
        edges.iter_mut().for_each(|edge| *edge = self.reach.min(*edge));
        edges.dedup();
        edges.windows(2).map(|pair| Input::Past(pair[0]..pair[1])).collect()
    }

    fn channels(&mut self) -> Vec<Input> {
        let own = self.window.track;
        let group = self.group;
        let real = self.forecast();
        let mut others: Vec<usize> = (0..group).filter(|&track| track != own && own < group).collect();
        if others.len() <= NAMED_CHANNELS + 1 {
            return others.into_iter().map(|track| Input::Channels(vec![track])).collect();
        }
        others.sort_by_cached_key(|&track| {
            self.set_past(track, 0..self.reach, false);
            let change = mean(self.forecast().iter().zip(&real).map(|(a, b)| (a - b).abs()));
            self.set_past(track, 0..self.reach, true);
            // Numbers that are not negative are ordered as their bits are.
            std::cmp::Reverse(change.to_bits())
        });
        let rest = others.split_off(NAMED_CHANNELS);
        others.into_iter().map(|track| vec![track]).chain([rest]).map(Input::Channels).collect()
    }

    /// A covariate's usual value is its median over the stored rows, or its commonest label.
    fn covariate(&self, column: usize) -> Input {
        let covariate = &self.history.layout().covariates[column];
        let len = self.own().series.values.len();
        let real = self.history.tracks()[self.window.track].series.covariates[column].clone();
        let mut seen: Vec<f64> = real.iter().take(len).copied().filter(|value| !value.is_nan()).collect();
        seen.sort_by(f64::total_cmp);
        let commonest = seen.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map(|run| run[0]);
        let typical = if covariate.categorical { commonest } else { seen.get(seen.len() / 2).copied() };
        let typical = typical.unwrap_or(f64::NAN);
        let mut usual = real.clone();
        match covariate.role {
            // Its past values stay, since they account for the series' own past.
            Role::Known => {
                usual.resize(len, f64::NAN);
                usual.resize(len + self.ensemble.horizon, typical);
            }
            Role::Past => usual.fill(typical),
            // Networks take a missing constant as the panel's mean.
            Role::Constant => usual.fill(f64::NAN),
        }
        Input::Covariate(column, [real, usual])
    }

    fn describe(&self, input: &Input) -> (Source, String) {
        let duration = |steps: usize| self.history.layout().calendar.duration(steps as f64);
        match input {
            Input::Past(Range { start: 0, .. }) => (Source::Past, "the last value".into()),
            Input::Past(ages) if ages.len() == 1 => (Source::Past, format!("{} back", duration(ages.end))),
            Input::Past(ages) => (Source::Past, format!("{} to {} back", duration(ages.start), duration(ages.end))),
            Input::Channels(tracks) => match tracks[..] {
                [track] => (Source::Channel, self.real[track].series.key.to_string()),
                _ => (Source::Channel, words::count(tracks.len(), "other series")),
            },
            Input::Covariate(column, _) => (Source::Covariate, self.history.layout().covariates[*column].name.clone()),
        }
    }

    /// The baseline, and the inputs that move the forecast from it.
    pub(super) fn drivers(&mut self) -> (Vec<f64>, Vec<Driver>) {
        let mut inputs = self.stretches();
        let own = inputs.len();
        inputs.extend(self.channels());
        inputs.extend(self.ensemble.covariates().into_iter().map(|column| self.covariate(column)));

        let rounds = if is_slow(self.ensemble) { 2 } else { 8 };
        let mut rng = Rng::with_seed(0);
        let mut order = Vec::from_iter(0..inputs.len());
        let mut baseline = Vec::new();
        let mut effects = vec![vec![0.0; self.ensemble.horizon]; inputs.len()];
        for round in 0..rounds {
            // An order and its reverse together are exact for all interactions of two inputs.
            for part in <[&mut [usize]; 2]>::from(order.split_at_mut(own)) {
                if round % 2 == 0 { rng.shuffle(part) } else { part.reverse() }
            }
            inputs.iter().for_each(|input| self.set(input, false));
            baseline = self.forecast();
            let mut before = baseline.clone();
            for &index in &order {
                self.set(&inputs[index], true);
                let after = self.forecast();
                let changes = after.iter().zip(&before).map(|(after, before)| after - before);
                effects[index].iter_mut().zip(changes).for_each(|(sum, change)| *sum += change / f64::from(rounds));
                before = after;
            }
        }
        let driver = |(input, effect): (&Input, Vec<f64>)| {
            let (source, name) = self.describe(input);
            let size = mean(effect.iter().map(|value| value.abs()));
            (size > 0.0 || source != Source::Past).then_some(Driver { source, name, size, effect })
        };
        let mut drivers: Vec<Driver> = inputs.iter().zip(effects).filter_map(driver).collect();
        drivers.sort_by(|a, b| b.size.total_cmp(&a.size));
        (baseline, drivers)
    }

    /// The forecast's mean slope in each past value, by that value's age and by its distance from the step.
    pub(super) fn sensitivity(&mut self) -> [Vec<f64>; 2] {
        let own = self.own();
        let horizon = self.ensemble.horizon;
        let longest = self.history.seasons.last().unwrap_or(&1);
        let most =
            if is_slow(self.ensemble) { 2 * self.history.season().clamp(24, 100) } else { 400.max(longest + 24) };
        let count = self.reach.min(most).min(1200);
        let nudge = NUDGE * own.unit.max(0.04);
        let mut by_age = vec![0.0; count];
        let mut by_lag = vec![0.0; count + horizon];
        let real = self.scaled_forecast();
        for (age, total) in by_age.iter_mut().enumerate() {
            let input = &mut self.history.track_mut(self.window.track).inputs_mut()[own.len() - 1 - age];
            let before = std::mem::replace(input, *input + nudge);
            for (step, (moved, real)) in self.scaled_forecast().iter().zip(&real).enumerate() {
                let slope = f64::from((moved - real) / nudge) / horizon as f64;
                *total += slope;
                by_lag[age + step] += slope;
            }
            self.history.track_mut(self.window.track).inputs_mut()[own.len() - 1 - age] = before;
        }
        // Longer lags would lack the rows that were not moved.
        by_lag.truncate(if count == self.reach { (count + horizon).saturating_sub(1) } else { count });
        [by_age, by_lag]
    }
}
