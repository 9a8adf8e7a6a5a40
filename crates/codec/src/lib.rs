//! How values are stored. A *schema* gives each stored field its own name, apart from the type that holds it in memory.
//! Renaming a field then changes no file, and adding one does not compile until the schema says what becomes of it.
//!
//! The encoding is MessagePack. A list of floats is one extension value: its little-endian bytes, with type 1 for
//! `f32` and 2 for `f64`. A [`Document`] edits stored values without their types, which is how old formats migrate.
//!
//! ```
//! use foretide_codec::{Document, decode, encode, record};
//!
//! struct Line {
//!     slope: f32,
//!     residuals: Vec<f32>,
//! }
//! record!(Line { slope: "slope", residuals: "errors" });
//!
//! let bytes = encode(&Line { slope: 2.0, residuals: vec![0.5] });
//! let mut document = Document::new(&bytes);
//! assert_eq!(document.get("errors")?.read::<Vec<f32>>()?, [0.5]);
//! document.set("slope", Document::of(&3.0_f32))?;
//! assert_eq!(decode::<Line>(&encode(&document))?.slope, 3.0);
//! # Ok::<(), foretide_codec::Fault>(())
//! ```

mod document;
mod schema;
mod values;
pub mod wire;

use std::fmt;

pub use document::Document;
pub use values::Bytes;

/// A result whose error is a [`Fault`].
pub type Result<T> = std::result::Result<T, Fault>;

/// Why stored bytes are not the value that was expected, and in which field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault(Box<(Vec<String>, String)>);

impl Fault {
    /// A fault in the value that is being read.
    #[cold]
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(Box::new((Vec::new(), cause.to_string())))
    }

    /// The same fault, seen from the record that has this field.
    #[cold]
    #[must_use]
    pub fn within(mut self, field: &str) -> Self {
        self.0.0.insert(0, field.to_owned());
        self
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, cause) = &*self.0;
        if path.is_empty() { f.write_str(cause) } else { write!(f, "{}: {cause}", path.join(".")) }
    }
}

impl std::error::Error for Fault {}

/// A value with a stored form. Implement it with [`record!`], [`choice!`] or [`by_serde!`].
pub trait Stored: Sized {
    /// Appends its stored form.
    fn write(&self, out: &mut Vec<u8>);

    /// Reads one from the start of `input`, and moves past it.
    fn read(input: &mut &[u8]) -> Result<Self>;

    /// Appends a list of them.
    fn write_list(items: &[Self], out: &mut Vec<u8>) {
        wire::write_items(items.iter(), out);
    }

    /// Reads a list of them.
    fn read_list(input: &mut &[u8]) -> Result<Vec<Self>> {
        wire::read_items(input)
    }
}

/// The stored form of a value.
pub fn encode(value: &impl Stored) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.write(&mut bytes);
    bytes
}

/// The value whose stored form is all of `bytes`.
pub fn decode<T: Stored>(mut bytes: &[u8]) -> Result<T> {
    let value = T::read(&mut bytes)?;
    if bytes.is_empty() { Ok(value) } else { Err(Fault::new("bytes are left over")) }
}
