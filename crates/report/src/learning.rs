//! Whether learning helps, and whom the mixture trusts.

use foretide::Snapshot;
use foretide::explain::LearningRecord;
use foretide_charts::{Axis, Block, Chart, Colour, Mark, Stat};
use foretide_data::words::decimal;

/// The scoreboard and the members' weights over time, from [`Forecaster::learning`](foretide::Forecaster::learning).
pub fn learning_blocks(record: &LearningRecord) -> Vec<Block> {
    let Some(total) = &record.total else {
        let text = "No forecast has been scored since the fit. Once a horizon of new rows has arrived, this shows the \
                    error with learning, frozen and naive, and the members' weights over time.";
        return vec![Block::Note(text.into())];
    };
    let stat =
        |label: &str, error: f64, note: &str| Stat { label: label.into(), value: decimal(error, 3), note: note.into() };
    let stats = vec![
        stat("Learning", total.learning, "scaled error of the forecasts as issued; lower is better"),
        stat("Frozen", total.frozen, "had it learned nothing since the fit"),
        stat("Seasonal naive", total.seasonal_naive, "repeating the last season"),
    ];
    // A series that lags the others can be scored at an earlier time, but an axis only runs forward.
    let mut stretches = Vec::from_iter(&record.stretches);
    stretches.dedup_by(|later, earlier| later.position <= earlier.position);
    let positions: Vec<f64> = stretches.iter().map(|stretch| stretch.position).collect();
    let chart = |title: &str| Chart::new(title, Axis::of(&record.calendar), positions.clone()).reaching_zero();
    let snapshots: Vec<&Snapshot> = stretches.iter().map(|stretch| &stretch.snapshot).collect();
    let errors = |error: fn(&Snapshot) -> f64| running_mean(&snapshots, error);
    let errors = chart("Scaled error")
        .noted("running mean; lower is better")
        .with(Mark::dashed("Seasonal naive", Colour::Grey, errors(|snapshot| snapshot.seasonal_naive)))
        .with(Mark::line("Frozen", Colour::Red, errors(|snapshot| snapshot.frozen)))
        .with(Mark::line("Learning", Colour::Blue, errors(|snapshot| snapshot.learning)));
    let weights = (record.members.len() > 1)
        .then(|| chart("Weight of each kind of model").noted("%").with_all(layers(record, &snapshots)));
    vec![Block::Stats(stats)].into_iter().chain([errors].into_iter().chain(weights).map(Block::Chart)).collect()
}

/// The mean error over the last eighth of the stretches, at each of them.
fn running_mean(snapshots: &[&Snapshot], error: fn(&Snapshot) -> f64) -> Vec<f64> {
    let mean = |last: usize| {
        let recent = snapshots[last.saturating_sub(snapshots.len() / 8)..=last].iter();
        let (sum, count) = recent.fold((0.0, 0.0), |(sum, count), snapshot| {
            (sum + error(snapshot) * snapshot.scored as f64, count + snapshot.scored as f64)
        });
        sum / count
    };
    (0..snapshots.len()).map(mean).collect()
}

/// The families of members, and the word by which a member's name shows its family. A family's colour never changes.
const FAMILIES: [(&str, Colour, &[&str]); 7] = [
    ("ridge", Colour::Green, &["ridge"]),
    ("trees", Colour::Olive, &["trees"]),
    ("smoothing", Colour::Orange, &["smoothing", "ets", "tsb"]),
    ("normals", Colour::Purple, &["normals"]),
    ("regression", Colour::Sky, &["regression"]),
    ("chronos-2", Colour::Red, &["chronos"]),
    ("naive", Colour::Grey, &["naive"]),
];
const NETWORKS: (&str, Colour) = ("networks", Colour::Blue);

fn family(member: &str) -> (&'static str, Colour) {
    let found = FAMILIES.into_iter().find(|(.., words)| member.split('-').any(|word| words.contains(&word)));
    found.map_or(NETWORKS, |(name, colour, _)| (name, colour))
}

pub(crate) fn family_colour(member: &str) -> Colour {
    family(member).1
}

/// A layer for each family among the members.
fn layers(record: &LearningRecord, snapshots: &[&Snapshot]) -> Vec<Mark> {
    let families = Vec::from_iter(record.members.iter().map(|member| family(member)));
    let layer = |(name, colour): (&str, Colour)| {
        let percent = |snapshot: &&Snapshot| {
            let own = snapshot.weights.iter().zip(&families).filter(|(_, family)| family.0 == name);
            own.map(|(&weight, _)| 100.0 * f64::from(weight)).sum()
        };
        (name.to_owned(), colour, snapshots.iter().map(percent).collect())
    };
    let all = [NETWORKS].into_iter().chain(FAMILIES.map(|(name, colour, _)| (name, colour)));
    Mark::stack(all.filter(|family| families.contains(family)).map(layer))
}
