//! The path of an event: its block, its terms and phases, the models' scores, and the prediction that they make.

use crate::cycles::{Cycles, Phases, slot_of};
use crate::event::{Cell, DAY, Link, Time, mix};
use crate::giveaways::Witnesses;
use crate::hours::Hours;
use crate::models::{AUTO_HARMONICS, Example, Model, Shape};
use crate::moments::Moments;
use crate::reader::Events;
use crate::reservoir::Reservoir;
use crate::rows::Moment;
use crate::scores::ScoreSums;
use crate::staleness::Staleness;
use crate::terms::{Encoder, Group, Term, Terms};
use crate::{Method, Settings, Task};

/// What turns scores into predictions.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Labels {
    /// The origin and unit of real labels.
    pub(crate) scale: Moments,
    /// How many classes have been seen, or 1 for other labels.
    pub(crate) outputs: usize,
}

/// How many events ahead are encoded, so that their weights reach the cache in time.
const AHEAD: usize = 8;

/// The phases of the last event, which the next often shares.
#[derive(Default)]
struct Clock {
    phases: Phases,
    local: Option<i64>,
}

/// All that has been learned.
#[derive(Clone, Debug)]
pub(crate) struct Engine {
    pub(crate) task: Task,
    pub(crate) encoder: Encoder,
    pub cycles: Cycles,
    /// For each output, one model for each slot. Each class is learned against the rest.
    pub(crate) models: Vec<Model>,
    pub(crate) labels: Labels,
    /// `labels` as they were when the block began.
    pub(crate) published: Labels,
    /// And when the day did.
    pub(crate) at_midnight: Labels,
    pub(crate) now: i64,
    pub(crate) block: i64,
    pub(crate) block_began: i64,
    pub tally: ScoreSums,
    pub(crate) staleness: Staleness,
    pub(crate) witnesses: Witnesses,
    pub(crate) hours: Hours,
    /// Typical events, over which the shapes of the cycles are averaged.
    pub(crate) sample: Reservoir<(Time, Vec<Cell>), 128>,
}

fn slots(settings: &Settings) -> usize {
    if settings.method == Method::Pluralistic { settings.slots } else { 1 }
}

impl Engine {
    pub(crate) fn new(settings: &Settings, task: Task, features: usize) -> Self {
        let is_auto = settings.method == Method::Auto;
        let periods: Vec<i64> = settings.periods.iter().map(|period| period.micros()).collect();
        Self {
            task,
            encoder: Encoder::new(features, is_auto),
            cycles: Cycles::new(&periods, if is_auto { AUTO_HARMONICS } else { settings.harmonics }),
            models: Vec::new(),
            labels: Labels::default(),
            published: Labels { outputs: usize::from(task != Task::Classes), ..Labels::default() },
            at_midnight: Labels::default(),
            now: i64::MIN,
            block: i64::MIN,
            block_began: i64::MIN,
            tally: ScoreSums::new(task),
            staleness: Staleness::new(task),
            witnesses: Witnesses::default(),
            hours: Hours::default(),
            sample: Reservoir::default(),
        }
    }

    pub(crate) fn shape(&self, settings: &Settings) -> Shape {
        let link = if self.task == Task::Real { Link::Identity } else { Link::Logistic };
        Shape::new(settings, link, self.encoder.features(), &self.cycles)
    }

    /// Rebuilds what is not saved. `None` if the saved parts do not fit one another.
    pub(crate) fn restore(&mut self, settings: &Settings, task: Task, features: usize, outputs: usize) -> Option<()> {
        let is_sound = (self.task, self.encoder.features(), self.labels.outputs) == (task, features, outputs)
            && self.published.outputs.max(self.at_midnight.outputs) <= outputs
            && self.models.len() == outputs * slots(settings)
            && self.cycles.grew_from(&Self::new(settings, task, features).cycles)
            && self.encoder.is_sound()
            && [&self.tally, &self.staleness.fresh, &self.staleness.stale].iter().all(|sums| sums.is_sound(task));
        let shape = is_sound.then(|| self.shape(settings))?;
        self.models.iter_mut().try_for_each(|model| model.restore(settings, &shape))
    }

