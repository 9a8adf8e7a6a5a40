//! Running scores of predictions made before their events were learned.

use std::fmt;

use foretide_data::Note;
use foretide_data::setting::IGNORE;
use foretide_data::words::{count, list};
use serde::{Deserialize, Serialize};

use crate::Task;
use crate::moments::Moments;

/// The AUC is found from logits in ±16, counted in this many bins.
const BINS: usize = 4096;
const HISTORY: usize = 256;
/// The least probability that the log loss believes, which is what a class not yet seen is charged.
const LEAST: f64 = 1e-7;

/// How well a learner has predicted all its events so far.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scores {
    /// How many events it has learned from.
    pub events: u64,
    /// `log loss`, or `RMSE` for real labels.
    pub metric: &'static str,
    /// The learner's value of the metric.
    pub loss: f64,
    /// That of the best constant prediction in hindsight.
    pub constant_loss: f64,
    /// For binary labels of which both have been seen: the area under the ROC curve. A constant has 0.5.
    pub auc: Option<f64>,
    /// For classes: how often the likeliest was right.
    pub accuracy: Option<f64>,
    /// For classes: the share of the commonest.
    pub constant_accuracy: Option<f64>,
    /// What it would score if it were refreshed only each midnight. That is estimated from the second day on, unless its
    /// blocks are a day or longer as it is.
    pub stale: Option<StaleScores>,
    /// The features that give the label away by themselves. Such a one is seldom known before the label is.
    pub giveaways: Vec<String>,
}

/// The [`Scores`] of a learner that is refreshed once a day.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct StaleScores {
    /// Its value of the metric.
    pub loss: f64,
    /// For binary labels.
    pub auc: Option<f64>,
    /// For classes.
    pub accuracy: Option<f64>,
}

impl Scores {
    /// Names the [giveaways](Self::giveaways), if there are any.
    pub fn warning(&self) -> Option<Note> {
        let verb = if self.giveaways.len() == 1 { "gives" } else { "each give" };
        let advice = format!("if that is not known when an event is predicted, leave it out with {IGNORE}");
        let note = Note::from(format!("{} {verb} the label away; {advice}", list(&self.giveaways)));
        Some(note.in_column(self.giveaways.first()?))
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals =
            if self.constant_loss > 0.0 { (3.0 - self.constant_loss.log10().floor()).clamp(0.0, 12.0) } else { 4.0 };
        let Self { metric, loss, constant_loss, .. } = self;
        let decimals = decimals as usize;
        write!(f, "{metric} {loss:.decimals$} (a constant: {constant_loss:.decimals$})")?;
        if let Some(auc) = self.auc {
            write!(f, ", AUC {auc:.4} (0.5)")?;
        }
        if let Some((accuracy, constant)) = self.accuracy.zip(self.constant_accuracy) {
            write!(f, ", accuracy {accuracy:.4} ({constant:.4})")?;
        }
        write!(f, ", over {}", count(self.events as usize, "event"))?;
        let Some(StaleScores { loss, auc, accuracy }) = self.stale else { return Ok(()) };
        write!(f, "; if refreshed only daily: {metric} {loss:.decimals$}")?;
        auc.iter().try_for_each(|auc| write!(f, ", AUC {auc:.4}"))?;
        accuracy.iter().try_for_each(|accuracy| write!(f, ", accuracy {accuracy:.4}"))
    }
}

/// The losses of [`Scores`] at an earlier point of the stream.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The latest time then, in microseconds from 1970.
    pub instant: i64,
    /// The events until then.
    pub events: u64,
    /// The learner's loss over those events.
    pub loss: f64,
    /// The best constant's.
    pub constant_loss: f64,
}

