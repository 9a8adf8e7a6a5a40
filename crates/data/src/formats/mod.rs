//! Tables in and out of files.

#[cfg(feature = "arrow")]
mod arrow;
mod batch_output;
mod batches;
mod delimited;
mod dialect;
mod encoding;
mod folder;
mod header;
mod input;
mod json;
#[cfg(feature = "arrow")]
mod pandas;
#[cfg(feature = "parquet")]
mod parquet;
mod records;
mod render;
mod text_output;
mod unpacking;
#[cfg(feature = "xlsx")]
mod xlsx;
#[cfg(feature = "xlsx")]
mod xlsx_output;

use std::io::Write;
use std::path::Path;

pub use batches::Batches;
pub(crate) use delimited::Typing;
pub use encoding::Encoding;
use input::Input;

use crate::{Error, Result, Table, write_atomically};

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Delimited text. Commas are written; commas, semicolons, tabs and pipes are read.
    Csv,
    /// Delimited text, written with tabs.
    Tsv,
    /// A JSON array of objects.
    Json,
    /// One JSON object to a line.
    JsonLines,
    /// Apache Parquet.
    Parquet,
    /// An Excel workbook.
    Xlsx,
}

impl Format {
    /// The format in which [`Table::write`] writes a path. A path without an extension gets CSV.
    ///
    /// # Errors
    /// If the extension is that of no format that can be written.
    pub fn for_output(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "csv" | "txt" | "" => Ok(Self::Csv),
            "tsv" => Ok(Self::Tsv),
            "json" => Ok(Self::Json),
            "jsonl" | "ndjson" => Ok(Self::JsonLines),
            "parquet" | "pq" => Ok(Self::Parquet),
            "xlsx" => Ok(Self::Xlsx),
            _ => Err(Error::settings(format!(
                "cannot write a table to {}; end the name in .csv, .tsv, .json, .jsonl, .parquet or .xlsx",
                path.display()
            ))),
        }
    }
}

impl Table {
    /// Reads a file, a folder of Parquet files, or standard input if the path is `-`. The content tells the format, and
    /// may be gzipped.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_in(path, None)
    }

    /// [`Self::read`] for text that may not be UTF-8.
    pub fn read_in(path: &Path, encoding: Option<Encoding>) -> Result<Self> {
        Self::read_typed(path, encoding, Typing::Verbatim)
    }

    /// Reads a file that will become a panel, parsing plain numbers and times on the way to save memory.
    pub(crate) fn read_typed(path: &Path, encoding: Option<Encoding>, typing: Typing<'_>) -> Result<Self> {
        if !path.is_dir() {
            return Input::open(path, encoding)?.table(None, typing);
        }
        let mut table = Self::gather(folder::parts(path)?)?;
        table.source.name = input::name_of(path);
        Ok(table)
    }

    /// Reads a file held in memory.
    pub fn from_bytes(bytes: &[u8], format: Format) -> Result<Self> {
        Input::memory(bytes.to_vec()).table(Some(format), Typing::Verbatim)
    }

    /// Writes a file atomically, in the format that its [extension](Format::for_output) names.
    pub fn write(&self, path: &Path) -> Result<()> {
        let format = Format::for_output(path)?;
        write_atomically(path, |out| self.write_as(format, out))
    }

    /// Writes the table in the given format.
    pub fn write_as(&self, format: Format, mut out: impl Write) -> Result<()> {
        match format {
            Format::Csv => text_output::delimited(self, ',', true, &mut out),
            Format::Tsv => text_output::delimited(self, '\t', true, &mut out),
            Format::Json => text_output::json_array(self, &mut out),
            Format::JsonLines => text_output::json_lines(self, &mut out),
            #[cfg(feature = "parquet")]
            Format::Parquet => parquet::write(self, &mut out),
            #[cfg(not(feature = "parquet"))]
            Format::Parquet => Err(Error::left_out("Parquet", "parquet")),
            #[cfg(feature = "xlsx")]
            Format::Xlsx => xlsx_output::write(self, &mut out),
            #[cfg(not(feature = "xlsx"))]
            Format::Xlsx => Err(Error::left_out("Excel workbooks", "xlsx")),
        }
    }

    /// Writes CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe.
    pub fn write_csv(&self, out: impl Write) -> Result<()> {
        self.write_as(Format::Csv, out)
    }

    /// Writes CSV without the header, to continue what [`write_csv`](Self::write_csv) began.
    pub fn write_csv_rows(&self, mut out: impl Write) -> Result<()> {
        text_output::delimited(self, ',', false, &mut out)
    }

    /// Writes a JSON array with one object for each row.
    pub fn write_json(&self, out: impl Write) -> Result<()> {
        self.write_as(Format::Json, out)
    }
}
