//! The container of every saved model: a header, and sections that each have a checksum.
//!
//! A large model is thus written and read a few sections at a time. `docs/model-file.md` describes the bytes.

mod lock;

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use foretide_codec::Fault;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub use lock::{Lock, lock};

use crate::{Error, ErrorKind, Result, write_atomically};

/// The version of the format that is written.
pub const VERSION: u32 = 2;

pub(crate) const MAGIC: &[u8; 8] = b"FORETIDE";
const HEADER_BYTES: usize = 16;
/// A section gets room for at most this many bytes before they have been read, whatever length it claims.
const TRUSTED_BYTES: u64 = 64 << 20;

/// What a model file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A forecaster of time series.
    Forecaster,
    /// A learner on a stream of events.
    Events,
}

impl Kind {
    fn tag(self) -> &'static [u8; 4] {
        match self {
            Self::Forecaster => b"FCST",
            Self::Events => b"EVNT",
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Forecaster => "a forecaster, as `fit` saves",
            Self::Events => "an event learner, as `learn` saves",
        }
    }

    fn header(self, version: u32) -> Vec<u8> {
        [MAGIC.as_slice(), &version.to_le_bytes(), self.tag()].concat()
    }
}

/// The content of each section of a file, in order. It ends after an error.
pub type Sections<'a> = &'a mut (dyn Iterator<Item = Result<Vec<u8>>> + Send);

/// A model that has a file.
pub trait Saved: Sized {
    /// What its file says that it holds.
    const KIND: Kind;

    /// The content of each section. None may be empty.
    fn sections(&self) -> impl Iterator<Item = Vec<u8>>;

    /// The model that these sections hold, if its parts agree.
    fn from_sections(sections: Sections<'_>) -> Result<Self>;

    /// The sections that hold the same model as this body of a file of format 1.
    fn from_format_1(body: &[u8]) -> foretide_codec::Result<Vec<Vec<u8>>>;
}

fn unusable(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::ModelFile, message.into())
}

fn damaged() -> Error {
    unusable("the model file is cut off or altered; restore a copy, or fit the model again")
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        unusable(format!("the stored content is not valid ({fault})"))
    }
}

/// It covers the header and the section's place too, so that neither can change unnoticed.
fn checksum(header: &[u8], index: u64, content: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(content, xxh3_64(header).wrapping_add(index)).to_le_bytes()
}

/// Writes a file of these sections.
pub fn write(kind: Kind, sections: &mut dyn Iterator<Item = Vec<u8>>, out: &mut dyn Write) -> Result<()> {
    let header = kind.header(VERSION);
    out.write_all(&header)?;
    // An empty section marks the end.
    for (index, content) in (0..).zip(sections.chain([Vec::new()])) {
        out.write_all(&(content.len() as u64).to_le_bytes())?;
        out.write_all(&content)?;
        out.write_all(&checksum(&header, index, &content))?;
    }
    Ok(())
}

fn read_bytes(input: &mut dyn Read, len: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(len.min(TRUSTED_BYTES) as usize);
    input.take(len).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == len { Ok(bytes) } else { Err(damaged()) }
}

fn read_section(input: &mut dyn Read, header: &[u8], index: u64) -> Result<Vec<u8>> {
    let len = read_bytes(input, 8)?.try_into().map(u64::from_le_bytes).map_err(|_| damaged())?;
    let content = read_bytes(input, len)?;
    if read_bytes(input, 8)? == checksum(header, index, &content) { Ok(content) } else { Err(damaged()) }
}

/// The kind and the format's version that the start of a file gives.
fn identify(start: &[u8]) -> Result<(Kind, u32)> {
    let Some(rest) = start.strip_prefix(MAGIC) else {
        return Err(unusable("this is not a Foretide model file; `fit` and `learn` save them"));
    };
    let (version, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
    let version = u32::from_le_bytes(*version);
    if version > VERSION {
        let message = format!("the model file has format {version}, and this Foretide reads up to {VERSION}");
        return Err(unusable(format!("{message}; upgrade it")));
    }
    let kind = [Kind::Forecaster, Kind::Events].into_iter().find(|kind| rest.starts_with(kind.tag()));
    Ok((kind.ok_or_else(damaged)?, version))
}

fn read_header(input: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut header = Vec::new();
    input.take(HEADER_BYTES as u64).read_to_end(&mut header).map(|_| header)
}

/// What the bytes of a model file hold.
pub fn kind(bytes: &[u8]) -> Result<Kind> {
    Ok(identify(bytes)?.0)
}

/// The file of format 1 that has this body. The service once stored such bodies bare.
pub fn format_1(kind: Kind, body: &[u8]) -> Vec<u8> {
    let mut bytes = [&kind.header(1), body].concat();
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

fn read<T: Saved>(input: &mut (dyn Read + Send)) -> Result<T> {
    let header = read_header(input)?;
    let (kind, version) = identify(&header)?;
    if kind != T::KIND {
        return Err(unusable(format!("the model file holds {}, not {}", kind.description(), T::KIND.description())));
    }
    if version == 1 {
        let mut bytes = header;
        input.read_to_end(&mut bytes)?;
        let whole = bytes.split_last_chunk().filter(|(rest, sum)| xxh3_64(rest).to_le_bytes() == **sum);
        let body = whole.and_then(|(rest, _)| rest.get(HEADER_BYTES..)).ok_or_else(damaged)?;
        let sections = T::from_format_1(body)?;
        drop(bytes);
        return T::from_sections(&mut sections.into_iter().map(Ok));
    }
    let mut has_ended = false;
    let mut sections = (0..).map_while(|index| {
        let section = (!has_ended).then(|| read_section(input, &header, index))?;
        has_ended = section.as_ref().map_or(true, Vec::is_empty);
        Some(section).filter(|section| !section.as_ref().is_ok_and(Vec::is_empty))
    });
    let model = T::from_sections(&mut sections)?;
    sections.next().map_or(Ok(model), |surplus| surplus.and(Err(damaged())))
}

/// The bytes of a model's file.
pub fn encode<T: Saved>(model: &T) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    write(T::KIND, &mut model.sections(), &mut bytes).map(|()| bytes)
}

/// Reads a model from the bytes of its file, of any format so far.
pub fn decode<T: Saved>(mut bytes: &[u8]) -> Result<T> {
    read(&mut bytes)
}

/// Finds out whether [`save`] could write there. It replaces nothing but a model or an empty file.
pub fn check_destination(path: &Path) -> Result<()> {
    crate::check_writable(path)?;
    let start = path.is_file().then(|| read_header(&mut File::open(path)?)).and_then(io::Result::ok);
    if start.is_some_and(|start| !start.is_empty() && !start.starts_with(MAGIC)) && !crate::atomic::is_stream(path) {
        let name = path.display();
        return Err(Error::settings(format!("{name} is not a model file, so it is not replaced; give another name")));
    }
    Ok(())
}

/// Writes a model's file, whole or not at all.
pub fn save<T: Saved>(model: &T, path: &Path) -> Result<()> {
    check_destination(path)?;
    write_atomically(path, |out| write(T::KIND, &mut model.sections(), out))
}

/// Reads a model's file, of any format so far.
pub fn load<T: Saved>(path: &Path) -> Result<T> {
    let file = File::open(path).map_err(|cause| Error::file("read", path, cause))?;
    read(&mut BufReader::new(file)).map_err(|error| error.in_file(&path.display().to_string()))
}
