//! How a store is saved, and how the rows of format 1 become one.

use std::collections::BTreeMap;
use std::sync::Arc;

use foretide_codec::{Document, Fault, Result, Stored, choice, read_fields, record, write_fields};

use super::{Arrival, Periods, Repeats, Row, Store};
use crate::{Key, Layout, Series, limits};

/// All that a store holds besides its layout and its entries.
#[derive(Clone, Debug)]
pub struct Register {
    pub(super) retained: usize,
    /// The earliest and the newest step that has had a value.
    pub(super) span: Option<(i64, i64)>,
    /// For each series, how far it was behind the newest value when it joined.
    pub(super) lags: Vec<i64>,
    /// Also of series whose first period is not complete yet.
    pub(super) periods: BTreeMap<Key, Arc<Periods>>,
}

record!(Register { retained: "retained", span: "span", lags: "lags", periods: "periods" });
record!(Arrival { time: "time", repeats: "repeats" });
choice!(Repeats { "unknown" => Unknown, "new" => New, "old" => Old });

/// The rows are stored column by column.
impl Stored for Periods {
    fn write(&self, out: &mut Vec<u8>) {
        let Self { began, from, rows, batches } = self;
        let times = &Vec::from_iter(rows.iter().map(|row| row.time));
        let steps = &Vec::from_iter(rows.iter().map(|row| row.step));
        let values = &Vec::from_iter(rows.iter().map(|row| row.value));
        let marks = &Vec::from_iter(rows.iter().map(|row| row.mark));
        write_fields!(
            out, began: "began", from: "from", batches: "batches",
            times: "times", steps: "steps", values: "values", marks: "marks",
        );
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        read_fields!(
            input, began: "began", from: "from", batches: "batches",
            times: "times", steps: "steps", values: "values", marks: "marks",
        );
        let columns: (Vec<i64>, Vec<i64>, Vec<f64>, Vec<u64>) = (times, steps, values, marks);
        let (times, steps, values, marks) = columns;
        if [steps.len(), values.len(), marks.len()] != [times.len(); 3] || !steps.iter().copied().all(limits::is_step) {
            return Err(Fault::new("the rows of a period do not agree"));
        }
        let row = |at: usize| Row { time: times[at], step: steps[at], value: values[at], mark: marks[at] };
        Ok(Self { began, from, rows: (0..times.len()).map(row).collect(), batches })
    }
}

impl<S: AsRef<Series> + AsMut<Series>> Store<S> {
    /// What to save beside its [layout](Self::layout) and its [entries](Self::entries).
    pub fn register(&self) -> &Register {
        &self.register
    }

    /// The store that had these parts, if they agree.
    pub fn restore(layout: Layout, entries: Vec<S>, register: Register) -> Result<Self> {
        let steps = register.span.iter().flat_map(|&(earliest, newest)| [earliest, newest]);
        let agree = entries.iter().all(|entry| layout.suits(entry.as_ref()))
            && register.lags.len() == entries.len()
            && steps.chain(register.lags.iter().copied()).all(limits::is_step)
            && register.periods.keys().all(|key| layout.suits(&layout.blank(key.clone(), 0)));
        if agree { Ok(Self::assemble(layout, entries, register)) } else { Err(Fault::new("its series do not agree")) }
    }
}

/// Brings a series of format 1 up to date.
pub fn migrate_series(series: &mut Document<'_>) -> Result<()> {
    series.set("periods", Document::nil())
}

/// Brings a layout of format 1 up to date, and returns the register of a store of it, whose `series` are migrated
/// already. Such a layout held the rows of the newest periods itself.
pub fn migrate_layout(layout: &mut Document<'_>, series: &[Document<'_>], retained: usize) -> Result<Register> {
    /// Rows were held from this many periods before the end.
    const HELD_PERIODS: i64 = 2;
    let mut old = layout.take("periods")?;
    let pace = [("quiet", old.take("quiet")?), ("busy", Document::of(&false)), ("end", Document::nil())];
    layout.set("pace", Document::record(pace))?;
    layout.set("absent", Document::nil())?;
    layout.set("blank", Document::List(Vec::new()))?;
    layout.set("ticked", Document::List(Vec::new()))?;
    layout.set("lone_ids", Document::List(Vec::new()))?;

    let mut periods = BTreeMap::new();
    for held in old.get("held")?.items()? {
        let row = |row: &mut Document<'_>| match &row.items()?[..] {
            [time, step, value, mark] => {
                Ok(Row { time: time.read()?, step: step.read()?, value: value.read()?, mark: mark.read()? })
            }
            _ => Err(Fault::new("expected a row of a period")),
        };
        let rows = held.get("rows")?.items()?.iter_mut().map(row).collect::<Result<_>>()?;
        let from = held.get("end")?.read::<i64>()?.saturating_sub(HELD_PERIODS);
        let began = crate::calendar::civil::RANGE.start;
        periods.insert(held.get("key")?.read()?, Arc::new(Periods { began, from, rows, batches: Vec::new() }));
    }
    let extent = |series: &Document<'_>| {
        let series: Series = series.read()?;
        let is_sound = limits::is_step(series.start);
        is_sound
            .then(|| (series.start, series.last_value().unwrap_or(series.start)))
            .ok_or(Fault::new("a step is out of range"))
    };
    let extents = series.iter().map(extent).collect::<Result<Vec<_>>>()?;
    let span = extents.iter().copied().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let lags = extents.iter().map(|(_, last)| span.map_or(0, |(_, newest)| newest - last)).collect();
    Ok(Register { retained, span, lags, periods })
}