    /// Finds an event's phases, adds the terms that come from its time, and returns its slot.
    #[inline]
    fn place(&self, local: i64, terms: &mut Terms, clock: &mut Clock, settings: &Settings) -> usize {
        if clock.local.replace(local) != Some(local) {
            self.cycles.phases(local, &mut clock.phases);
        }
        let Phases { first, slots, .. } = &clock.phases;
        match settings.method {
            Method::Auto => terms.all.extend(slots.iter().map(|&slot| Term::present(slot, Group::Slot))),
            Method::TimeFeature => {
                let value = (*first as f32 - 0.5) * 12_f32.sqrt();
                terms.all.push(Term { key: mix(0, 8), value, group: Group::Single });
            }
            Method::Pluralistic => return slot_of(*first, settings.slots),
            Method::Fourier | Method::Plain => {}
        }
        0
    }

    /// Turns the scores in `out` into predictions.
    #[inline]
    fn finish(&self, labels: &Labels, out: &mut [f64]) {
        let chance = |score: f64| f64::from(Link::Logistic.mean(score as f32));
        match self.task {
            Task::Binary => out[0] = chance(out[0]),
            Task::Real => out[0] = labels.scale.mean + labels.scale.deviation() * out[0],
            Task::Classes => {
                let (seen, unseen) = out.split_at_mut(labels.outputs);
                seen.iter_mut().for_each(|score| *score = chance(*score));
                let total: f64 = seen.iter().sum();
                seen.iter_mut().for_each(|chance| *chance /= total);
                unseen.fill(0.0);
            }
        }
    }

    /// Predictions by all that has been learned.
    pub(crate) fn predict<'a>(
        &self,
        events: impl Iterator<Item = (Time, &'a [Cell])>,
        settings: &Settings,
        shape: &Shape,
    ) -> Vec<f64> {
        let mut terms = Terms::default();
        let mut clock = Clock::default();
        let mut values = Vec::new();
        for (time, cells) in events {
            self.encoder.encode(cells, &mut terms);
            let slot = self.place(time.local, &mut terms, &mut clock, settings);
            let example =
                Example { terms: &terms, phases: &clock.phases, now: time.instant, block_began: self.block_began };
            let start = values.len();
            let models = self.models.iter().skip(slot).step_by(slots(settings));
            values.extend(models.map(|model| f64::from(model.predict(&example, Moment::Now, shape))));
            self.finish(&self.labels, &mut values[start..]);
        }
        values
    }

    /// The mean predictions for typical events at an offset into a period, once all drift has faded.
    pub(crate) fn typical(&self, period: i64, offset: i64, settings: &Settings, shape: &Shape) -> Vec<f64> {
        let moved =
            |time: &Time| Time { instant: i64::MAX, local: time.local - time.local.rem_euclid(period) + offset };
        let values =
            self.predict(self.sample.items.iter().map(|(time, cells)| (moved(time), &cells[..])), settings, shape);
        let outputs = self.labels.outputs;
        let events = self.sample.items.len() as f64;
        (0..outputs).map(|output| values.iter().skip(output).step_by(outputs).sum::<f64>() / events).collect()
    }

