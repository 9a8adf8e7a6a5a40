//! Telling users what was found.

use std::collections::BTreeMap;
use std::ops::Range;

use foretide_data::{Key, Layout, Note, Table, words};
use serde::Serialize;

use super::periods::Length;
use super::{Decomposer, Findings, Line};

/// A note names this many events.
const EVENTS_NAMED: usize = 3;

/// What a [`Finding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FindingKind {
    /// Something that recurs by a rule of the calendar. Forecasts repeat it.
    Event,
    /// Rows that left the level and came back, such as an outage or a stock-out. Forecasts do not repeat them.
    Shock,
    /// A lasting move to a new level.
    Shift,
    /// The first sale, after zeros that were no demand.
    Launch,
    /// The newest rows, which have left the level too lately to tell whether that will last.
    Unconfirmed,
    /// Zeros that have lasted long enough to be forecast.
    End,
}

impl FindingKind {
    /// Its name, as tables give it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Event => "event",
            Self::Shock => "shock",
            Self::Shift => "shift",
            Self::Launch => "launch",
            Self::Unconfirmed => "unconfirmed",
            Self::End => "end",
        }
    }
}

/// One thing that sets some rows of a series apart from its ordinary course.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The series' name.
    pub series: String,
    /// What it is.
    pub kind: FindingKind,
    /// Its rule or its time, such as "25 December" or "2020-03-01 to 2020-06-01".
    pub when: String,
    /// What it does to the values, such as "×0.5" or "+12". It is empty for a shock or a launch.
    pub effect: String,
}

impl Finding {
    /// A row for each.
    pub fn table(findings: &[Self]) -> Table {
        let mut table = Table::new();
        table.push_text("series", findings.iter().map(|finding| &finding.series));
        table.push_text("found", findings.iter().map(|finding| finding.kind.name()));
        table.push_text("when", findings.iter().map(|finding| &finding.when));
        table.push_text("effect", findings.iter().map(|finding| &finding.effect));
        table
    }
}

impl Decomposer {
    pub(crate) fn list(&self, findings: &Findings, key: &Key, layout: &Layout) -> Vec<Finding> {
        let span = |steps: &Range<i64>| match [steps.start, steps.end - 1].map(|step| layout.label(key, step)) {
            [first, last] if first == last => first,
            [first, last] => format!("{first} to {last}"),
        };
        let size = |Line { offset, gain }: Line| match offset {
            0.0 => format!("×{}", words::decimal(gain, 2)),
            _ => format!("{}{}", if offset > 0.0 { "+" } else { "" }, words::number(offset)),
        };
        let line = |effect: f64| Some(Line::of(findings.form, effect));
        let week = if self.periods.length == Length::Week { "the week of " } else { "" };
        let mut all = Vec::new();
        let mut add = |kind, when, effect: Option<Line>| {
            all.push(Finding { series: key.to_string(), kind, when, effect: effect.map(size).unwrap_or_default() });
        };
        findings.launch.iter().for_each(|&step| add(FindingKind::Launch, layout.label(key, step), None));
        findings.events.iter().for_each(|it| add(FindingKind::Event, format!("{week}{}", it.rule), line(it.effect)));
        findings.shocks.iter().for_each(|steps| add(FindingKind::Shock, span(steps), None));
        findings.shifts.iter().for_each(|it| add(FindingKind::Shift, layout.label(key, it.step), Some(it.line)));
        if let Some(open) = findings.open.as_ref().filter(|open| !open.steps.is_empty()) {
            let kind = if open.lasting < 1.0 { FindingKind::Unconfirmed } else { FindingKind::End };
            add(kind, span(&open.steps), line(open.effect));
        }
        all
    }
}

/// One line on the findings of all series. It counts each event once, and names the commonest.
pub(crate) fn note_on_findings(findings: impl Iterator<Item = Finding>) -> Option<String> {
    let mut counts = BTreeMap::<FindingKind, usize>::new();
    let mut events = indexmap::IndexMap::<String, usize>::new();
    for Finding { kind, when, .. } in findings {
        match kind {
            FindingKind::Event => *events.entry(when).or_default() += 1,
            FindingKind::Unconfirmed => {}
            kind => *counts.entry(kind).or_default() += 1,
        }
    }
    events.sort_by(|_, a, _, b| b.cmp(a));
    let named = Vec::from_iter(events.keys().take(EVENTS_NAMED).map(String::as_str)).join(", ");
    let more = if events.len() > EVENTS_NAMED { ", …" } else { "" };
    let events =
        (!events.is_empty()).then(|| format!("{} ({named}{more})", words::count(events.len(), "calendar event")));
    let others = counts.into_iter().map(|(kind, count)| match kind {
        FindingKind::Launch if count > 1 => format!("{count} launches"),
        kind => words::count(count, kind.name()),
    });
    let all = Vec::from_iter(events.into_iter().chain(others));
    (!all.is_empty()).then(|| format!("found {}; inspect lists them", all.join(", ")))
}

/// One line on the series whose newest rows a forecast discounts.
pub(crate) fn note_on_open<'a>(
    series: impl Iterator<Item = (&'a Key, &'a Findings, i64)>,
    layout: &Layout,
) -> Option<Note> {
    let mut unconfirmed = series.filter_map(|(key, findings, end)| {
        let open = findings.open.iter().filter(|open| !open.steps.is_empty() && open.lasting < 1.0);
        let brief = findings.shocks.last().filter(|steps| steps.end >= end);
        Some((key, open.map(|open| &open.steps).chain(brief).next()?.start))
    });
    let (key, step) = unconfirmed.next()?;
    let time = layout.label(key, step);
    let others = match unconfirmed.count() {
        0 => String::new(),
        count => format!(", as are the newest of {count} more series"),
    };
    let text = format!(
        "the values of {key} from {time} on are far off its level, and are discounted until later rows confirm them{others}"
    );
    Some(Note::from(text).of_series(key, time))
}
