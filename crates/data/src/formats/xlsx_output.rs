//! Writing a table as an Excel workbook. Text is written as text, so none of it is ever run.

use std::io::Write;

use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use crate::calendar::civil::{DAY, Style};
use crate::table::{Cells, Column, NULL};
use crate::{Error, Result, Table};

const MOST_ROWS: usize = 1_048_575;
const MOST_COLUMNS: usize = 16_384;
/// Excel's number for the start of 1970, and for 1 March 1900, before which its calendar is wrong.
const EPOCH: f64 = 25_569.0;
const FIRST_DAY: f64 = 61.0;
/// Excel shows only 15 digits.
const LARGEST_INTEGER: u64 = 999_999_999_999_999;
/// Wide enough for a date with its time.
const COLUMN_WIDTH: f64 = 19.0;

fn write_column(sheet: &mut Worksheet, place: u16, column: &Column) -> std::result::Result<(), XlsxError> {
    let is_dates = matches!(*column.cells, Cells::Times { style: Style::Date, .. });
    let time_format = Format::new().set_num_format(if is_dates { "yyyy-mm-dd" } else { "yyyy-mm-dd hh:mm:ss" });
    sheet.set_column_width(place, COLUMN_WIDTH)?.write_string_with_format(
        0,
        place,
        &column.name,
        &Format::new().set_bold(),
    )?;
    for (row, line) in (0..column.len()).zip(1..) {
        let day = match &*column.cells {
            // Excel has no zones, so a time is given on its local clock.
            Cells::Times { ticks, zone, .. } if ticks[row] != NULL => {
                EPOCH + (ticks[row] + zone.as_ref().map_or(0, |zone| zone.offset(ticks[row]))) as f64 / DAY as f64
            }
            _ => f64::NAN,
        };
        match &*column.cells {
            Cells::Numbers(values) if values[row].is_finite() => sheet.write_number(line, place, values[row])?,
            Cells::Integers(values) if values[row].unsigned_abs() <= LARGEST_INTEGER => {
                sheet.write_number(line, place, values[row] as f64)?
            }
            _ if day >= FIRST_DAY => sheet.write_number_with_format(line, place, day, &time_format)?,
            _ => sheet.write_string(line, place, column.text(row))?,
        };
    }
    Ok(())
}

pub(super) fn write(table: &Table, out: &mut dyn Write) -> Result<()> {
    if table.rows() > MOST_ROWS || table.columns.len() > MOST_COLUMNS {
        let size = format!("{} rows and {} columns", table.rows(), table.columns.len());
        return Err(Error::limit(format!("a sheet cannot hold {size}; write .csv or .parquet")));
    }
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    let filled =
        table.columns.iter().zip(0..).try_for_each(|(column, place)| write_column(sheet, place, &column.typed()));
    let bytes = filled.and_then(|()| sheet.set_freeze_panes(1, 0).map(drop)).and_then(|()| workbook.save_to_buffer());
    Ok(out.write_all(&bytes.map_err(|cause| Error::limit(format!("cannot write the workbook: {cause}")))?)?)
}
