//! The stored forms of numbers, text and the standard containers.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rmp::{Marker, decode, encode};

use crate::wire::{self, marker, take};
use crate::{Fault, Result, Stored};

/// Long lists are mostly loaded to be added to, and moving each for its first new item would cost more than the rest.
const MOST_SPARE_ITEMS: usize = 8;

macro_rules! integers {
    ($write:ident as $wide:ty: $($type:ty),*) => {$(
        impl Stored for $type {
            fn write(&self, out: &mut Vec<u8>) {
                _ = encode::$write(out, *self as $wide);
            }

            fn read(input: &mut &[u8]) -> Result<Self> {
                decode::read_int(input).map_err(|_| Fault::new(concat!("expected a number that fits ", stringify!($type))))
            }
        }
    )*};
}

integers!(write_uint as u64: u8, u32, u64, usize);
integers!(write_sint as i64: i8, i64);

macro_rules! float {
    ($type:ty, $write:ident, $read:ident, $extension:literal) => {
        impl Stored for $type {
            fn write(&self, out: &mut Vec<u8>) {
                _ = encode::$write(out, *self);
            }

            fn read(input: &mut &[u8]) -> Result<Self> {
                decode::$read(input).map_err(|_| Fault::new(concat!("expected an ", stringify!($type))))
            }

            fn write_list(items: &[Self], out: &mut Vec<u8>) {
                let Ok(size) = size_of_val(items).try_into() else { return wire::write_items(items.iter(), out) };
                _ = encode::write_ext_meta(out, size, $extension);
                out.extend(items.iter().flat_map(|item| item.to_le_bytes()));
            }

            fn read_list(input: &mut &[u8]) -> Result<Vec<Self>> {
                if matches!(marker(input)?, Marker::FixArray(_) | Marker::Array16 | Marker::Array32) {
                    return wire::read_items(input);
                }
                let misfit = || Fault::new(concat!("expected a list of ", stringify!($type)));
                let header = decode::read_ext_meta(input).map_err(|_| misfit())?;
                match take(header.size as usize, input)?.as_chunks() {
                    (items, []) if header.typeid == $extension => {
                        let mut list = Vec::with_capacity(items.len() + (items.len() / 32).min(MOST_SPARE_ITEMS));
                        list.extend(items.iter().copied().map(Self::from_le_bytes));
                        Ok(list)
                    }
                    _ => Err(misfit()),
                }
            }
        }
    };
}

float!(f32, write_f32, read_f32, 1);
float!(f64, write_f64, read_f64, 2);

impl Stored for bool {
    fn write(&self, out: &mut Vec<u8>) {
        _ = encode::write_bool(out, *self);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        decode::read_bool(input).map_err(|_| Fault::new("expected true or false"))
    }
}

macro_rules! texts {
    ($($type:ty),*) => {$(
        impl Stored for $type {
            fn write(&self, out: &mut Vec<u8>) {
                wire::write_text(self, out);
            }

            fn read(input: &mut &[u8]) -> Result<Self> {
                str::from_utf8(wire::read_name(input)?).map(Self::from).map_err(Fault::new)
            }
        }
    )*};
}

texts!(String, Arc<str>);

/// Bytes that are stored as they are.
pub struct Bytes(pub Vec<u8>);

impl Stored for Bytes {
    fn write(&self, out: &mut Vec<u8>) {
        _ = encode::write_bin(out, &self.0);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        let len = decode::read_bin_len(input).map_err(|_| Fault::new("expected bytes"))?;
        Ok(Self(take(len as usize, input)?.to_vec()))
    }
}

impl<T: Stored> Stored for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Some(value) => value.write(out),
            None => out.push(Marker::Null.to_u8()),
        }
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        if marker(input)? == Marker::Null { take(1, input).map(|_| None) } else { T::read(input).map(Some) }
    }
}

macro_rules! pointers {
    ($($pointer:ident),*) => {$(
        impl<T: Stored> Stored for $pointer<T> {
            fn write(&self, out: &mut Vec<u8>) {
                T::write(self, out);
            }

            fn read(input: &mut &[u8]) -> Result<Self> {
                T::read(input).map(Self::new)
            }
        }
    )*};
}

pointers!(Box, Arc);

macro_rules! lists {
    ($($list:ty),*) => {$(
        impl<T: Stored> Stored for $list {
            fn write(&self, out: &mut Vec<u8>) {
                T::write_list(self, out);
            }

            fn read(input: &mut &[u8]) -> Result<Self> {
                T::read_list(input).map(Self::from)
            }
        }
    )*};
}

lists!(Vec<T>, Arc<[T]>);

impl<T: Stored> Stored for VecDeque<T> {
    fn write(&self, out: &mut Vec<u8>) {
        wire::write_items(self.iter(), out);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        T::read_list(input).map(Self::from)
    }
}

impl<T: Stored, const N: usize> Stored for [T; N] {
    fn write(&self, out: &mut Vec<u8>) {
        T::write_list(self, out);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        T::read_list(input)?.try_into().map_err(|_| Fault::new(format_args!("expected {N} items")))
    }
}

impl<A: Stored, B: Stored> Stored for (A, B) {
    fn write(&self, out: &mut Vec<u8>) {
        wire::write_len(2, out);
        self.0.write(out);
        self.1.write(out);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        if wire::read_len(input)? != 2 {
            return Err(Fault::new("expected a pair"));
        }
        Ok((A::read(input)?, B::read(input)?))
    }
}

impl<T: Stored + Clone> Stored for std::ops::Range<T> {
    fn write(&self, out: &mut Vec<u8>) {
        (self.start.clone(), self.end.clone()).write(out);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        Stored::read(input).map(|(start, end)| start..end)
    }
}

impl<K: Stored + Ord, V: Stored> Stored for BTreeMap<K, V> {
    fn write(&self, out: &mut Vec<u8>) {
        wire::write_record(self.len(), out);
        for (key, value) in self {
            key.write(out);
            value.write(out);
        }
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        (0..wire::read_record(input)?).map(|_| Ok((K::read(input)?, V::read(input)?))).collect()
    }
}
