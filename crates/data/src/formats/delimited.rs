//! Reading delimited text into a table, a block to each thread.

use encoding_rs::UTF_8;
use rayon::prelude::*;

use super::dialect::{Dialect, are_remarks};
use super::input::ByteSource;
use super::records::{Blocks, Records};
use crate::calendar::Zone;
use crate::calendar::civil::Style;
use crate::parse::number::{self, Evidence};
use crate::parse::time::{IsoReader, Stamp};
use crate::parse::{self, Decimal};
use crate::setting::ENCODING;
use crate::table::{Cells, Column, Interner, Lines, Source, Texts};
use crate::{Error, Result, Table, limits, model_file};

/// Whether cells are parsed as they are read.
#[derive(Clone, Copy)]
pub(crate) enum Typing<'a> {
    /// Every cell stays text.
    Verbatim,
    /// Columns of plain numbers or ISO times are parsed, unless `keep_text` says so of their name.
    Eager { keep_text: &'a (dyn Fn(&str) -> bool + Sync) },
}

/// How a column is stored while it is read.
#[derive(Clone, Copy, PartialEq)]
enum ColumnPlan {
    Text,
    Numbers(Marks),
    Times { offset: Option<i32>, style: Style },
}

/// What a column's numbers have shown of their decimal mark. Both 980 and 1.200 in one column would leave it in doubt.
#[derive(Clone, Copy, PartialEq)]
enum Marks {
    None,
    ThreeDecimals,
    Point,
}

impl Marks {
    /// Whether a plain number can follow without doubt.
    #[inline(always)]
    fn admit(&mut self, cell: &str, value: f64) -> bool {
        match self {
            Self::Point => true,
            _ if number::may_group(cell) => *self == Self::ThreeDecimals,
            _ if value as i64 as f64 != value => {
                *self = Self::Point;
                true
            }
            Self::None => true,
            Self::ThreeDecimals => value.abs() < 100.0 || cell.contains('.'),
        }
    }
}

/// The cells of one column of one block.
enum BlockCells {
    Text(Texts),
    Numbers(Vec<f64>, Marks),
    Times {
        ticks: Vec<i64>,
        offset: Option<i32>,
        style: Style,
        reader: IsoReader,
    },
    /// A cell did not fit the plan.
    Misfit,
}

impl BlockCells {
    fn new(plan: ColumnPlan, rows: usize) -> Self {
        match plan {
            ColumnPlan::Text => Self::Text(Texts::default()),
            ColumnPlan::Numbers(marks) => Self::Numbers(Vec::with_capacity(rows), marks),
            ColumnPlan::Times { offset, style } => {
                Self::Times { ticks: Vec::with_capacity(rows), offset, style, reader: IsoReader::default() }
            }
        }
    }

    #[cold]
    fn push_empty(&mut self) {
        self.push("");
    }

    #[inline(always)]
    fn push(&mut self, cell: &str) {
        match self {
            Self::Text(texts) => texts.push(cell),
            Self::Numbers(values, marks) => match number::plain(cell) {
                Some(value) if marks.admit(cell, value) => values.push(value),
                None if parse::is_missing(cell) => values.push(f64::NAN),
                _ => *self = Self::Misfit,
            },
            Self::Times { ticks, offset, style, reader } => match reader.read(cell) {
                Some(stamp) if stamp.offset == *offset && stamp.style == Some(*style) => ticks.push(stamp.instant()),
                _ => *self = Self::Misfit,
            },
            Self::Misfit => {}
        }
    }

    fn truncate(&mut self, rows: usize) {
        match self {
            Self::Text(texts) => *texts = (0..rows).map(|row| texts.get(row)).collect(),
            Self::Numbers(values, _) => values.truncate(rows),
            Self::Times { ticks, .. } => ticks.truncate(rows),
            Self::Misfit => {}
        }
    }

