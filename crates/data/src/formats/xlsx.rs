//! Reading one sheet of an Excel workbook: the one that is named, or the one that holds the data.

use std::collections::BTreeSet;
use std::io::{self, Cursor, Read};

use bytes::Bytes;
use calamine::{DataRef, Dimensions, ExcelDateTime, Reader, SheetVisible, Xlsx, XlsxError};
use zip::ZipArchive;

use super::{Typing, delimited, text_output};
use crate::calendar::civil::{self, DAY, HOUR, MINUTE, SECOND, Style};
use crate::parse::{self, number, period};
use crate::table::{Source, Texts};
use crate::{Error, Result, Table, limits, words};

/// The filled cells of a sheet, in reading order. A stray far cell costs no more than a near one.
#[derive(Default)]
struct Sheet {
    positions: Vec<(u32, u32)>,
    cells: Texts,
    /// A shared string counts each time that it is used.
    text_bytes: u64,
    /// The first formula whose value the file lacks, and how many there are.
    uncalculated: Option<(u32, u32)>,
    uncalculated_count: usize,
}

/// A sheet holds series if its first so many cells name this many times.
const CELLS_GLANCED_AT: usize = 200_000;
const FEWEST_TIMES: usize = 6;

pub(super) fn read(bytes: Bytes, wanted: Option<&str>) -> Result<Table> {
    let invalid =
        |cause| Error::data(format!("cannot read this as an .xlsx workbook ({cause}); unzip it or save it again"));
    let packed = bytes.len() as u64;
    limits::check_unpacked(unpacked_size(&bytes), packed)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(invalid)?;
    let mut names = workbook.sheet_names();
    if let Some(wanted) = wanted {
        let unknown =
            || format!("there is no sheet {}; the workbook has {}", words::quote(wanted), words::list(&names));
        let found = names.iter().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase());
        names = vec![found.ok_or_else(|| Error::settings(unknown()))?.clone()];
    } else {
        let visible = workbook.sheets_metadata().iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
        names = visible.map(|sheet| sheet.name.clone()).collect();
    }
    let (name, mut sheet) = choose(&mut workbook, &names, packed, invalid)?;
    if let Some((row, column)) = sheet.uncalculated {
        let cell = rust_xlsxwriter::utility::row_col_to_cell(row, column.min(16_383) as u16);
        let advice = "open the workbook in a spreadsheet program and save it, which calculates them";
        return Err(Error::data(format!(
            "sheet {} has formulas with no value, first in {cell}; {advice}",
            words::quote(name)
        )));
    }
    if sheet.may_have_merged_cells() {
        sheet.spread(&workbook.merge_cells_by_sheet_name(name).map_err(invalid)?)?;
    }
    // As text, a sheet's titles, header and blank rows are found just as a CSV file's are.
    let text = Bytes::from(sheet.to_csv()?);
    let open = || Box::new(Cursor::new(text.clone()));
    let mut table = delimited::read(open(), || Ok(open()), Some(b','), Typing::Verbatim)?;
    table.source = Source { has_lines: false, delimiter: None, has_typed_numbers: true, ..table.source };
    if names.len() > 1 {
        let note =
            format!("read sheet {}, which holds the data; name another as in FILE.xlsx#SHEET", words::quote(name));
        table.source.notes.push(note.into());
    }
    Ok(table)
}

/// The first of some sheets that has numbers with times, or else the one with the most numbers. A cover sheet has none,
/// and one of labels has few.
fn choose<'a>(
    workbook: &mut Xlsx<Cursor<Bytes>>,
    names: &'a [String],
    packed: u64,
    invalid: impl Fn(XlsxError) -> Error,
) -> Result<(&'a str, Sheet)> {
    let mut best: Option<(&str, Sheet, usize)> = None;
    for name in names {
        let sheet = match Sheet::read(workbook, name, packed) {
            Err(XlsxError::NotAWorksheet(_)) => continue,
            sheet => sheet.map_err(&invalid)?,
        };
        limits::check_unpacked(sheet.text_bytes, packed)?;
        let cells = || (0..sheet.positions.len()).map(|index| sheet.cells.get(index));
        let numbers = cells().filter(|cell| parse::is_number(cell)).count() + sheet.uncalculated_count;
        let times = cells().take(CELLS_GLANCED_AT).filter(|cell| period::grain(cell).is_some());
        let has_series = numbers >= FEWEST_TIMES && times.collect::<BTreeSet<_>>().len() >= FEWEST_TIMES;
        if has_series || names.len() == 1 {
            return Ok((name, sheet));
        } else if numbers > best.as_ref().map_or(0, |(.., most)| *most) {
            best = Some((name, sheet, numbers));
        }
    }
    best.map(|(name, sheet, _)| (name, sheet)).ok_or_else(|| Error::data("no sheet of this workbook has any numbers"))
}

/// The size of all its parts, as far as the limit. What the archive says of them may be false, so they are unpacked.
fn unpacked_size(bytes: &[u8]) -> u64 {
    let Ok(mut archive) = ZipArchive::new(Cursor::new(bytes)) else { return 0 };
    let most = limits::UNPACKED_BYTES + limits::UNPACKED_RATIO * bytes.len() as u64 + 1;
    (0..archive.len()).fold(0, |size, index| {
        // The workbook's reader has the better message for a damaged part.
        let part =
            archive.by_index(index).ok().and_then(|part| io::copy(&mut part.take(most - size), &mut io::sink()).ok());
        size + part.unwrap_or(0)
    })
}

