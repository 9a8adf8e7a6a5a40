//! Finding a feature that gives the label away, as the length of a delay does whether a flight was late.

use crate::Task;
use crate::event::{Cell, mix};
use crate::reservoir::Reservoir;

/// It takes this many events of a rare label to judge.
const FEWEST_EVENTS: usize = 30;
/// Neighbours by a feature that gives the label away differ by at most this share of what any two events do.
const AGREEMENT: f64 = 0.03;
/// And at least this share of the events has a neighbour, which an id that seldom comes twice does not give them.
const COVERAGE: f64 = 0.8;

type Witness = (Vec<Cell>, f64);

/// A sample of the events whose label is 0, and one of the others, so that rare clicks count as much as the rest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Witnesses {
    pub(crate) sides: [Reservoir<Witness, 128>; 2],
}

/// Orders cells so that equal categories, and near numbers, are neighbours.
fn place(cell: Option<&Cell>) -> (Option<u64>, f64) {
    match cell {
        Some(Cell::Number(number)) => (None, *number),
        Some(Cell::Category(name)) => (Some(*name), 0.0),
        _ => (Some(0), 0.0),
    }
}

impl Witnesses {
    #[inline]
    pub(crate) fn offer(&mut self, cells: &[Cell], label: f64) {
        self.sides[usize::from(label != 0.0)].offer(|| (cells.to_vec(), label));
    }

    /// The numbers of the features that all but fix the label by themselves.
    pub(crate) fn giveaways(&self, task: Task, features: usize) -> Vec<usize> {
        let [zeros, others] = self.sides.each_ref().map(|side| side.items.len());
        if others < FEWEST_EVENTS || (task != Task::Real && zeros < FEWEST_EVENTS) {
            return Vec::new();
        }
        let mut events = Vec::from_iter(self.sides.iter().flat_map(|side| &side.items).zip(0..));
        events.sort_by_key(|&(_, number)| mix(mix(number, 0), 0));
        let distance = |a: &Witness, b: &Witness| match task {
            Task::Classes => f64::from(a.1 != b.1),
            _ => (a.1 - b.1).powi(2),
        };
        let usual = events.array_windows().map(|[earlier, later]| distance(earlier.0, later.0)).sum::<f64>()
            / events.len() as f64;
        let gives_away = |&feature: &usize| {
            let mut sorted = Vec::from_iter(events.iter().map(|&(event, _)| (place(event.0.get(feature)), event)));
            sorted.sort_by(|(a, _), (b, _)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            let neighbours = sorted.windows(2).filter(|pair| pair[0].0.0 == pair[1].0.0);
            let count = neighbours.clone().count() as f64;
            let total: f64 = neighbours.map(|pair| distance(pair[0].1, pair[1].1)).sum();
            count >= COVERAGE * events.len() as f64 && total < AGREEMENT * usual * count
        };
        (0..features).filter(gives_away).collect()
    }
}