    fn append(&mut self, other: &Self, interner: &mut Option<Interner>) {
        match (&mut *self, other, interner) {
            (Self::Text(texts), Self::Text(more), Some(interner)) => interner.append(texts, more),
            (Self::Text(texts), Self::Text(more), None) => texts.append(more),
            (Self::Numbers(values, _), Self::Numbers(more, _), _) => {
                // A wide table has many short columns, and doubling would move each of them again and again.
                if values.len() + more.len() > values.capacity() {
                    values.reserve((15 * values.len()).min(1 << 16));
                }
                values.extend_from_slice(more);
            }
            (Self::Times { ticks, .. }, Self::Times { ticks: more, .. }, _) => ticks.extend_from_slice(more),
            _ => *self = Self::Misfit,
        }
    }

    fn into_cells(self) -> Option<Cells> {
        match self {
            Self::Text(texts) => Some(Cells::Text(texts)),
            Self::Numbers(values, _) => Some(Cells::Numbers(values)),
            Self::Times { ticks, offset, style, .. } => {
                Some(Cells::Times { ticks, zone: offset.map(Zone::fixed), style })
            }
            Self::Misfit => None,
        }
    }
}

/// Consecutive rows, parsed.
struct Rows {
    parts: Vec<BlockCells>,
    count: usize,
    lines: Lines,
    line_count: usize,
    has_bad_bytes: bool,
    /// The line and description of the fault that stopped the parse.
    fault: Option<(usize, String)>,
    /// Whether only remarks follow that fault in its block. At the end of a file those are a footer, and no fault.
    are_remarks_left: bool,
}

impl Rows {
    fn new(plans: &[ColumnPlan], capacity: usize) -> Self {
        let parts = plans.iter().map(|&plan| BlockCells::new(plan, capacity)).collect();
        Self {
            parts,
            count: 0,
            lines: Lines::default(),
            line_count: 0,
            has_bad_bytes: false,
            fault: None,
            are_remarks_left: false,
        }
    }

    fn parse(block: &[u8], delimiter: u8, plans: &[ColumnPlan]) -> Self {
        let (text, has_bad_bytes) = UTF_8.decode_without_bom_handling(block);
        let capacity = memchr::memchr_iter(b'\n', block).count().min(block.len() / plans.len());
        let mut rows = Self { has_bad_bytes, ..Self::new(plans, capacity) };
        let mut records = Records::new(&text, delimiter);
        loop {
            // Empty fields are stored only once a later one shows that the row is not blank.
            let (mut field, mut filled) = (0, 0);
            let start = records.position;
            let is_record = records.visit(|cell| {
                if !cell.is_empty() {
                    if let Some((part, skipped)) =
                        rows.parts.get_mut(filled..=field).and_then(<[BlockCells]>::split_last_mut)
                    {
                        skipped.iter_mut().for_each(BlockCells::push_empty);
                        part.push(cell);
                    }
                    filled = field + 1;
                }
                field += 1;
            });
            let line = std::mem::replace(&mut rows.line_count, records.lines) + 1;
            if records.unclosed {
                rows.fault = Some((line, "a quote opens here and never closes; close it or remove it".into()));
            } else if filled > plans.len() {
                let counts = format!("{filled} fields where the header has {}", plans.len());
                let advice = format!("put quotes around values that contain {:?}", char::from(delimiter));
                rows.fault = Some((line, format!("{counts}; {advice}")));
            }
            if rows.fault.is_some() {
                rows.are_remarks_left = are_remarks(&text[start..], delimiter);
                rows.parts.iter_mut().for_each(|part| part.truncate(rows.count));
            }
            if !is_record || rows.fault.is_some() {
                return rows;
            }
            if filled > 0 {
                rows.parts[filled..].iter_mut().for_each(BlockCells::push_empty);
                rows.lines.set(rows.count, line);
                rows.count += 1;
            }
        }
    }

    fn append(&mut self, blocks: &[Self], interners: &mut [Option<Interner>]) -> Result<()> {
        for block in blocks {
            let is_footer_over = self.fault.is_some() && block.count > 0;
            self.fault = self.fault.take().or(block.fault.clone().map(|(line, fault)| (self.line_count + line, fault)));
            let is_fatal =
                is_footer_over || (block.fault.is_some() && (!block.are_remarks_left || self.count + block.count == 0));
            if let Some((line, fault)) = self.fault.as_ref().filter(|_| is_fatal) {
                return Err(Error::data(fault.as_str()).on_line(*line));
            }
            self.lines.append(&block.lines, self.count, self.line_count);
            self.count += block.count;
            self.line_count += block.line_count;
            self.has_bad_bytes |= block.has_bad_bytes;
        }
        limits::check("rows", self.count, limits::ROWS)?;
        self.parts.par_iter_mut().zip(interners).enumerate().for_each(|(column, (part, interner))| {
            blocks.iter().for_each(|block| part.append(&block.parts[column], interner));
        });
        Ok(())
    }
}

