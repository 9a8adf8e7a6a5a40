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
        stat("Learning", total.learning, "scaled error of the forecasts as issued"),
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
    let weights =
        (record.members.len() > 1).then(|| chart("Members' weights").noted("%").with_all(layers(record, &snapshots)));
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

/// The members that have had the most weight, one for each hue.
pub(crate) fn coloured(record: &LearningRecord) -> Vec<usize> {
    let total = |member: usize| {
        let past = record.stretches.iter().filter_map(|stretch| stretch.snapshot.weights.get(member));
        past.sum::<f32>() / record.stretches.len().max(1) as f32 + record.weights[member]
    };
    let mut members: Vec<usize> = (0..record.members.len()).filter(|&member| total(member) > 0.0).collect();
    members.sort_by(|&a, &b| total(b).total_cmp(&total(a)));
    members.truncate(Colour::HUES.len());
    members
}

/// A layer for each of the heaviest members, and one for the rest.
fn layers(record: &LearningRecord, snapshots: &[&Snapshot]) -> Vec<Mark> {
    let percents = |counts: &dyn Fn(usize) -> bool| {
        let share = |snapshot: &&Snapshot| {
            let weights = snapshot.weights.iter().enumerate().filter(|(member, _)| counts(*member));
            weights.map(|(_, &weight)| 100.0 * f64::from(weight)).sum()
        };
        snapshots.iter().map(share).collect::<Vec<f64>>()
    };
    let coloured = coloured(record);
    let layer =
        |(&member, hue): (&usize, Colour)| (record.members[member].clone(), hue, percents(&|other| other == member));
    let rest =
        Some(percents(&|member| !coloured.contains(&member))).filter(|rest| rest.iter().any(|&share| share > 0.0));
    Mark::stack(
        coloured.iter().zip(Colour::HUES).map(layer).chain(rest.map(|rest| ("others".into(), Colour::Grey, rest))),
    )
}
