//! Telling tables of sales, which have no row where nothing was sold, from readings, which have none where nothing was seen.

use super::assemble::Rows;
use super::layout::Targets;
use super::placement::{Placement, Placing};
use super::{Absent, Duplicates, Layout, Reading};
use crate::setting::{ABSENT, DUPLICATES};
use crate::{Note, Result, Table, words};

/// Words in the names of things that add up, of things that do not, and of the columns of a table of transactions.
#[rustfmt::skip]
const AMOUNTS: [&str; 24] = [
    "sales", "sale", "sold", "units", "qty", "quantity", "amount", "revenue", "orders", "demand", "total", "spend", "turnover",
    "bookings", "purchases", "downloads", "menge", "umsatz", "absatz", "betrag", "ventes", "ventas", "cantidad", "quantité",
];
const LEVELS: [&str; 12] = [
    "price",
    "rate",
    "temp",
    "temperature",
    "level",
    "stock",
    "inventory",
    "balance",
    "mean",
    "average",
    "avg",
    "percent",
];
const TRANSACTIONS: [&str; 7] = ["order", "invoice", "receipt", "transaction", "purchase", "customer", "payment"];
/// Counts that leave out their zeros have at least this share of ones, in the series that have gaps.
const ONES: f64 = 0.1;
const FEWEST_COUNTS: usize = 10;
/// A series is sparse if it has this many gaps, which take up this share of its steps. A table is if one series in so many is.
const FEWEST_GAPS: usize = 3;
const SPARSE: f64 = 0.15;
const ONE_SERIES_IN: usize = 20;

fn has_word(name: &str, wanted: &[&str]) -> bool {
    words::of_name(name).iter().any(|word| words::is_any(word, wanted))
}

fn is_sparse(placed: &Placement) -> bool {
    placed.gaps() >= FEWEST_GAPS && placed.empty_steps() as f64 >= SPARSE * placed.len() as f64
}

/// Whether the names say that the targets add up.
fn are_named_amounts(layout: &Layout) -> bool {
    let mut targets = layout.targets.columns().iter().filter(|name| !has_word(name, &LEVELS)).peekable();
    let has_transactions = layout.aside.iter().any(|name| has_word(name, &TRANSACTIONS));
    targets.peek().is_some() && (has_transactions || targets.any(|name| has_word(name, &AMOUNTS)))
}

/// What the first target's values show, in the series that have gaps.
struct Values {
    has_zeros: bool,
    are_counts: bool,
}

impl Values {
    fn of(layout: &Layout, table: &Table, rows: &Rows) -> Result<Option<Self>> {
        let Some((name, column)) = layout.targets.columns().first().and_then(|name| Some((name, table.column(name)?)))
        else {
            return Ok(None);
        };
        let values = layout.numbers(table, column, name)?;
        let sparse = rows.placements.iter().enumerate().filter(|(_, placed)| is_sparse(placed) || placed.repeats > 0);
        let seen =
            sparse.flat_map(|(group, _)| rows.groups.rows(group)).map(|row| values[row]).filter(|it| !it.is_nan());
        let seen = Vec::from_iter(seen);
        let share =
            |test: &dyn Fn(f64) -> bool| seen.iter().filter(|&&value| test(value)).count() as f64 / seen.len() as f64;
        // A return may cancel a sale now and then.
        let has_zeros = share(&|value| value == 0.0) > ONES / 10.0;
        let are_whole = seen.len() >= FEWEST_COUNTS && share(&|value| value.fract() == 0.0) == 1.0;
        let are_counts = are_whole && share(&|value| value == 1.0) >= ONES && !has_zeros;
        Ok(Some(Self { has_zeros, are_counts }))
    }
}

/// Settles how rows are combined and what a step without one stands for, from rows that are placed on the calendar.
pub(super) fn settle(layout: &mut Layout, rows: &Rows, reading: &Reading, notes: &mut Vec<Note>) -> Result<()> {
    let is_gathered = layout.is_resampled();
    let sparse = rows.placements.iter().filter(|placed| is_sparse(placed)).count();
    let has_gaps = sparse * ONE_SERIES_IN >= rows.placements.len() && layout.calendar.is_timed();
    let is_irregular = layout.placing == Placing::Events || (is_gathered && rows.has_shared_times());
    let values = if has_gaps || is_irregular { Values::of(layout, &rows.table, rows)? } else { None };
    let are_amounts = values.as_ref().is_some_and(|values| values.are_counts || are_named_amounts(layout));
    let are_summed = reading.freq.is_some() && reading.duplicates == Some(Duplicates::Sum);

    if is_gathered {
        let is_counted = matches!(layout.targets, Targets::Count);
        let usual =
            if are_amounts || reading.absent == Some(Absent::Zero) { Duplicates::Sum } else { Duplicates::Mean };
        let rule = *layout.duplicates.get_or_insert(usual);
        let advice = match rule {
            _ if is_counted || reading.duplicates.is_some() => String::new(),
            Duplicates::Sum => format!("; to average them, set {DUPLICATES} to mean"),
            _ => format!("; to add them up, set {DUPLICATES} to sum"),
        };
        let how = if is_counted { "count" } else { rule.noun() };
        notes.push(format!("took the {how} of the rows in each period ({}){advice}", layout.calendar).into());
    }
    let lists_no_zeros = values.is_some_and(|values| !values.has_zeros);
    let is_settled =
        layout.duplicates.map_or(rows.total(|placed| placed.repeats) == 0, |rule| rule != Duplicates::Mean);
    let is_implied = has_gaps && lists_no_zeros && (are_amounts || are_summed) && is_settled && !layout.counts_zeros();
    layout.absent = reading.absent.or(is_implied.then_some(Absent::Zero));
    if layout.absent == Some(Absent::Zero) && layout.has_time_column() && (is_settled || layout.duplicates.is_some()) {
        layout.placing = Placing::Events;
        layout.duplicates.get_or_insert(Duplicates::Last);
    }
    if is_implied && reading.absent.is_none() {
        let advice = format!("if they were not observed, set {ABSENT} to missing");
        notes.push(format!("took the steps without a row as zero, up to the table's last; {advice}").into());
    }
    Ok(())
}