/// Delimited text whose header has been read.
pub(super) struct Reader {
    blocks: Blocks,
    dialect: Dialect,
    lines_read: usize,
    has_bad_header: bool,
}

impl Reader {
    pub(super) fn open(stream: ByteSource, delimiter: Option<u8>, eager: bool) -> Result<Self> {
        let mut blocks = Blocks::new(stream, eager);
        let mut start = Vec::new();
        let mut dialect = None::<Dialect>;
        while !dialect.as_ref().is_some_and(|dialect| dialect.has_rows)
            && let Some(block) = blocks.next()?
        {
            start.extend(block);
            if memchr::memchr_iter(0, &start).count() * 1000 > start.len() + 8000 {
                let found = if start.starts_with(model_file::MAGIC) { "a model, not data" } else { "not text" };
                return Err(Error::data(format!(
                    "this is {found}; give a CSV, TSV, JSON, Parquet or .xlsx file, gzipped or not"
                )));
            }
            dialect = Dialect::find(&UTF_8.decode_without_bom_handling(&start).0, delimiter);
        }
        let dialect = dialect.ok_or_else(|| Error::data("the file is empty"))?;
        limits::check("columns", dialect.names.len(), limits::COLUMNS)?;
        let is_line_end = |&at: &usize| start[at] == b'\n' || start.get(at + 1) != Some(&b'\n');
        let line_ends = memchr::memchr2_iter(b'\n', b'\r', &start).filter(is_line_end).map(|at| at + 1);
        let body = std::iter::once(0).chain(line_ends).nth(dialect.lines_above).unwrap_or(start.len());
        blocks.unread(start.split_off(body));
        blocks.delimiter = Some(dialect.delimiter);
        Ok(Self { has_bad_header: str::from_utf8(&start).is_err(), blocks, lines_read: dialect.lines_above, dialect })
    }

    /// The rows of the next block, as text.
    pub(super) fn next(&mut self) -> Result<Option<Table>> {
        let Some(block) = self.blocks.next()? else { return Ok(None) };
        let plans = vec![ColumnPlan::Text; self.dialect.names.len()];
        let mut rows = Rows { line_count: self.lines_read, ..Rows::new(&plans, 0) };
        let mut interners: Vec<_> = plans.iter().map(|_| None).collect();
        rows.append(&[Rows::parse(&block, self.dialect.delimiter, &plans)], &mut interners)?;
        self.lines_read = rows.line_count;
        Ok(Some(self.table(rows)))
    }

    /// Guesses each column's plan from the first block.
    fn plans(&mut self, typing: Typing<'_>) -> Result<Vec<ColumnPlan>> {
        let mut plans = vec![ColumnPlan::Text; self.dialect.names.len()];
        let (Typing::Eager { keep_text }, Some(block)) = (typing, self.blocks.next()?) else { return Ok(plans) };
        let mut sample = vec![Vec::new(); plans.len()];
        let text = UTF_8.decode_without_bom_handling(&block).0;
        let mut records = Records::new(&text, self.dialect.delimiter);
        for fields in std::iter::from_fn(|| records.next()).take(100) {
            let filled = sample.iter_mut().zip(fields).filter(|(_, cell)| !cell.is_empty());
            filled.for_each(|(cells, cell)| cells.push(cell));
        }
        let shows = |cells: &[String], mark| cells.iter().any(|c| number::evidence(c) == Evidence::Shows(mark));
        // Columns of periods become one column, so one of them alone cannot settle the mark.
        let is_doubtful = |cell: &String| cell.contains(',') || (self.dialect.names_periods && number::may_group(cell));
        let points_may_group = self.dialect.delimiter == b';' || sample.iter().flatten().any(is_doubtful);
        for ((plan, cells), name) in plans.iter_mut().zip(&sample).zip(&self.dialect.names) {
            if keep_text(name) {
                continue;
            }
            if let Some(Stamp { offset, style: Some(style), .. }) =
                cells.first().and_then(|c| IsoReader::default().read(c))
            {
                *plan = ColumnPlan::Times { offset, style };
            } else if cells.iter().all(|cell| number::plain(cell).is_some() || parse::is_missing(cell))
                && (!points_may_group || shows(cells, Decimal::Point))
            {
                let unsure =
                    if cells.iter().any(|cell| cell.contains('.')) { Marks::ThreeDecimals } else { Marks::None };
                *plan = ColumnPlan::Numbers(if shows(cells, Decimal::Point) { Marks::Point } else { unsure });
            }
        }
        self.blocks.unread(block.clone());
        Ok(plans)
    }

