//! The encodings of text files.

use std::str::FromStr;

use crate::{Error, Result, words};

/// A text encoding, by any name that a browser knows it by, such as `windows-1252`, `latin1` or `shift_jis`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding(pub(super) &'static encoding_rs::Encoding);

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let advice = "use a name like utf-8, windows-1252, latin1 or shift_jis";
        let unknown = || Error::settings(format!("unknown encoding {}; {advice}", words::quote(name)));
        encoding_rs::Encoding::for_label_no_replacement(name.as_bytes()).map(Self).ok_or_else(unknown)
    }
}

impl Encoding {
    /// Whether text in it can be read as it is.
    pub fn is_utf8(self) -> bool {
        self.0 == encoding_rs::UTF_8
    }

    /// Some bytes as text. A byte-order mark overrules the encoding.
    pub fn decode(self, bytes: &[u8]) -> std::borrow::Cow<'_, str> {
        self.0.decode(bytes).0
    }
}
