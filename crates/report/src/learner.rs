//! What an event learner has learned of each cycle, and how well it has predicted.

use foretide_charts::{Axis, Block, Chart, Colour, Figure, Mark, Page, Stat};
use foretide_data::Span;
use foretide_data::words::{decimal, number};
use foretide_events::{CycleShape, Learner, Progress, Scores, Task};
use serde::Serialize;

use crate::Plot;
use crate::plot::capitalised;

const MINUTE: i64 = 60_000_000;
const DAY: i64 = 24 * 60 * MINUTE;
const WEEK: i64 = 7 * DAY;

/// All that the pictures of a learner show.
#[derive(Clone, Debug, Serialize)]
pub struct LearnerFacts {
    /// The column that it predicts.
    pub label: String,
    /// A few plain sentences.
    pub summary: Vec<String>,
    /// Its scores over all events, each predicted before it was learned.
    pub scores: Option<Scores>,
    /// Its mean prediction around each cycle.
    pub shapes: Vec<CycleShape>,
    /// Its running loss.
    pub history: Vec<Progress>,
}

/// The learned shapes of an event learner, and its loss over time.
#[derive(Clone, Debug)]
pub struct LearnerPlot {
    facts: LearnerFacts,
    /// Whether predictions are probabilities.
    is_chance: bool,
    loss: Option<Chart>,
    subtitle: String,
}

/// The name of the start of one of a cycle's equal parts.
fn moment(shape: &CycleShape, part: usize) -> String {
    let offset = (shape.period.micros() as f64 * part as f64 / shape.values.len() as f64).round() as i64;
    let clock = format!("{:02}:{:02}", offset % DAY / (60 * MINUTE), offset / MINUTE % 60);
    let day = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"][(offset / DAY % 7) as usize];
    match shape.period.micros() {
        DAY => clock,
        WEEK if offset % DAY == 0 => day.into(),
        WEEK => format!("{day} {clock}"),
        _ => Span::from_micros(offset).map_or("0".into(), Span::duration),
    }
}

fn cycle(period: Span) -> String {
    match period.micros() {
        DAY => "the day".into(),
        WEEK => "the week".into(),
        _ => format!("a cycle of {}", period.duration()),
    }
}

/// A learner's loss over time beside a constant's, once it has had an event. The title ends in `suffix`.
pub fn loss_chart(suffix: &str, learner: &Learner) -> Option<Chart> {
    let points = learner.history().chunk_by(|a, b| a.instant == b.instant).filter_map(<[_]>::last);
    let column = |value: fn(&Progress) -> f64| points.clone().map(value).collect();
    let title = capitalised(learner.scores()?.metric) + suffix;
    let axis = Axis::Time { zone: learner.zone().cloned(), months: None };
    let chart = Chart::new(title, axis, column(|point| point.instant as f64 / 1e6))
        .noted("over all events so far; lower is better")
        .with(Mark::line("Learner", Colour::Blue, column(|point| point.loss)))
        .with(Mark::dashed("Best constant", Colour::Grey, column(|point| point.constant_loss)));
    Some(chart)
}

impl LearnerPlot {
    /// The plot of a learner as it stands.
    pub fn new(learner: &Learner) -> Self {
        let settings = learner.settings();
        let scores = learner.scores();
        let shapes = learner.shapes();
        let events = decimal(scores.as_ref().map_or(0.0, |scores| scores.events as f64), 0);
        let subtitle = format!("{events} events · method {}", settings.method);
        let label = settings.label.clone();
        let history = learner.history().to_vec();
        let facts = LearnerFacts { label, summary: Vec::new(), scores, shapes, history };
        let mut plot =
            Self { facts, is_chance: learner.task() != Some(Task::Real), loss: loss_chart("", learner), subtitle };
        plot.facts.summary = plot.sentences();
        plot
    }

    /// The facts behind the pictures.
    pub fn facts(&self) -> &LearnerFacts {
        &self.facts
    }

    fn cycles(&self) -> impl Iterator<Item = &[CycleShape]> {
        self.facts.shapes.chunk_by(|a, b| a.period == b.period)
    }

