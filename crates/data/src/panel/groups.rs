//! Rows grouped by id and ordered by time.

use std::borrow::Cow;
use std::hash::Hash;
use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;

use crate::Column;
use crate::table::Cells;

/// A code for each row, equal where the rows' ids are.
#[derive(Clone)]
pub(super) struct Factor<'a> {
    codes: Cow<'a, [u32]>,
    /// A bound on the codes.
    count: usize,
}

impl<'a> Factor<'a> {
    pub(super) fn of(column: &'a Column) -> Self {
        match &*column.cells {
            Cells::Text(texts) => {
                let (codes, count) = texts.distinct_codes();
                Self { codes, count }
            }
            Cells::Numbers(values) => Self::numbering(values.iter().map(|value| value.to_bits())),
            Cells::Integers(values) | Cells::Times { ticks: values, .. } => Self::numbering(values.iter().copied()),
        }
    }

    /// The codes of some rows. Their text is copied only if the column has more labels than that.
    pub(super) fn of_rows(column: &Column, rows: &[usize]) -> Self {
        if matches!(&*column.cells, Cells::Text(texts) if texts.labels().len() <= rows.len()) {
            let Factor { codes, count } = Factor::of(column);
            return Self { codes: rows.iter().map(|&row| codes[row]).collect(), count };
        }
        let cells = column.select(rows.iter().copied());
        let Factor { codes, count } = Factor::of(&cells);
        Self { codes: codes.into_owned().into(), count }
    }

    pub(super) fn borrowed(&self) -> Factor<'_> {
        Factor { codes: Cow::Borrowed(&self.codes), count: self.count }
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self::numbering(self.codes.iter().zip(other.codes.iter()))
    }

    fn numbering<K: Copy + Eq + Hash>(keys: impl Iterator<Item = K>) -> Self {
        let mut numbers = HashMap::default();
        let mut last = None;
        let code = |key| match last {
            Some((same, code)) if same == key => code,
            _ => {
                let next = numbers.len() as u32;
                last.insert((key, *numbers.entry(key).or_insert(next))).1
            }
        };
        let codes = keys.map(code).collect();
        Self { codes, count: numbers.len() }
    }
}

/// The row at each position.
enum Order {
    AsWritten,
    /// Every time lists the same groups in the same order, as a complete table sorted by time does. It needs no list.
    Woven {
        groups: usize,
        times: usize,
    },
    Listed(Vec<u32>),
}

/// An order of the rows in which each group's are adjacent. Groups come in order of first appearance.
pub(super) struct Groups {
    order: Order,
    bounds: Vec<usize>,
    /// Whether sorting by time moved any row.
    pub was_unsorted: bool,
}

impl Groups {
    /// Without a factor, all rows are one group.
    pub(super) fn new(factor: Option<Factor<'_>>, rows: usize) -> Self {
        let Some(Factor { codes, count }) = factor else {
            return Self { order: Order::AsWritten, bounds: vec![0, rows], was_unsorted: false };
        };
        let mut sizes = vec![0; count];
        let mut appearance = Vec::new();
        let mut runs = 0;
        for run in codes.chunk_by(u32::eq) {
            let code = run[0] as usize;
            appearance.extend((sizes[code] == 0).then_some(code));
            sizes[code] += run.len();
            runs += 1;
        }
        let mut bounds = vec![0];
        let mut next = vec![0; count];
        for (group, &code) in appearance.iter().enumerate() {
            next[code] = bounds[group];
            bounds.push(bounds[group] + sizes[code]);
        }
        let groups = appearance.len();
        let order = if runs == groups {
            Order::AsWritten
        } else if rows.is_multiple_of(groups) && codes[groups..] == codes[..rows - groups] {
            Order::Woven { groups, times: rows / groups }
        } else {
            let mut order = vec![0; rows];
            for (row, &code) in codes.iter().enumerate() {
                order[next[code as usize]] = row as u32;
                next[code as usize] += 1;
            }
            Order::Listed(order)
        };
        Self { order, bounds, was_unsorted: false }
    }

    pub(super) fn by<'a>(columns: impl IntoIterator<Item = &'a Column>, rows: usize) -> Self {
        Self::new(columns.into_iter().map(Factor::of).reduce(Factor::and), rows)
    }

    pub(super) fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub(super) fn total_rows(&self) -> usize {
        self.bounds[self.len()]
    }

    /// Whether the table already had its rows in this order.
    pub(super) fn is_as_written(&self) -> bool {
        matches!(self.order, Order::AsWritten)
    }

    pub(super) fn positions(&self, group: usize) -> Range<usize> {
        self.bounds[group]..self.bounds[group + 1]
    }

    #[inline]
    pub(super) fn row(&self, position: usize) -> usize {
        match &self.order {
            Order::AsWritten => position,
            Order::Woven { groups, times } => position % times * groups + position / times,
            Order::Listed(order) => order[position] as usize,
        }
    }

    pub(super) fn first_row(&self, group: usize) -> usize {
        self.row(self.bounds[group])
    }

    pub(super) fn rows(&self, group: usize) -> impl Iterator<Item = usize> + Clone {
        self.positions(group).map(|position| self.row(position))
    }

    /// A group's cells of a column, in order.
    pub(super) fn gather<'a, T: Copy>(&self, group: usize, cells: &'a [T]) -> Cow<'a, [T]> {
        match self.order {
            Order::AsWritten => cells[self.positions(group)].into(),
            Order::Woven { groups, .. } => cells[group..].iter().step_by(groups).copied().collect(),
            Order::Listed(_) => self.rows(group).map(|row| cells[row]).collect(),
        }
    }

    /// Appends the cells of a column at some positions of one group.
    pub(super) fn extend(&self, values: &mut Vec<f64>, positions: Range<usize>, cells: &[f64]) {
        match &self.order {
            Order::AsWritten => values.extend_from_slice(&cells[positions]),
            Order::Woven { groups, .. } => {
                values.extend(cells[self.row(positions.start)..].iter().step_by(*groups).take(positions.len()));
            }
            Order::Listed(order) => values.extend(order[positions].iter().map(|&row| cells[row as usize])),
        }
    }

    /// Orders each group by time. Rows that share a time keep their order.
    pub(super) fn sort(&mut self, times: &[i64]) {
        if (0..self.len()).into_par_iter().all(|group| self.rows(group).map(|row| times[row]).is_sorted()) {
            return;
        }
        self.was_unsorted = true;
        let mut order = match &mut self.order {
            Order::Listed(order) => std::mem::take(order),
            _ => (0..times.len()).map(|position| self.row(position) as u32).collect(),
        };
        let mut rest = &mut order[..];
        let groups: Vec<_> =
            self.bounds.windows(2).filter_map(|ends| rest.split_off_mut(..ends[1] - ends[0])).collect();
        groups.into_par_iter().for_each(|rows| rows.par_sort_by_key(|&row| times[row as usize]));
        self.order = Order::Listed(order);
    }
}
