//! Finding the rules of the calendar on whose days a series departs alike, by the odds that it is no chance.
//!
//! With u each sighting's distance from the ordinary course in deviations, the two hypotheses are
//!
//! ```text
//! chance:  u ~ (1 − ε) N(0, 1) + ε Cauchy            ε is how often this series has shocks
//! event:   u ~ (1 − δ) N(μ, 1 + (ρμ)²) + δ chance    μ ~ Cauchy, or near what the panel showed
//! ```
//!
//! The prior odds differ by rule. So one sighting is enough for Christmas, where any other date takes two or three.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use super::Form;
use super::almanac::Almanac;
use super::order::{mean, median, sample};
use super::ordinary::{MEDIAN_DISTANCE, Ordinary};
use super::periods::DAYS_IN_A_WEEK;
use super::rules::{Cycle, Rule};

/// The odds at which a rule is believed, and those of one that the panel or the other holidays have shown.
const CONVINCING: f64 = 8.0;
const EXPECTED_ODDS: f64 = 12.0;
/// δ and ρ above.
const ABSENCE: f64 = 0.1;
const VARIATION: f64 = 0.3;
/// The scale of both Cauchy laws, and the share by which a series' effect differs from the expected one.
const SPREAD: f64 = 3.0;
const DISAGREEMENT: f64 = 0.5;
/// ε is at least this.
const RAREST_SHOCKS: f64 = 0.01;
/// A rule is weighed only if its sightings, each bounded by the next number, have this log likelihood ratio.
const PROMISING: f64 = 3.0;
const LARGEST_GLANCE: f64 = 4.0;
/// A yearly event is at least this many deviations, and one that was seen once the next number.
const LEAST_YEARLY: f64 = 1.5;
const LEAST_ALONE: f64 = 4.5;
/// A level within this share of the quietest weekday's suggests a day of rest. Such a reading may leave this many times
/// the scatter of a plain effect, and otherwise must cut it as many times.
const LIKE_REST: f64 = 0.25;
const SCATTER_ALLOWED: f64 = 1.5;
/// One sighting is too little to forecast more than this many times the ordinary value.
const LARGEST_ALONE: f64 = 5.0;
/// Only so many of the newest sightings count, since customs change.
const YEARS_REMEMBERED: usize = 6;
const MONTHS_REMEMBERED: usize = 48;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Event {
    pub(super) rule: Rule,
    pub(super) effect: f64,
    /// How far the next occurrence may be from that.
    pub(super) doubt: f64,
    /// Its effect on each weekday from Monday, if it brings them all to one level, as a day of rest does.
    pub(super) by_weekday: Vec<f64>,
    /// Its further effect on each [part](super::hours) of each weekday, if it has any.
    pub(super) by_hour: Vec<f64>,
}

/// What each period shows of any event on it.
pub(super) struct Sightings<'a> {
    form: Form,
    ordinary: Option<&'a Ordinary>,
    /// NaN where a period shows nothing.
    effects: Vec<f64>,
    /// u for each.
    scores: Vec<f64>,
    noise: f64,
    shock_rate: f64,
    /// Those that are long enough to cover a holiday by chance.
    long_departures: Vec<Range<usize>>,
}

fn normal(distance: f64, deviation: f64) -> f64 {
    (-0.5 * (distance / deviation).powi(2)).exp() / (TAU.sqrt() * deviation)
}

fn cauchy(distance: f64) -> f64 {
    1.0 / (PI * SPREAD * (1.0 + (distance / SPREAD).powi(2)))
}

fn variation(score: f64) -> f64 {
    (VARIATION * score).hypot(1.0)
}

impl<'a> Sightings<'a> {
    pub(super) fn none(form: Form) -> Self {
        let (effects, scores, long_departures) = Default::default();
        Self { form, ordinary: None, effects, scores, noise: 1.0, shock_rate: RAREST_SHOCKS, long_departures }
    }

