//! Stored values without their types.

use std::borrow::Cow;

use rmp::Marker;

use crate::{Fault, Result, Stored, decode, encode, wire};

/// A stored value that can be edited by the names of its fields. Only the parts that are touched are taken apart, so
/// long lists of numbers cost no memory.
#[derive(Clone, Debug)]
pub enum Document<'a> {
    /// A value as it is stored.
    Raw(Cow<'a, [u8]>),
    /// Named fields.
    Record(Vec<(String, Self)>),
    /// Items in order.
    List(Vec<Self>),
}

impl<'a> Document<'a> {
    /// The value that `bytes` hold.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self::Raw(bytes.into())
    }

    /// The stored form of a value.
    pub fn of(value: &impl Stored) -> Self {
        Self::Raw(encode(value).into())
    }

    /// No value, as `None` is stored.
    pub fn nil() -> Self {
        Self::of(&None::<bool>)
    }

    /// A record of these fields.
    pub fn record<const N: usize>(fields: [(&str, Self); N]) -> Self {
        Self::Record(fields.map(|(name, value)| (name.to_owned(), value)).into())
    }

    /// It as a value of some type.
    pub fn read<T: Stored>(&self) -> Result<T> {
        match self {
            Self::Raw(bytes) => decode(bytes),
            _ => decode(&encode(self)),
        }
    }

    /// Itself, unless it is [nil](Self::nil).
    pub fn present(&mut self) -> Option<&mut Self> {
        let is_nil = matches!(self, Self::Raw(bytes) if wire::marker(bytes) == Ok(Marker::Null));
        (!is_nil).then_some(self)
    }

    /// Its fields, if it is a record.
    pub fn fields(&mut self) -> Result<&mut Vec<(String, Self)>> {
        if let Self::Raw(bytes) = self {
            let mut parts = parts(bytes, |input| Ok(2 * wire::read_record(input)?))?.into_iter();
            let pairs = std::iter::from_fn(|| parts.next().zip(parts.next()));
            *self = Self::Record(pairs.map(|(name, value)| Ok((name.read()?, value))).collect::<Result<_>>()?);
        }
        if let Self::Record(fields) = self { Ok(fields) } else { Err(Fault::new("expected a record")) }
    }

    /// Its items, if it is a list.
    pub fn items(&mut self) -> Result<&mut Vec<Self>> {
        if let Self::Raw(bytes) = self {
            *self = Self::List(parts(bytes, wire::read_len)?);
        }
        if let Self::List(items) = self { Ok(items) } else { Err(Fault::new("expected a list")) }
    }

    /// The value of a choice, if it is of this variant.
    pub fn variant(&mut self, name: &str) -> Option<&mut Self> {
        self.get(name).ok()
    }

    /// One field.
    pub fn get(&mut self, name: &str) -> Result<&mut Self> {
        let field = self.fields()?.iter_mut().find(|field| field.0 == name);
        field.map(|field| &mut field.1).ok_or_else(|| wire::absent(name))
    }

    /// Removes a field, and returns it.
    pub fn take(&mut self, name: &str) -> Result<Self> {
        let fields = self.fields()?;
        let index = fields.iter().position(|field| field.0 == name).ok_or_else(|| wire::absent(name))?;
        Ok(fields.remove(index).1)
    }

    /// Adds a field, or replaces it.
    pub fn set(&mut self, name: &str, value: Self) -> Result<()> {
        let fields = self.fields()?;
        fields.retain(|field| field.0 != name);
        fields.push((name.to_owned(), value));
        Ok(())
    }
}

/// The values inside a record or a list, whose `header` gives their number.
fn parts<'a>(bytes: &Cow<'a, [u8]>, header: fn(&mut &[u8]) -> Result<usize>) -> Result<Vec<Document<'a>>> {
    let mut input = &bytes[..];
    let count = header(&mut input)?;
    let part = |_| {
        let start = bytes.len() - input.len();
        let part = wire::read_raw(&mut input)?;
        Ok(Document::Raw(match bytes {
            Cow::Borrowed(all) => all[start..start + part.len()].into(),
            Cow::Owned(_) => part.to_vec().into(),
        }))
    };
    (0..count).map(part).collect()
}

impl Stored for Document<'_> {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Raw(bytes) => out.extend_from_slice(bytes),
            Self::Record(fields) => {
                wire::write_record(fields.len(), out);
                fields.iter().for_each(|(name, value)| wire::write_field(name, value, out));
            }
            Self::List(items) => items.write(out),
        }
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        Ok(Self::Raw(wire::read_raw(input)?.to_vec().into()))
    }
}
