//! The pieces of MessagePack that schemas are made of.

use rmp::{Marker, decode, encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Fault, Result, Stored};

/// A list gets room for at most this many items before they have been read, whatever length it claims.
const TRUSTED_ITEMS: usize = 4096;

/// Begins a record of so many fields. Writing to memory cannot fail.
pub fn write_record(fields: usize, out: &mut Vec<u8>) {
    _ = encode::write_map_len(out, fields as u32);
}

/// The number of fields of the record that begins here.
pub fn read_record(input: &mut &[u8]) -> Result<usize> {
    Ok(decode::read_map_len(input).map_err(|_| Fault::new("expected a record"))? as usize)
}

/// Appends a name and its value.
pub fn write_field(name: &str, value: &impl Stored, out: &mut Vec<u8>) {
    write_text(name, out);
    value.write(out);
}

/// Reads the value of the field `name`.
pub fn read_field<T: Stored>(name: &str, input: &mut &[u8]) -> Result<T> {
    T::read(input).map_err(|fault| fault.within(name))
}

/// Appends text.
pub fn write_text(text: &str, out: &mut Vec<u8>) {
    _ = encode::write_str(out, text);
}

/// The bytes of the text that begins here.
pub fn read_name<'a>(input: &mut &'a [u8]) -> Result<&'a [u8]> {
    let len = decode::read_str_len(input).map_err(|_| Fault::new("expected text"))?;
    take(len as usize, input)
}

/// The name of a choice's variant. One with a value is a record of that one field.
pub fn read_variant<'a>(input: &mut &'a [u8]) -> Result<&'a [u8]> {
    if marker(input)? == Marker::FixMap(1) {
        read_record(input)?;
    }
    read_name(input)
}

/// The fault of a name that the schema lacks.
pub fn unknown(name: &[u8]) -> Fault {
    Fault::new(format_args!("{:?} is unknown", String::from_utf8_lossy(&name[..name.len().min(40)])))
}

/// The fault of a field that the bytes lack.
pub fn absent(name: &str) -> Fault {
    Fault::new(format_args!("{name:?} is absent"))
}

/// Begins a list of so many items.
pub fn write_len(len: usize, out: &mut Vec<u8>) {
    _ = encode::write_array_len(out, len as u32);
}

/// The number of items of the list that begins here.
pub fn read_len(input: &mut &[u8]) -> Result<usize> {
    Ok(decode::read_array_len(input).map_err(|_| Fault::new("expected a list"))? as usize)
}

/// Appends a list, item by item.
pub fn write_items<'a, T: Stored + 'a>(items: impl ExactSizeIterator<Item = &'a T>, out: &mut Vec<u8>) {
    write_len(items.len(), out);
    items.for_each(|item| item.write(out));
}

/// Reads a list, item by item.
pub fn read_items<T: Stored>(input: &mut &[u8]) -> Result<Vec<T>> {
    let len = read_len(input)?;
    let mut items = Vec::with_capacity(len.min(TRUSTED_ITEMS));
    for _ in 0..len {
        items.push(T::read(input)?);
    }
    Ok(items)
}

/// Appends a value as serde names it.
pub fn write_serde(value: &impl Serialize, out: &mut Vec<u8>) {
    rmp_serde::encode::write_named(out, value).expect("settings have known lengths, and memory takes every write");
}

/// Reads a value as serde names it.
pub fn read_serde<T: DeserializeOwned>(input: &mut &[u8]) -> Result<T> {
    rmp_serde::from_slice(read_raw(input)?).map_err(Fault::new)
}

pub(crate) fn marker(input: &[u8]) -> Result<Marker> {
    input.first().map(|&byte| Marker::from_u8(byte)).ok_or_else(|| Fault::new("it ends too soon"))
}

pub(crate) fn take<'a>(len: usize, input: &mut &'a [u8]) -> Result<&'a [u8]> {
    input.split_off(..len).ok_or_else(|| Fault::new("it ends too soon"))
}

/// The bytes of one whole value of any kind.
pub(crate) fn read_raw<'a>(input: &mut &'a [u8]) -> Result<&'a [u8]> {
    let all = *input;
    let mut pending = 1_u64;
    while pending > 0 {
        pending -= 1;
        let skipped = match marker(input)? {
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                pending += 2 * read_record(input)? as u64;
                0
            }
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                pending += read_len(input)? as u64;
                0
            }
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => read_name(input).map(|_| 0)?,
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => decode::read_bin_len(input).map_err(Fault::new)?,
            Marker::FixPos(_) | Marker::FixNeg(_) | Marker::Null | Marker::True | Marker::False => 1,
            Marker::U8 | Marker::I8 => 2,
            Marker::U16 | Marker::I16 => 3,
            Marker::U32 | Marker::I32 | Marker::F32 => 5,
            Marker::U64 | Marker::I64 | Marker::F64 => 9,
            _ => decode::read_ext_meta(input).map_err(Fault::new)?.size,
        };
        take(skipped as usize, input)?;
    }
    Ok(&all[..all.len() - input.len()])
}