    pub(super) fn new(ordinary: &'a Ordinary, effects: Vec<f64>, long_departures: Vec<Range<usize>>) -> Self {
        let mut scores = Vec::from_iter(effects.iter().map(|&effect| ordinary.size_of(effect)));
        let noise = (median(sample(scores.iter().map(|size| size.abs()))) / MEDIAN_DISTANCE).max(ordinary.least_noise);
        scores.iter_mut().for_each(|size| *size /= noise);
        let wide = mean(scores.iter().filter(|score| !score.is_nan()).map(|score| f64::from(score.abs() > SPREAD)));
        // Half of a Cauchy law lies beyond its scale.
        let shock_rate = (2.0 * wide).clamp(RAREST_SHOCKS, 0.5);
        Self { form: ordinary.form, ordinary: Some(ordinary), effects, scores, noise, shock_rate, long_departures }
    }

    fn score(&self, effect: f64) -> f64 {
        self.ordinary.map_or(0.0, |ordinary| ordinary.size_of(effect) / self.noise)
    }

    /// The logarithm of how much likelier some periods are with this effect than by chance.
    fn support(&self, periods: &[usize], effect: f64) -> f64 {
        let expected = self.score(effect);
        let ratio = |&period: &usize| {
            let score = self.scores[period];
            let chance = (1.0 - self.shock_rate) * normal(score, 1.0) + self.shock_rate * cauchy(score);
            ((1.0 - ABSENCE) * normal(score - expected, variation(expected)) / chance + ABSENCE).ln()
        };
        periods.iter().map(ratio).sum()
    }

    /// The mean effect of the periods that agree with their median.
    fn typical_effect(&self, periods: &[usize]) -> f64 {
        let middle = median(periods.iter().map(|&period| self.effects[period]));
        let score = self.score(middle);
        let agreeing = periods.iter().filter(|&&period| (self.scores[period] - score).abs() < 2.0 * variation(score));
        Some(mean(agreeing.map(|&period| self.effects[period]))).filter(|mean| !mean.is_nan()).unwrap_or(middle)
    }

    /// The effect that these periods show by themselves, and the logarithm of its odds.
    fn own_reading(&self, rule: &Rule, periods: &[usize]) -> Option<(f64, f64)> {
        let effect = self.typical_effect(periods);
        let score = self.score(effect);
        let least = match periods {
            [] => return None,
            [only] if self.long_departures.iter().any(|rows| rows.contains(only)) => return None,
            [_] if self.form == Form::Ratio && effect > LARGEST_ALONE => return None,
            [_] => LEAST_ALONE,
            _ if rule.cycle() == Cycle::Year => LEAST_YEARLY,
            _ => 0.0,
        };
        // Laplace's approximation of the integral over μ.
        let width = TAU.sqrt() * variation(score) / (periods.len() as f64).sqrt();
        let odds = (rule.prior_odds() * cauchy(score) * width).ln() + self.support(periods, effect);
        (score.abs() > least).then_some((effect, odds))
    }

    /// The same, if an effect was `expected`.
    fn expected_reading(&self, periods: &[usize], expected: f64) -> (f64, f64) {
        if periods.is_empty() {
            return (expected, EXPECTED_ODDS.ln());
        }
        let own = self.typical_effect(periods);
        let prior_variance = (DISAGREEMENT * self.score(expected)).powi(2);
        let own_variance = variation(self.score(own)).powi(2) / periods.len() as f64;
        let weight = prior_variance / (prior_variance + own_variance);
        let effect = expected + weight * (own - expected);
        let strain = (self.score(effect) - self.score(expected)).powi(2) / prior_variance.max(f64::MIN_POSITIVE);
        (effect, EXPECTED_ODDS.ln() + 0.5 * ((1.0 - weight).ln() - strain) + self.support(periods, effect))
    }

