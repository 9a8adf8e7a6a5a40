//! Reading one sheet of an Excel workbook: the one that is named, or the first that holds a table.

use std::collections::BTreeSet;
use std::io::{self, Cursor, Read};

use bytes::Bytes;
use calamine::{DataRef, ExcelDateTime, Reader, Xlsx, XlsxError};
use zip::ZipArchive;

use super::{Typing, delimited, text_output};
use crate::calendar::civil::{self, DAY, HOUR, MINUTE, SECOND, Style};
use crate::table::Texts;
use crate::{Error, Result, Table, limits, words};

/// The filled cells of a sheet, in reading order. A stray far cell costs no more than a near one.
#[derive(Default)]
struct Sheet {
    positions: Vec<(u32, u32)>,
    cells: Texts,
    /// A shared string counts each time that it is used.
    text_bytes: u64,
}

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
    }
    for name in &names {
        let sheet = match Sheet::read(&mut workbook, name, packed) {
            Err(XlsxError::NotAWorksheet(_)) => continue,
            sheet => sheet.map_err(invalid)?,
        };
        limits::check_unpacked(sheet.text_bytes, packed)?;
        // A cover sheet has no numbers.
        if wanted.is_none() && !sheet.cells.labels().any(crate::parse::is_number) {
            continue;
        }
        // As text, a sheet's titles, header and blank rows are found just as a CSV file's are.
        let text = Bytes::from(sheet.to_csv()?);
        let open = || Box::new(Cursor::new(text.clone()));
        let mut table = delimited::read(open(), || Ok(open()), Some(b','), Typing::Verbatim)?;
        (table.source.has_lines, table.source.delimiter) = (false, None);
        if names.len() > 1 {
            table.source.notes.push(
                format!(
                    "read sheet {}, the first with numbers; name another as in FILE.xlsx#SHEET",
                    words::quote(name)
                )
                .into(),
            );
        }
        return Ok(table);
    }
    Err(Error::data("no sheet of this workbook has any numbers"))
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
        while let Some(cell) = reader.next_cell()? {
            match cell.get_value() {
                DataRef::Empty | DataRef::Error(_) => continue,
                DataRef::Int(value) => sheet.cells.push(itoa::Buffer::new().format(*value)),
                DataRef::Float(value) => sheet.cells.push(zmij::Buffer::new().format(*value).trim_end_matches(".0")),
                DataRef::Bool(value) => sheet.cells.push(if *value { "true" } else { "false" }),
                DataRef::SharedString(text) => sheet.cells.push(text),
                DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                    sheet.cells.push(text)
                }
                DataRef::DateTime(time) => sheet.cells.push(&spell(time)),
            }
            sheet.text_bytes += sheet.cells.get(sheet.positions.len()).len() as u64;
            sheet.positions.push(cell.get_position());
            if limits::check_unpacked(sheet.text_bytes, packed).is_err() {
                break;
            }
        }
        Ok(sheet)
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
    if (0.0..1.0).contains(&time.as_f64()) {
        return civil::datetime(clock).time().to_string();
    }
    let midnight = civil::date(year.into(), month.into(), day.into()).filter(|_| time.is_datetime());
    let Some(midnight) = midnight else { return time.as_f64().to_string() };
    let mut text = String::new();
    civil::write(&mut text, midnight + clock, None, if clock % DAY == 0 { Style::Date } else { Style::Spaced });
    text
}
