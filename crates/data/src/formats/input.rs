//! Opening a file, a pipe or a buffer, and telling its format from its content.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{Encoding, Format, Typing, delimited, json, unpacking};
use crate::{Error, Result, Table};

pub(super) type ByteSource = Box<dyn Read + Send>;

/// Bytes that can be read more than once.
pub(super) struct Input {
    name: String,
    content: Content,
    sheet: Option<String>,
    encoding: Option<Encoding>,
}

enum Content {
    File(PathBuf),
    Memory(Bytes),
}

impl Input {
    /// A pipe cannot be read twice, so it is taken into memory.
    pub(super) fn open(path: &Path, encoding: Option<Encoding>) -> Result<Self> {
        let name = name_of(path);
        let (path, sheet) = file_and_sheet(path);
        if is_file(path) {
            return Ok(Self {
                name,
                content: Content::File(path.to_owned()),
                sheet: sheet.map(String::from),
                encoding,
            });
        }
        let bytes = read_all(open(path)?).map_err(|error| error.in_file(&name))?;
        Ok(Self { name, content: Content::Memory(bytes), sheet: None, encoding })
    }

    pub(super) fn memory(bytes: Vec<u8>) -> Self {
        Self { name: String::new(), content: Content::Memory(bytes.into()), sheet: None, encoding: None }
    }

    fn stream(&self) -> Result<(Format, ByteSource)> {
        let raw: ByteSource = match &self.content {
            Content::File(path) => open(path)?,
            Content::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
        };
        unwrap(raw, self.encoding).map_err(|error| error.in_file(&self.name))
    }

    pub(super) fn table(&self, format: Option<Format>, typing: Typing<'_>) -> Result<Table> {
        let (found, stream) = self.stream()?;
        // Damaged JSON looks like odd CSV, and only the name tells which complaint will help.
        let named = Format::for_output(self.name.as_ref()).ok();
        let named = named.filter(|named| found == Format::Csv && matches!(named, Format::Json | Format::JsonLines));
        let table = match format.or(named).unwrap_or(found) {
            Format::Csv | Format::Tsv => delimited::read(stream, || Ok(self.stream()?.1), None, typing),
            format => whole(format, stream, self.sheet.as_deref()),
        };
        let mut table = table.map_err(|error| error.in_file(&self.name))?;
        table.source.name.clone_from(&self.name);
        Ok(table)
    }
}

/// Reads a format that is held in memory to be parsed.
#[cfg_attr(not(feature = "xlsx"), expect(unused_variables))]
pub(super) fn whole(format: Format, stream: ByteSource, sheet: Option<&str>) -> Result<Table> {
    let bytes = read_all(stream)?;
    match format {
        #[cfg(feature = "parquet")]
        Format::Parquet => super::parquet::read(bytes),
        #[cfg(not(feature = "parquet"))]
        Format::Parquet => Err(Error::left_out("Parquet", "parquet")),
        #[cfg(feature = "xlsx")]
        Format::Xlsx => super::xlsx::read(bytes, sheet),
        #[cfg(not(feature = "xlsx"))]
        Format::Xlsx => Err(Error::left_out("Excel workbooks", "xlsx")),
        _ => json::read(&bytes, 0),
    }
}

pub(super) fn name_of(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

/// Takes `book.xlsx#Sales` apart.
pub(super) fn file_and_sheet(path: &Path) -> (&Path, Option<&str>) {
    let text = path.to_str().filter(|_| !path.exists()).unwrap_or("");
    match text.to_ascii_lowercase().find(".xlsx#").map(|at| text.split_at(at + ".xlsx".len())) {
        Some((file, sheet)) => (file.as_ref(), Some(&sheet[1..])),
        None => (path, None),
    }
}

pub(super) fn is_file(path: &Path) -> bool {
    path != Path::new("-") && path.is_file()
}

pub(super) fn open(path: &Path) -> Result<ByteSource> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(|cause| Error::file("read", path, cause))?))
}

fn read_all(mut stream: ByteSource) -> Result<Bytes> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

/// Undoes gzip, names the format, and turns text with a byte-order mark or an `encoding` into UTF-8.
pub(super) fn unwrap(raw: ByteSource, encoding: Option<Encoding>) -> Result<(Format, ByteSource)> {
    let (mut magic, mut stream) = peek(raw)?;
    if magic.starts_with(b"\x1f\x8b") {
        (magic, stream) = peek(Box::new(unpacking::gunzip(stream)))?;
    }
    match &magic[..] {
        b"PAR1" => return Ok((Format::Parquet, stream)),
        b"PK\x03\x04" => return Ok((Format::Xlsx, stream)),
        b"\xd0\xcf\x11\xe0" => {
            return Err(Error::data("this is an old or encrypted Excel workbook; save it as .xlsx or CSV"));
        }
        _ => {}
    }
    let mut text = BufReader::new(
        DecodeReaderBytesBuilder::new()
            .encoding(encoding.map(|it| it.0))
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(stream),
    );
    let mut start = Vec::new();
    while start.trim_ascii().len() < 2 && start.len() < 1 << 16 && !text.fill_buf()?.is_empty() {
        start.extend_from_slice(text.buffer());
        text.consume(text.buffer().len());
    }
    let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
    let format = match (marks.next(), marks.next()) {
        (Some(b'{'), Some(b'"')) => Format::JsonLines,
        (Some(b'['), Some(b'{' | b'[' | b']')) => Format::Json,
        _ => Format::Csv,
    };
    Ok((format, Box::new(Cursor::new(start).chain(text))))
}

fn peek(mut stream: ByteSource) -> Result<(Vec<u8>, ByteSource)> {
    let mut magic = Vec::new();
    stream.by_ref().take(4).read_to_end(&mut magic)?;
    Ok((magic.clone(), Box::new(Cursor::new(magic).chain(stream))))
}