    /// Learns from events, and returns `width` predictions for each, made from the blocks before its own.
    pub(crate) fn learn(&mut self, events: &Events, width: usize, settings: &Settings, shape: &Shape) -> Vec<f64> {
        let count = events.times.len();
        let mut clock = Clock::default();
        let mut ring = <[Terms; AHEAD]>::default();
        let mut values = vec![0.0; width * count];
        (0..count.min(AHEAD - 1)).for_each(|event| self.encoder.learn(events.cells(event), &mut ring[event]));
        for (event, out) in values.chunks_exact_mut(width).enumerate() {
            let [soon, later] = [event + AHEAD / 2, event + AHEAD - 1];
            events.prefetch(event + 3 * AHEAD);
            if later < count {
                self.encoder.learn(events.cells(later), &mut ring[later % AHEAD]);
                self.models.iter().for_each(|model| model.prefetch(&ring[soon % AHEAD], &ring[later % AHEAD]));
            }
            let time = events.times[event];
            let label = events.labels[event];
            let terms = &mut ring[event % AHEAD];
            if self.advance(time, settings, shape) && self.cycles.review(time.local) {
                clock.local = None;
            }
            self.observe(time, events.cells(event), label, settings, shape);
            let slot = self.place(time.local, terms, &mut clock, settings);
            let example = Example { terms, phases: &clock.phases, now: self.now, block_began: self.block_began };
            let sampled = self.staleness.weight(self.tally.events);
            if let Some(times) = sampled {
                let models = self.models.iter().skip(slot).step_by(slots(settings));
                let mut stale =
                    Vec::from_iter(models.map(|it| f64::from(it.predict(&example, Moment::Midnight, shape))));
                let logit = stale[0] as f32;
                self.finish(&self.at_midnight, &mut stale);
                self.staleness.stale.add(&stale, logit, label, times);
            }
            for (output, out) in out[..self.labels.outputs].iter_mut().enumerate() {
                let target = match self.task {
                    Task::Binary => label as f32,
                    Task::Classes => f32::from(label as usize == output),
                    Task::Real => self.labels.scale.standardise(label).clamp(-1e15, 1e15) as f32,
                };
                *out = self.models[output * slots(settings) + slot].learn(&example, target, shape).into();
            }
            let logit = out[0] as f32;
            self.finish(&self.published, out);
            self.tally.add(out, logit, label, 1);
            self.tally.mark(self.now);
            sampled.into_iter().for_each(|times| self.staleness.fresh.add(out, logit, label, times));
        }
        values
    }

    /// Moves the clock to an event, and returns whether it begins a block. A late event joins the present block.
    #[inline]
    fn advance(&mut self, time: Time, settings: &Settings, shape: &Shape) -> bool {
        if time.instant <= self.now {
            return false;
        }
        self.now = time.instant;
        let block = settings.update_every.map_or(time.instant, |length| time.local.div_euclid(length.micros()));
        if block <= self.block {
            return false;
        }
        (self.block, self.block_began) = (block, self.now);
        self.published = Labels { outputs: self.labels.outputs.max(self.published.outputs), ..self.labels };
        self.models.iter_mut().for_each(|model| model.publish(shape));
        if settings.update_every.is_none_or(|length| length.micros() < DAY) && self.staleness.begins_day(time) {
            self.at_midnight = self.published;
            self.models.iter_mut().for_each(|model| model.begin_day(time.instant));
        }
        true
    }

    /// Takes an event into every running statistic, and makes the models of a new class.
    #[inline]
    fn observe(&mut self, time: Time, cells: &[Cell], label: f64, settings: &Settings, shape: &Shape) {
        self.sample.offer(|| (time, cells.to_vec()));
        self.witnesses.offer(cells, label);
        self.hours.add(time.local);
        let has_classes = self.task == Task::Classes;
        self.cycles.observe(time.local, if has_classes { f64::from(label == 0.0) } else { label });
        // `auto` works in any unit, so it keeps the first that it can. Gradient steps need one near the deviation.
        if self.task == Task::Real && (settings.method != Method::Auto || self.labels.scale.deviation() == 0.0) {
            self.labels.scale.add(label);
        }
        let outputs = if has_classes { label as usize + 1 } else { 1 };
        if outputs > self.labels.outputs {
            self.labels.outputs = outputs;
            self.models.resize_with(outputs * slots(settings), || Model::new(settings, shape));
        }
    }
}
