//! Splitting delimited text into blocks of whole records, and records into fields.
//!
//! Quoting follows RFC 4180, with two leniencies: spaces may precede an opening quote, and a quote inside an unquoted
//! field is an ordinary character. Blocks can be parsed apart from each other, which is what lets threads share a file.

use std::borrow::Cow;
use std::io::{ErrorKind, Read};

use memchr::{memchr, memchr3, memrchr2};

use super::input::Stream;
use crate::{Error, Result, limits};

const BLOCK_BYTES: usize = 1 << 19;

/// A stream cut at the ends of records.
pub(super) struct Blocks {
    stream: Stream,
    pending: Vec<u8>,
    ended: bool,
    /// Whether to hand over each whole record as it arrives, and not wait for a full block.
    eager: bool,
    /// The field separator. Without one, quotes mean nothing and every line is a record.
    pub delimiter: Option<u8>,
}

impl Blocks {
    pub(super) fn new(stream: Stream, eager: bool) -> Self {
        Self { stream, pending: Vec::new(), ended: false, eager, delimiter: None }
    }

    /// The next whole records, or `None` at the end.
    pub(super) fn next(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            if self.ended {
                return Ok(Some(std::mem::take(&mut self.pending)).filter(|block| !block.is_empty()));
            }
            if let Some(end) = self.last_record_end() {
                let rest = self.pending.split_off(end);
                return Ok(Some(std::mem::replace(&mut self.pending, rest)));
            }
            if self.pending.len() > limits::ROW_BYTES {
                let limit = limits::ROW_BYTES >> 20;
                return Err(Error::limit(format!(
                    "a row is longer than {limit} MiB; look for a quote that is not closed"
                )));
            }
            self.read_more()?;
        }
    }

    /// Puts bytes back, to be returned before any others.
    pub(super) fn unread(&mut self, mut bytes: Vec<u8>) {
        bytes.append(&mut self.pending);
        self.pending = bytes;
    }

    fn read_more(&mut self) -> Result<()> {
        let held = self.pending.len();
        let wanted = if self.eager { 1 << 16 } else { BLOCK_BYTES }.max(held);
        self.pending.resize(held + wanted, 0);
        let mut filled = held;
        while !self.ended && filled < held + wanted && !(self.eager && filled > held) {
            match self.stream.read(&mut self.pending[filled..]) {
                Ok(0) => self.ended = true,
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        self.pending.truncate(filled);
        Ok(())
    }

    fn last_record_end(&self) -> Option<usize> {
        // A final carriage return may be half of a line end.
        let bytes = self.pending.strip_suffix(b"\r").unwrap_or(&self.pending);
        let line_end = |from: usize, to: usize| memrchr2(b'\n', b'\r', &bytes[from..to]).map(|at| from + at + 1);
        let (mut end, mut from) = (None, 0);
        while let Some(delimiter) = self.delimiter
            && let Some(quote) = memchr(b'"', &bytes[from..]).map(|at| from + at)
        {
            end = line_end(from, quote).or(end);
            let before = bytes[..quote].iter().rfind(|&&byte| byte != b' ');
            from = quote + 1;
            if before.is_none_or(|&byte| byte == delimiter || byte == b'\n' || byte == b'\r') {
                let Some(close) = closing_quote(bytes, from) else { return end };
                from = close + 1;
            }
        }
        line_end(from, bytes.len()).or(end)
    }
}

fn closing_quote(bytes: &[u8], mut from: usize) -> Option<usize> {
    loop {
        let quote = from + memchr(b'"', &bytes[from..])?;
        if bytes.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

/// The records of a block of text.
pub(super) struct Records<'a> {
    text: &'a str,
    delimiter: u8,
    /// The bytes consumed so far.
    pub position: usize,
    /// The lines consumed so far.
    pub lines: usize,
    /// Whether the last record opened a quote that never closed.
    pub unclosed: bool,
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, delimiter: u8) -> Self {
        Self { text, delimiter, position: 0, lines: 0, unclosed: false }
    }

    /// Replaces `fields` with those of the next record, trimmed. Returns false at the end.
    #[inline]
    pub(super) fn next(&mut self, fields: &mut Vec<Cow<'a, str>>) -> bool {
        let bytes = self.text.as_bytes();
        fields.clear();
        if self.position >= bytes.len() {
            return false;
        }
        loop {
            while bytes.get(self.position) == Some(&b' ') {
                self.position += 1;
            }
            fields.push(if bytes.get(self.position) == Some(&b'"') { self.quoted() } else { self.bare().into() });
            let end = bytes.get(self.position).copied();
            self.position = bytes.len().min(self.position + 1);
            if end != Some(self.delimiter) {
                self.position += usize::from(end == Some(b'\r') && bytes.get(self.position) == Some(&b'\n'));
                self.lines += 1;
                return true;
            }
        }
    }

    #[inline]
    fn bare(&mut self) -> &'a str {
        let rest = &self.text[self.position..];
        let length = memchr3(self.delimiter, b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
        self.position += length;
        rest[..length].trim_ascii_end()
    }

    fn quoted(&mut self) -> Cow<'a, str> {
        let start = self.position + 1;
        let close = closing_quote(self.text.as_bytes(), start);
        self.unclosed = close.is_none();
        let inner = &self.text[start..close.unwrap_or(self.text.len())];
        self.position = close.map_or(self.text.len(), |close| close + 1);
        let mut field = Cow::Borrowed(inner.trim_ascii());
        if memchr3(b'"', b'\n', b'\r', inner.as_bytes()).is_some() {
            self.lines += inner.matches(['\n', '\r']).count() - inner.matches("\r\n").count();
            field = field.replace("\"\"", "\"").into();
        }
        match self.bare() {
            "" => field,
            trailing => (field.into_owned() + trailing).into(),
        }
    }
}