    /// The event that a rule would be, with the logarithm of its odds, if those are convincing.
    fn weigh(&self, rule: &Rule, periods: &[usize], expected: Option<f64>) -> Option<(f64, Event)> {
        let remembered = if rule.cycle() == Cycle::Year { YEARS_REMEMBERED } else { MONTHS_REMEMBERED };
        let seen = periods.iter().rev().copied().filter(|&period| !self.scores[period].is_nan());
        let seen = Vec::from_iter(seen.take(if *rule == Rule::AnyHoliday { usize::MAX } else { remembered }));
        let readings =
            self.own_reading(rule, &seen).into_iter().chain(expected.map(|it| self.expected_reading(&seen, it)));
        // A large effect cannot be noise, so it need only be likelier to recur than not.
        let needed = |effect: f64| if self.score(effect).abs() > LEAST_ALONE { 0.0 } else { CONVINCING.ln() };
        let (effect, odds) =
            readings.filter(|&(effect, odds)| odds > needed(effect)).max_by(|a, b| a.1.total_cmp(&b.1))?;

        let size = effect - self.form.neutral();
        let scatter = mean(seen.iter().map(|&period| (self.effects[period] - effect).abs())).max(0.0);
        let doubt = scatter.min(size.abs()) + VARIATION * size.abs() / (seen.len() as f64).powi(2).max(1.0);
        let (by_weekday, by_hour) = Default::default();
        Some((odds, Event { rule: rule.clone(), effect: self.form.settle(effect), doubt, by_weekday, by_hour }))
    }

    /// An event's effect on each weekday, if its days are more alike in their level than in their effect.
    fn by_weekday(&self, event: &Event, days: &[usize], weekday: impl Fn(usize) -> usize) -> Option<Vec<f64>> {
        let ordinary = self.ordinary.filter(|_| event.effect != 0.0)?;
        let form = self.form;
        let mut usual = [form.neutral(); DAYS_IN_A_WEEK];
        (0..DAYS_IN_A_WEEK).for_each(|day| usual[weekday(day)] = ordinary.seasonal_effect(day));
        let seen = Vec::from_iter(days.iter().rev().filter(|&&day| !self.scores[day].is_nan()).take(YEARS_REMEMBERED));
        let levels = Vec::from_iter(seen.iter().map(|&&day| form.apply(self.effects[day], usual[weekday(day)])));
        let level = median(levels.iter().copied());
        let effects = usual.map(|usual| form.remove(level, usual));
        let scatter = |effect: &dyn Fn(usize) -> f64| {
            mean(seen.iter().map(|&&day| (self.scores[day] - self.score(effect(day))).abs())).max(1.0)
        };
        let quietest = usual.into_iter().fold(f64::MAX, f64::min);
        let is_like_rest = (level - quietest).abs() < LIKE_REST * (event.effect - form.neutral()).abs();
        let allowed = if is_like_rest { SCATTER_ALLOWED } else { SCATTER_ALLOWED.recip() };
        let is_level = scatter(&|day| effects[weekday(day)]) < allowed * scatter(&|_| event.effect);
        let on_its_side = |effect: f64| {
            if event.effect < form.neutral() { effect.min(form.neutral()) } else { effect.max(form.neutral()) }
        };
        (is_level && effects.iter().all(|effect| effect.is_finite())).then(|| effects.map(on_its_side).into())
    }

    fn remove(&mut self, period: usize, effect: f64) {
        self.effects[period] = self.form.clean(self.effects[period], effect);
        self.scores[period] = self.score(self.effects[period]);
    }
}

/// Whether each rule is worth weighing, by a glance at its periods' scores.
fn promising(almanac: &Almanac, first: i64, scores: &[f64]) -> Vec<bool> {
    let mut sums = vec![[0.0_f32; 2]; almanac.rules().len()];
    almanac.visit(first..first + scores.len() as i64, |index, numbers| {
        let score = scores[index].clamp(-LARGEST_GLANCE, LARGEST_GLANCE) as f32;
        for &number in numbers.iter().filter(|_| !score.is_nan()) {
            let [sum, count] = &mut sums[usize::from(number)];
            *sum += score;
            *count += 1.0;
        }
    });
    let is_promising = |(rule, [sum, count]): (&Rule, [f32; 2])| {
        let support = f64::from(0.5 * sum * sum / count);
        support > PROMISING && support + rule.prior_odds().ln() > 0.0
    };
    almanac.rules().iter().zip(sums).map(is_promising).collect()
}

/// Some rules by their numbers, in order, each with its places among some `periods`.
fn with_periods(
    almanac: &Almanac,
    periods: Range<i64>,
    numbers: impl Iterator<Item = usize>,
) -> Vec<(usize, Vec<usize>)> {
    let mut rules = Vec::from_iter(numbers.map(|number| (number, Vec::new())));
    if !rules.is_empty() {
        let places = almanac.places(rules.iter().map(|(number, _)| Some(*number)));
        almanac.visit(periods, |index, numbers| places.among(numbers).for_each(|place| rules[place].1.push(index)));
    }
    rules
}