impl Sheet {
    fn read(workbook: &mut Xlsx<Cursor<Bytes>>, name: &str, packed: u64) -> std::result::Result<Self, XlsxError> {
        let mut sheet = Self::default();
        let mut reader = workbook.worksheet_cells_reader(name)?;
        while let Some(cell) = reader.next_cell_with_formula_metadata()? {
            match &cell.value {
                DataRef::Empty if cell.formula.is_some() => {
                    sheet.uncalculated.get_or_insert(cell.pos);
                    sheet.uncalculated_count += 1;
                    continue;
                }
                DataRef::Empty | DataRef::Error(_) => continue,
                DataRef::Int(value) => sheet.cells.push(itoa::Buffer::new().format(*value)),
                DataRef::Float(value) => {
                    sheet.cells.push(&number::unambiguous(zmij::Buffer::new().format(*value).trim_end_matches(".0")));
                }
                DataRef::Bool(value) => sheet.cells.push(if *value { "true" } else { "false" }),
                DataRef::SharedString(text) => sheet.cells.push(text),
                DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                    sheet.cells.push(text)
                }
                DataRef::DateTime(time) => sheet.cells.push(&spell(time)),
            }
            sheet.text_bytes += sheet.cells.get(sheet.positions.len()).len() as u64;
            sheet.positions.push(cell.pos);
            if limits::check_unpacked(sheet.text_bytes, packed).is_err() {
                break;
            }
        }
        Ok(sheet)
    }

    /// Whether some cell is blank below or beside a filled one. Looking for merged cells takes a second pass over the file.
    fn may_have_merged_cells(&self) -> bool {
        let mut rows = self.positions.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len);
        rows.next().is_some_and(|first| rows.any(|cells| cells != first))
    }

    /// Gives every cell of a merged range its label. A title that spans the table stays one cell, and so does a number
    /// other than a year, which would count several times.
    fn spread(&mut self, ranges: &[Dimensions]) -> Result<()> {
        let last_row = self.positions.last().map_or(0, |(row, _)| *row);
        let mut cells = Vec::from_iter(self.positions.iter().copied().zip(self.cells.codes.iter().copied()));
        for &Dimensions { start, end } in ranges {
            let Ok(index) = self.positions.binary_search(&start) else { continue };
            let is_alone = [index.wrapping_sub(1), index + 1]
                .iter()
                .all(|&at| self.positions.get(at).is_none_or(|it| it.0 != start.0));
            let label = self.cells.get(index);
            if is_alone || (end.1 > start.1 && parse::is_number(label) && !period::is_year(label)) {
                continue;
            }
            let (rows, columns) = (start.0..end.0.min(last_row) + 1, start.1..end.1.saturating_add(1));
            limits::check("cells", cells.len() + rows.len() * columns.len(), limits::grid_for(self.positions.len()))?;
            let covered = rows.flat_map(|row| columns.clone().map(move |column| (row, column)));
            cells.extend(covered.map(|position| (position, self.cells.codes[index])));
        }
        cells.sort_by_key(|(position, _)| *position);
        cells.dedup_by_key(|(position, _)| *position);
        (self.positions, self.cells.codes) = cells.into_iter().unzip();
        Ok(())
    }

    /// One line for each row of the sheet, with only the columns that hold more than a stray cell far from the rest.
    fn to_csv(&self) -> Result<String> {
        let columns: Vec<u32> = self.positions.iter().map(|at| at.1).collect::<BTreeSet<_>>().into_iter().collect();
        let rows = self.positions.chunk_by(|a, b| a.0 == b.0);
        limits::check("cells", rows.clone().count() * columns.len(), limits::grid_for(self.positions.len()))?;
        let mut text = String::new();
        let (mut line, mut index) = (0, 0);
        for row in rows {
            text.extend((line..row[0].0.min(1 << 20)).map(|_| '\n'));
            line = row[0].0.saturating_add(1);
            let mut field = 0;
            for (_, column) in row {
                let wanted = columns.partition_point(|other| other < column);
                text.extend((field..wanted).map(|_| ','));
                text_output::quoted(self.cells.get(index), &mut text);
                (field, index) = (wanted, index + 1);
            }
            text.extend((field + 1..columns.len()).map(|_| ','));
            text.push('\n');
        }
        Ok(text)
    }
}

/// A date in ISO 8601, or a time of day alone. Sums of fractions of a day drift, so whole seconds are restored.
fn spell(time: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let clock =
        i64::from(hour) * HOUR + i64::from(minute) * MINUTE + i64::from(second) * SECOND + i64::from(milli) * 1000;
    let rounded = (clock + SECOND / 2) / SECOND * SECOND;
    let clock = if (rounded - clock).abs() <= 5000 { rounded } else { clock };
    if (0.0..=1.0).contains(&time.as_f64()) {
        let is_end_of_day = time.as_f64() > 0.5 && clock % DAY == 0;
        return if is_end_of_day { "24:00:00".into() } else { civil::datetime(clock).time().to_string() };
    }
    let midnight = civil::date(year.into(), month.into(), day.into()).filter(|_| time.is_datetime());
    let Some(midnight) = midnight else { return time.as_f64().to_string() };
    let mut text = String::new();
    civil::write(&mut text, midnight + clock, None, if clock % DAY == 0 { Style::Date } else { Style::Spaced });
    text
}