    /// Parses a few blocks at a time while the next are being read, so that the text is never all in memory.
    fn rows(&mut self, plans: &[ColumnPlan], intern: bool) -> Result<Rows> {
        let mut rows = Rows { line_count: self.lines_read, ..Rows::new(plans, 0) };
        let mut interners: Vec<_> = plans.iter().map(|_| intern.then(Interner::default)).collect();
        let delimiter = self.dialect.delimiter;
        let wave_size = (2 * rayon::current_num_threads()).min(32);
        let mut wave = Vec::<Vec<u8>>::new();
        let mut parsed = Vec::new();
        loop {
            let store_and_read = || {
                rows.append(&parsed, &mut interners)?;
                std::iter::from_fn(|| self.blocks.next().transpose()).take(wave_size).collect::<Result<Vec<_>>>()
            };
            let parse = || wave.par_iter().map(|block| Rows::parse(block, delimiter, plans)).collect::<Vec<_>>();
            let (next, newly_parsed) = rayon::join(store_and_read, parse);
            (wave, parsed) = (next?, newly_parsed);
            if wave.is_empty() && parsed.is_empty() {
                return Ok(rows);
            }
        }
    }

    fn table(&mut self, rows: Rows) -> Table {
        let mut notes = std::mem::take(&mut self.dialect.notes);
        if rows.has_bad_bytes | std::mem::take(&mut self.has_bad_header) {
            notes.push(
                format!(
                    "some text is not UTF-8 and has \u{fffd} in place of letters; set {ENCODING}, such as windows-1252"
                )
                .into(),
            );
        }
        notes.extend(rows.fault.map(|(line, _)| format!("skipped the remarks from line {line} on").into()));
        let cells = rows.parts.into_iter().filter_map(BlockCells::into_cells);
        let columns = self.dialect.names.iter().zip(cells).map(|(name, cells)| Column::new(name, cells)).collect();
        let delimiter = Some(self.dialect.delimiter);
        Table::from_columns(
            columns,
            Source { has_lines: true, delimiter, lines: rows.lines, notes, ..Source::default() },
        )
    }
}

/// Reads a whole table. If a late cell belies its column's plan, the file is read `again` with that column as text.
pub(super) fn read(
    stream: ByteSource,
    again: impl FnOnce() -> Result<ByteSource>,
    delimiter: Option<u8>,
    typing: Typing<'_>,
) -> Result<Table> {
    let intern = matches!(typing, Typing::Eager { .. });
    let mut reader = Reader::open(stream, delimiter, false)?;
    let mut plans = if intern { reader.plans(typing)? } else { vec![ColumnPlan::Text; reader.dialect.names.len()] };
    let mut rows = reader.rows(&plans, intern)?;
    if rows.parts.iter().any(|part| matches!(part, BlockCells::Misfit)) {
        let misfits = plans.iter_mut().zip(rows.parts).filter(|(_, part)| matches!(part, BlockCells::Misfit));
        misfits.for_each(|(plan, _)| *plan = ColumnPlan::Text);
        reader = Reader::open(again()?, delimiter, false)?;
        rows = reader.rows(&plans, intern)?;
    }
    let mut table = reader.table(rows);
    let mut names = reader.dialect.names.iter();
    table
        .columns
        .retain(|column| names.next().is_some_and(|name| !name.is_empty()) || !column.is_empty_in(0..column.len()));
    Ok(table)
}