    fn sentences(&self) -> Vec<String> {
        let Some(Scores { metric, loss, constant_loss, .. }) = self.facts.scores else {
            return vec!["The learner has seen no events.".into()];
        };
        let label = &self.facts.label;
        let loss = number(loss);
        let constant = number(constant_loss);
        let mut sentences = vec![format!(
            "It predicted “{label}” for each event before learning from it, with {} {metric} of {loss}; the best \
             constant has {constant}.",
            if self.is_chance { "a" } else { "an" }
        )];
        let ends = |shape: &CycleShape| {
            let by_value = |a: &usize, b: &usize| shape.values[*a].total_cmp(&shape.values[*b]);
            let parts = (0..shape.values.len()).filter(|&part| shape.has_events[part]);
            [parts.clone().min_by(by_value), parts.max_by(by_value)].map(|at| at.unwrap_or(0))
        };
        let swing = |shape: &&CycleShape| shape.values[ends(shape)[1]] - shape.values[ends(shape)[0]];
        for shape in self.cycles().filter_map(|shapes| shapes.iter().max_by(|a, b| swing(a).total_cmp(&swing(b)))) {
            let subject = match &shape.class {
                Some(class) => format!("the chance of {class}"),
                None if self.is_chance => "the predicted chance".into(),
                None => "the prediction".into(),
            };
            let [low, high] = ends(shape).map(|at| match shape.values[at] {
                chance if self.is_chance => (format!("{}%", number(100.0 * chance)), moment(shape, at)),
                value => (number(value), moment(shape, at)),
            });
            let course = match (low, high) {
                ((low, _), (high, _)) if low == high => format!("stays at {low}"),
                ((low, trough), (high, peak)) => format!("runs from {low} at {trough} to {high} at {peak}"),
            };
            sentences.push(format!("Over {}, {subject} {course}.", cycle(shape.period)));
        }
        if let Some(Scores { stale, giveaways, .. }) = &self.facts.scores {
            sentences.extend(stale.map(|stale| format!("Refreshed only daily, it would have {}.", number(stale.loss))));
            sentences.extend(giveaways.iter().map(|name| format!("“{name}” gives the label away by itself.")));
        }
        sentences
    }

    /// One cycle, with a line for each of the likeliest classes.
    fn shape(&self, shapes: &[CycleShape]) -> Chart {
        let first = &shapes[0];
        let factor = if self.is_chance { 100.0 } else { 1.0 };
        let mut shown: Vec<&CycleShape> = shapes.iter().collect();
        shown.sort_by(|a, b| b.values.iter().sum::<f64>().total_cmp(&a.values.iter().sum()));
        shown.truncate(Colour::HUES.len());
        // In their own order, classes keep their colours from one chart to the next.
        shown.sort_by_key(|shape| &shape.class);
        let line = |(shape, colour): (&CycleShape, Colour)| {
            let parts = shape.values.iter().zip(&shape.has_events);
            let values = parts.map(|(value, &has_events)| if has_events { factor * value } else { f64::NAN }).collect();
            Mark::line(shape.class.as_ref().unwrap_or(&self.facts.label), colour, values)
        };
        let names = (0..first.values.len()).map(|part| moment(first, part)).collect();
        let ticks = first.values.len() / if first.period.micros() == WEEK { 7 } else { 4 };
        Chart::named(format!("Over {}", cycle(first.period)), "", names, ticks)
            .noted(if self.is_chance {
                "predicted chance for typical events, %"
            } else {
                "prediction for typical events"
            })
            .with_all(shown.into_iter().zip(Colour::HUES).map(line))
    }

    fn charts(&self) -> Vec<Chart> {
        self.cycles().map(|shapes| self.shape(shapes)).chain(self.loss.clone()).collect()
    }

    fn title(&self) -> String {
        format!("Learned cycles of “{}”", self.facts.label)
    }
}

impl Plot for LearnerPlot {
    fn figure(&self) -> Figure {
        Figure::new(self.title(), &self.subtitle, self.charts())
    }

    fn page(&self) -> Page {
        let mut blocks = vec![Block::Text(self.facts.summary.join(" "))];
        blocks.extend(self.facts.scores.as_ref().map(|scores| {
            let stats = [
                (capitalised(scores.metric), Some((scores.loss, scores.constant_loss))),
                ("AUC".into(), scores.auc.zip(Some(0.5))),
                ("Accuracy".into(), scores.accuracy.zip(scores.constant_accuracy)),
            ];
            let stat = |(label, values): (String, Option<(f64, f64)>)| {
                values.map(|(own, other)| Stat {
                    label,
                    value: number(own),
                    note: format!("a constant: {}", number(other)),
                })
            };
            Block::Stats(stats.into_iter().filter_map(stat).collect())
        }));
        blocks.extend(self.charts().into_iter().map(Block::Chart));
        Page::new(self.title(), &self.subtitle, blocks)
    }
}
