//! Reading a file or a pipe a few rows at a time.

use std::io::Read;
use std::path::Path;

use super::input::{self, ByteSource};
use super::records::Blocks;
use super::{Encoding, Format, delimited, folder, json};
use crate::{Result, Table};

type Blockwise = Box<dyn FnMut() -> Result<Option<Table>> + Send>;

/// An iterator over a file's rows, as tables of a bounded size whose errors name the file's own lines.
///
/// Delimited text, JSON lines and Parquet files are read in constant memory. From a pipe, a batch comes as soon as a
/// whole row has arrived. JSON arrays and workbooks are read whole first. The iterator ends after its first error.
pub struct Batches {
    name: String,
    next_block: Blockwise,
    block: Table,
    taken: usize,
    most_rows: usize,
}

impl Batches {
    /// Opens a file, or standard input if the path is `-`, to be read in batches of at most `most_rows` rows.
    pub fn open(path: &Path, most_rows: usize) -> Result<Self> {
        Self::open_in(path, None, most_rows)
    }

    /// [`Self::open`] for text that may not be UTF-8.
    pub fn open_in(path: &Path, encoding: Option<Encoding>, most_rows: usize) -> Result<Self> {
        let name = input::name_of(path);
        if path.is_dir() {
            let mut parts = folder::parts(path)?;
            return Self::start(name, Ok(Box::new(move || parts.next().transpose())), most_rows);
        }
        let (path, sheet) = input::file_and_sheet(path);
        let blocks = blockwise(input::open(path)?, input::is_file(path).then_some(path), sheet, encoding);
        Self::start(name, blocks, most_rows)
    }

    /// Reads any stream as a pipe.
    pub fn from_reader(reader: impl Read + Send + 'static, most_rows: usize) -> Result<Self> {
        Self::start(String::new(), blockwise(Box::new(reader), None, None, None), most_rows)
    }

    fn start(name: String, blocks: Result<Blockwise>, most_rows: usize) -> Result<Self> {
        let next_block = blocks.map_err(|error| error.in_file(&name))?;
        Ok(Self { name, next_block, block: Table::new(), taken: 0, most_rows: most_rows.max(1) })
    }
}

fn blockwise(
    stream: ByteSource,
    file: Option<&Path>,
    sheet: Option<&str>,
    encoding: Option<Encoding>,
) -> Result<Blockwise> {
    let (format, stream) = input::unwrap(stream, encoding)?;
    // Parquet's index is at its end, which only a plain file can seek to.
    #[cfg(feature = "parquet")]
    if let Some(blocks) = file.filter(|_| format == Format::Parquet).and_then(super::parquet::blocks) {
        return Ok(Box::new(blocks));
    }
    Ok(match format {
        Format::Csv | Format::Tsv => {
            let mut reader = delimited::Reader::open(stream, None, file.is_none())?;
            Box::new(move || reader.next())
        }
        Format::JsonLines => {
            let mut blocks = Blocks::new(stream, file.is_none());
            let mut lines = 0;
            Box::new(move || {
                let Some(block) = blocks.next()? else { return Ok(None) };
                let table = json::read(&block, lines)?;
                lines += memchr::memchr_iter(b'\n', &block).count();
                Ok(Some(table))
            })
        }
        _ => {
            let mut table = Some(input::whole(format, stream, sheet)?);
            Box::new(move || Ok(table.take()))
        }
    })
}

impl Iterator for Batches {
    type Item = Result<Table>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.taken >= self.block.rows() {
            match (self.next_block)() {
                Ok(block) => (self.block, self.taken) = (block?, 0),
                Err(error) => {
                    self.next_block = Box::new(|| Ok(None));
                    return Some(Err(error.in_file(&self.name)));
                }
            }
            self.block.source.name.clone_from(&self.name);
            self.block.drop_total();
        }
        let rows = self.taken..self.taken.saturating_add(self.most_rows);
        let batch =
            if self.block.rows() <= self.most_rows { self.block.clone() } else { self.block.slice(rows.clone()) };
        self.block.source.notes.clear();
        self.taken = rows.end;
        Some(Ok(batch))
    }
}