/// Several dates fall in the same weeks of a few years. The middle one is the least likely to miss the next.
fn middle_date<'a>(rules: impl Iterator<Item = &'a Rule>) -> Option<Rule> {
    let mut dates = Vec::from_iter(rules.filter(|rule| matches!(rule, Rule::Date { .. })));
    let spans_new_year = dates.iter().any(|rule| matches!(rule, Rule::Date { month: 12, .. }));
    dates.sort_by_key(|&rule| (spans_new_year && matches!(rule, Rule::Date { month: 1, .. }), rule));
    let mut rest = 0.5 * dates.iter().map(|rule| rule.prior_odds().sqrt()).sum::<f64>();
    let middle = dates.into_iter().find(|rule| {
        rest -= rule.prior_odds().sqrt();
        rest <= 0.0
    });
    middle.cloned()
}

/// The events of a series whose periods begin at `first`, in order of precedence. A monthly and a yearly one add up.
pub(super) fn find(almanac: &Almanac, first: i64, mut sightings: Sightings<'_>, shared: &[Event]) -> Vec<Event> {
    let mut events = Vec::new();
    let mut wanted = Vec::new();
    let periods = first..first + sightings.scores.len() as i64;
    for cycle in [Cycle::Month, Cycle::Year] {
        let of_panel = |rule: &Rule| shared.iter().find(|event| event.rule == *rule).map(|event| event.effect);
        if wanted.is_empty() || !events.is_empty() {
            wanted = promising(almanac, first, &sightings.scores);
            shared.iter().filter_map(|event| almanac.number(&event.rule)).for_each(|number| wanted[number] = true);
        }
        let rules = almanac.rules().iter().zip(&wanted).enumerate();
        let numbers =
            rules.filter(|(_, (rule, is_wanted))| (**is_wanted || rule.is_holiday()) && rule.cycle() == cycle);
        let mut candidates = with_periods(almanac, periods.clone(), numbers.map(|(number, _)| number));
        // A holiday that has not been seen is expected to be like the others.
        let any = candidates.pop_if(|(number, _)| almanac.rules()[*number] == Rule::AnyHoliday);
        let of_holidays = any.and_then(|(_, periods)| sightings.weigh(&Rule::AnyHoliday, &periods, None));
        let of_holidays = of_holidays.map(|(_, event)| event.effect);
        let weigh = |sightings: &Sightings<'_>, (number, periods): &(usize, Vec<usize>)| {
            let rule = &almanac.rules()[*number];
            sightings.weigh(rule, periods, of_panel(rule).or(of_holidays.filter(|_| rule.is_holiday())))
        };
        let ranked = candidates.iter().filter_map(|candidate| Some((weigh(&sightings, candidate)?.0, candidate)));
        let mut ranked = Vec::from_iter(ranked);
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

        // Each period is the evidence of one rule only, or a day would be counted as both a date and a weekday.
        let mut claims = Vec::new();
        for (_, candidate) in ranked {
            let Some((_, mut event)) = weigh(&sightings, candidate) else { continue };
            if matches!(event.rule, Rule::Date { .. }) && of_panel(&event.rule).is_none() {
                let alike = candidates.iter().filter(|(_, periods)| *periods == candidate.1);
                event.rule = middle_date(alike.map(|(number, _)| &almanac.rules()[*number])).unwrap_or(event.rule);
            }
            if cycle == Cycle::Year && almanac.periods.are_days() {
                let weekday = |day: usize| almanac.periods.weekday(first + day as i64);
                event.by_weekday = sightings.by_weekday(&event, &candidate.1, weekday).unwrap_or_default();
            }
            for &period in &candidate.1 {
                if !std::mem::replace(&mut sightings.scores[period], f64::NAN).is_nan() {
                    claims.push((period, event.effect));
                }
            }
            events.push(event);
        }
        claims.into_iter().for_each(|(period, effect)| sightings.remove(period, effect));
    }
    events
}
