//! Splitting delimited text into blocks of whole records, and records into fields.
//!
//! Quoting follows RFC 4180, with two leniencies: spaces may precede an opening quote, and a quote inside an unquoted
//! field is an ordinary character. Blocks can be parsed apart from each other, which is what lets threads share a file.

use std::borrow::Cow;
use std::io::{ErrorKind, Read};

use memchr::{memchr, memchr3, memrchr2};

use super::input::ByteSource;
use crate::{Error, Result, limits};

const BLOCK_BYTES: usize = 1 << 19;

/// A stream cut at the ends of records.
pub(super) struct Blocks {
    stream: ByteSource,
    pending: Vec<u8>,
    ended: bool,
    /// Whether to hand over each whole record as it arrives, and not wait for a full block.
    eager: bool,
    /// The field separator. Without one, quotes mean nothing and every line is a record.
    pub delimiter: Option<u8>,
}

impl Blocks {
    pub(super) fn new(stream: ByteSource, eager: bool) -> Self {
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
    /// The byte at which the next record begins.
    pub position: usize,
    /// One bit for each of the 64 bytes from `window` on, set where a field could end.
    ends: u64,
    window: usize,
    /// The lines consumed so far.
    pub lines: usize,
    /// Whether the last field opened a quote that never closed.
    pub unclosed: bool,
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, delimiter: u8) -> Self {
        let ends = field_ends(text.as_bytes(), delimiter);
        Self { text, delimiter, position: 0, ends, window: 0, lines: 0, unclosed: false }
    }

    /// The fields of the next record, trimmed, or `None` at the end.
    pub(super) fn next(&mut self) -> Option<Vec<String>> {
        let mut fields = Vec::new();
        self.visit(|field| fields.push(field.to_owned())).then_some(fields)
    }

    /// Hands each field of the next record to `take`. Returns false at the end.
    #[inline]
    pub(super) fn visit(&mut self, mut take: impl FnMut(&str)) -> bool {
        let bytes = self.text.as_bytes();
        if self.position >= bytes.len() {
            return false;
        }
        loop {
            while bytes.get(self.position) == Some(&b' ') {
                self.position += 1;
            }
            let unquoted;
            take(if bytes.get(self.position) == Some(&b'"') {
                unquoted = self.quoted();
                &unquoted
            } else {
                self.bare()
            });
            let end = bytes.get(self.position).copied();
            self.position = bytes.len().min(self.position + 1);
            if end != Some(self.delimiter) {
                self.position += usize::from(end == Some(b'\r') && bytes.get(self.position) == Some(&b'\n'));
                self.lines += 1;
                return true;
            }
        }
    }

    #[inline(always)]
    fn bare(&mut self) -> &'a str {
        let start = self.position;
        loop {
            if self.position - self.window >= 64 {
                self.window = self.position;
                self.ends = field_ends(&self.text.as_bytes()[self.window..], self.delimiter);
            }
            let ahead = self.ends >> (self.position - self.window);
            if ahead != 0 {
                self.position += ahead.trailing_zeros() as usize;
                return self.text[start..self.position].trim_ascii_end();
            }
            self.position = self.window + 64;
        }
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

/// One bit for each of the first 64 bytes, set at separators, at line ends and past the end.
///
/// Fields are too short for a search to repay its start-up cost. The comparisons here compile to vector instructions.
fn field_ends(bytes: &[u8], delimiter: u8) -> u64 {
    let window: [u8; 64] = bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [b'\n'; 64];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    });
    let flags: [u8; 64] = std::array::from_fn(|at| {
        u8::from(window[at] == delimiter) | u8::from(window[at] == b'\n') | u8::from(window[at] == b'\r')
    });
    // The product gathers the lowest bit of each of eight bytes into the top byte.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |ends, eight| ends << 8 | gather(eight))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads a few bytes at a time, so that blocks end everywhere.
    struct Trickle(std::io::Cursor<Vec<u8>>, fastrand::Rng);

    impl Read for Trickle {
        fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
            let most = self.1.usize(1..100).min(out.len());
            self.0.read(&mut out[..most])
        }
    }

    fn field(rng: &mut fastrand::Rng, delimiter: char) -> String {
        let marks = ['a', '7', 'é', '.', ' ', '"', '\n', '\r', ',', ';', '\t', '|'];
        let longest = if rng.u8(..10) == 0 { 150 } else { 6 };
        let text: String = (0..rng.usize(..longest)).map(|_| marks[rng.usize(..marks.len())]).collect();
        match rng.bool() {
            true => format!("\"{}\"", text.replace('"', "\"\"")),
            // A quote within a bare field is an ordinary character to both readers.
            false => text.replace(['\n', '\r', delimiter], "").trim_start_matches([' ', '"']).to_owned(),
        }
    }

    #[test]
    fn it_splits_as_the_csv_crate_does() {
        for seed in 0..2000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let delimiter = rng.choice(*b",;\t|").unwrap();
            let mut text = String::new();
            for _ in 0..rng.usize(..20) {
                let fields = Vec::from_iter((0..rng.usize(1..6)).map(|_| field(&mut rng, delimiter.into())));
                text += &(fields.join(&char::from(delimiter).to_string()) + rng.choice(["\n", "\r\n", "\r"]).unwrap());
            }
            text += &field(&mut rng, delimiter.into());

            let mut reader = csv::ReaderBuilder::new()
                .delimiter(delimiter)
                .has_headers(false)
                .flexible(true)
                .from_reader(text.as_bytes());
            let trimmed =
                |record: csv::StringRecord| Vec::from_iter(record.iter().map(|field| field.trim_ascii().to_owned()));
            let theirs = Vec::from_iter(reader.records().map(|record| trimmed(record.unwrap())));
            let mut blocks = Blocks::new(Box::new(Trickle(std::io::Cursor::new(text.clone().into()), rng)), true);
            blocks.delimiter = Some(delimiter);
            let mut ours = Vec::new();
            while let Some(block) = blocks.next().unwrap() {
                let mut records = Records::new(str::from_utf8(&block).unwrap(), delimiter);
                ours.extend(
                    std::iter::from_fn(|| records.next())
                        .map(|fields| Vec::from_iter(fields.iter().map(|it| it.trim_ascii().to_owned()))),
                );
            }
            let filled =
                |records: Vec<Vec<String>>| Vec::from_iter(records.into_iter().filter(|fields| *fields != [""]));
            assert_eq!(filled(ours), filled(theirs), "seed {seed}: {text:?}");
        }
    }
}