#[derive(Clone, Debug)]
pub(crate) struct ScoreSums {
    pub(crate) task: Task,
    pub(crate) events: u64,
    pub(crate) loss: f64,
    pub(crate) right: u64,
    /// How often each class was the label.
    pub(crate) counts: Vec<u64>,
    pub(crate) labels: Moments,
    /// The negatives and positives in each bin of the logit.
    pub(crate) ranks: Vec<[u64; 2]>,
    pub history: Vec<Progress>,
}

impl ScoreSums {
    pub(crate) fn new(task: Task) -> Self {
        let ranks = vec![[0; 2]; if task == Task::Binary { BINS } else { 0 }];
        let (counts, history) = (Vec::new(), Vec::new());
        Self { task, events: 0, loss: 0.0, right: 0, counts, labels: Moments::default(), ranks, history }
    }

    pub(crate) fn is_sound(&self, task: Task) -> bool {
        self.task == task && self.ranks.len() == Self::new(task).ranks.len()
    }

    /// Counts an event's prediction, or its probability for each class, so many times. `logit` ranks binary ones.
    #[inline]
    pub(crate) fn add(&mut self, predicted: &[f64], logit: f32, label: f64, times: u64) {
        let class = label as usize;
        match self.task {
            Task::Real => {
                self.loss += times as f64 * (predicted[0] - label).powi(2);
                self.labels.add(label);
            }
            Task::Binary => {
                self.add_class(class, (1.0 - label - predicted[0]).abs(), times);
                self.ranks[(((logit / 32.0 + 0.5) * BINS as f32) as usize).min(BINS - 1)][class] += times;
            }
            Task::Classes => {
                self.add_class(class, predicted[class], times);
                self.right += times * u64::from(crate::predictions::likeliest(predicted) == Some(class));
            }
        }
        self.events += times;
    }

    /// Keeps the losses so far in the history, if that is due.
    #[inline]
    pub(crate) fn mark(&mut self, instant: i64) {
        let stride = self.history.first().map_or(1, |first| first.events);
        if self.events == stride * (self.history.len() as u64 + 1) {
            let [loss, constant_loss] = self.losses();
            self.history.push(Progress { instant, events: self.events, loss, constant_loss });
            if self.history.len() == HISTORY {
                self.history.retain(|point| point.events % (2 * stride) == 0);
            }
        }
    }

    #[inline]
    fn add_class(&mut self, class: usize, probability: f64, times: u64) {
        self.loss -= times as f64 * probability.max(LEAST).ln();
        self.counts.resize(self.counts.len().max(class + 1), 0);
        self.counts[class] += times;
    }

    fn shares(&self) -> impl Iterator<Item = f64> {
        self.counts.iter().filter(|&&count| count > 0).map(|&count| count as f64 / self.events as f64)
    }

    fn losses(&self) -> [f64; 2] {
        let mean = self.loss / self.events as f64;
        match self.task {
            Task::Real => [mean.sqrt(), self.labels.deviation()],
            _ => [mean, self.shares().map(|share| share * share.recip().ln()).sum()],
        }
    }

    fn auc(&self) -> Option<f64> {
        let mut negatives = 0.0;
        let mut positives = 0.0;
        let mut ordered = 0.0;
        for bin in &self.ranks {
            let [negative, positive] = bin.map(|count| count as f64);
            ordered += positive * (negatives + negative / 2.0);
            (negatives, positives) = (negatives + negative, positives + positive);
        }
        (negatives * positives > 0.0).then(|| ordered / (negatives * positives))
    }

    pub(crate) fn scores(&self) -> Scores {
        let [loss, constant_loss] = self.losses();
        let has_classes = self.task == Task::Classes;
        Scores {
            events: self.events,
            metric: if self.task == Task::Real { "RMSE" } else { "log loss" },
            loss,
            constant_loss,
            auc: self.auc(),
            accuracy: has_classes.then(|| self.right as f64 / self.events as f64),
            constant_accuracy: has_classes.then(|| self.shares().fold(0.0, f64::max)),
            stale: None,
            giveaways: Vec::new(),
        }
    }
}
