//! What a learner says of a table of events.

use foretide_data::Table;

/// One prediction for each event of a table, in its order.
#[derive(Clone, Debug, PartialEq)]
pub struct Predictions {
    pub(crate) values: Vec<f64>,
    pub(crate) classes: Vec<String>,
}

/// The first of the most probable classes, unless none has any probability.
pub(crate) fn likeliest(probabilities: &[f64]) -> Option<usize> {
    let most = probabilities.iter().copied().fold(0.0, f64::max);
    probabilities.iter().position(|&probability| probability == most && most > 0.0)
}

impl Predictions {
    /// The probability of a 1, or the expected label. For classes, each event has a probability for each of
    /// [`classes`](Self::classes), which is zero if that class had not yet been learned.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The classes, in order of first appearance. Empty for other labels.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The events' numbers, from the highest prediction down. Equals keep their order. Classes give no order.
    pub fn ranking(&self) -> Option<Vec<usize>> {
        let mut order = Vec::from_iter(0..self.values.len());
        order.sort_by(|&a, &b| self.values[b].total_cmp(&self.values[a]));
        self.classes.is_empty().then_some(order)
    }

    /// The events' own columns plus `prediction`. For classes that is the likeliest, and `probability` follows it.
    /// An earlier `prediction` becomes `prediction_old`.
    ///
    /// # Panics
    /// If these are not the predictions of `events`.
    pub fn beside(self, events: &Table) -> Table {
        let mut table = events.clone();
        table.make_room("prediction");
        if self.classes.is_empty() {
            table.push_numbers("prediction", self.values);
        } else {
            let best =
                self.values.chunks(self.classes.len()).map(|row| likeliest(row).map(|class| (class, row[class])));
            table.push_text("prediction", best.clone().map(|best| best.map_or("", |(class, _)| &self.classes[class])));
            table.make_room("probability");
            table.push_numbers("probability", best.map(|best| best.map_or(f64::NAN, |(_, chance)| chance)).collect());
        }
        table
    }
}
