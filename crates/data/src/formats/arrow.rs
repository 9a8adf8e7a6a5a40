//! Tables to and from Arrow record batches.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, BooleanArray, DictionaryArray, LargeStringArray, PrimitiveArray, RecordBatch, RecordBatchOptions,
    StringArray, StringViewArray, downcast_integer_array, new_empty_array, new_null_array,
};
use arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};
use rayon::prelude::*;

use crate::calendar::Zone;
use crate::calendar::civil::{self, DAY, SECOND, Style};
use crate::table::{Cells, Column, Interner, NULL, Source, Texts, is_integral};
use crate::{Error, Result, Table, words};

pub(super) const UUID: &str = "arrow.uuid";

impl Table {
    /// Copies record batches that share a schema. Columns of lists, structs and the like are left out with a note.
    pub fn from_arrow(schema: &Schema, batches: &[RecordBatch]) -> Result<Self> {
        if batches.iter().any(|batch| batch.schema_ref().fields() != schema.fields()) {
            return Err(Error::data("the record batches do not all have the same columns"));
        }
        Self::from_fields(schema.fields(), batches)
    }

    pub(super) fn from_fields(fields: &Fields, batches: &[RecordBatch]) -> Result<Self> {
        // Without its times, a table would be forecast in the order of its rows.
        for field in fields {
            if let DataType::Timestamp(_, Some(zone)) = unpacked(field.data_type()) {
                let column = words::quote(field.name());
                Zone::new(zone).map_err(|cause| Error::data(format!("column {column}: {cause}")))?;
            }
        }
        let read = |(index, field): (usize, &Arc<Field>)| {
            let arrays = batches.iter().map(|batch| batch.column(index).clone());
            let mut all = cells(&new_empty_array(field.data_type()))?;
            let mut interner = Interner::default();
            for array in arrays {
                match (&mut all, cells(&array)?) {
                    (Cells::Numbers(all), Cells::Numbers(more)) => all.extend(more),
                    (Cells::Integers(all), Cells::Integers(more)) => all.extend(more),
                    (Cells::Times { ticks: all, .. }, Cells::Times { ticks: more, .. }) => all.extend(more),
                    (Cells::Text(all), Cells::Text(more)) => interner.append(all, &more),
                    _ => return None,
                }
            }
            Some(match extended(field, &all) {
                Some(cells) => Column {
                    declared: matches!(cells, Cells::Text(_)).then_some(DataType::Utf8),
                    ..Column::new(field.name(), cells)
                },
                None => {
                    Column { declared: Some(unpacked(field.data_type()).clone()), ..Column::new(field.name(), all) }
                }
            })
        };
        let columns: Vec<_> = fields.par_iter().enumerate().map(read).collect();
        let mut source = Source::default();
        for (field, _) in fields.iter().zip(&columns).filter(|(_, column)| column.is_none()) {
            source
                .notes
                .push(format!("left aside column {} of type {}", words::quote(field.name()), field.data_type()).into());
        }
        Ok(Self::from_columns(columns.into_iter().flatten().collect(), source))
    }

    /// Copies the table into one record batch. Columns that came from Arrow get their types back.
    pub fn to_arrow(&self) -> Result<RecordBatch> {
        let arrays: Vec<ArrayRef> = self.columns.par_iter().map(|column| array(&column.typed())).collect();
        let field = |(column, array): (&Column, &ArrayRef)| Field::new(&column.name, array.data_type().clone(), true);
        let schema = Schema::new(self.columns.iter().zip(&arrays).map(field).collect::<Vec<_>>());
        let options = RecordBatchOptions::new().with_row_count(Some(self.rows()));
        RecordBatch::try_new_with_options(schema.into(), arrays, &options)
            .map_err(|cause| Error::data(cause.to_string()))
    }
}

/// The type of the values of an array that packs them, where results do not keep the packing.
fn unpacked(declared: &DataType) -> &DataType {
    match declared {
        DataType::RunEndEncoded(_, values) => values.data_type(),
        DataType::Dictionary(_, values) if values.is_temporal() => values,
        _ => declared,
    }
}

/// The cells of an extension type, from those of its storage.
fn extended(field: &Field, cells: &Cells) -> Option<Cells> {
    let (Some(UUID), Cells::Text(digits)) = (field.extension_type_name(), cells) else {
        return super::pandas::periods(field, cells);
    };
    let dashed = |digits: &str| {
        let groups = [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| digits.get(group));
        Vec::from_iter(groups.into_iter().flatten()).join("-")
    };
    let mut texts = Texts::default();
    digits.labels().for_each(|label| _ = texts.add_label(&dashed(label)));
    texts.codes.clone_from(&digits.codes);
    Some(Cells::Text(texts))
}

/// The cells of `values` at each of some rows. `None` is an empty one.
fn picked(values: &dyn Array, rows: impl Iterator<Item = Option<usize>>) -> Option<Cells> {
    let mut column = Column::new("", cells(values)?);
    let empty = column.len();
    column.append(&Column::new("", cells(&new_null_array(values.data_type(), 1))?));
    Some(Arc::unwrap_or_clone(column.select(rows.map(|row| row.unwrap_or(empty))).cells))
}

fn runs<T: RunEndIndexType>(array: &dyn Array) -> Option<Cells> {
    let runs = array.as_run::<T>();
    picked(runs.values(), (0..runs.len()).map(|row| Some(runs.get_physical_index(row))))
}

fn seconds<T: ArrowPrimitiveType<Native = i64>>(array: &dyn Array, per_second: f64) -> Cells {
    numbers::<T>(array, |count| count as f64 / per_second)
}

fn values<T: ArrowPrimitiveType, V: Copy>(array: &dyn Array, null: V, convert: impl Fn(T::Native) -> V) -> Vec<V> {
    array.as_primitive::<T>().iter().map(|value| value.map_or(null, &convert)).collect()
}

fn numbers<T: ArrowPrimitiveType>(array: &dyn Array, convert: impl Fn(T::Native) -> f64) -> Cells {
    let finite = |value: f64| if value.is_finite() { value } else { f64::NAN };
    Cells::Numbers(values::<T, _>(array, f64::NAN, |value| finite(convert(value))))
}

fn texts<S: AsRef<str> + Default>(cells: impl Iterator<Item = Option<S>>) -> Cells {
    Cells::Text(cells.map(Option::unwrap_or_default).collect())
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// Older writers store text as plain bytes. Other bytes may be ids, which a lossy decoding would merge.
fn labels<'a>(cells: impl Iterator<Item = Option<&'a [u8]>>) -> Cells {
    let label = |bytes| str::from_utf8(bytes).map_or_else(|_| format!("0x{}", hexadecimal(bytes)), String::from);
    texts(cells.map(|cell| cell.map(label)))
}

fn digits<T: ArrowPrimitiveType<Native: ToString>>(array: &dyn Array) -> Cells {
    texts(array.as_primitive::<T>().iter().map(|n| n.map(|n| n.to_string())))
}

fn times_of_day<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array, unit: TimeUnit) -> Cells {
    let spell = |count: T::Native| civil::datetime(to_micros(count.into(), unit)).time().to_string();
    texts(array.as_primitive::<T>().iter().map(|count| count.map(spell)))
}

fn to_micros(count: i64, unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => count.saturating_mul(SECOND),
        TimeUnit::Millisecond => count.saturating_mul(1000),
        TimeUnit::Microsecond => count,
        TimeUnit::Nanosecond => count.div_euclid(1000),
    }
}

/// `None` for a type that can play no role.
fn cells(array: &dyn Array) -> Option<Cells> {
    let dates = |ticks| Cells::Times { ticks, zone: None, style: Style::Date };
    Some(match array.data_type() {
        DataType::Null => Cells::Numbers(vec![f64::NAN; array.len()]),
        DataType::Float64 => numbers::<Float64Type>(array, |value| value),
        DataType::Float32 => numbers::<Float32Type>(array, f64::from),
        DataType::Float16 => numbers::<Float16Type>(array, f64::from),
        // Warehouses export every integer as a decimal, and a float would merge long ids.
        DataType::Decimal64(_, 0) => digits::<Decimal64Type>(array),
        DataType::Decimal128(_, 0) => digits::<Decimal128Type>(array),
        DataType::Decimal32(_, scale) => {
            numbers::<Decimal32Type>(array, |n| f64::from(n) / 10f64.powi((*scale).into()))
        }
        DataType::Decimal64(_, scale) => numbers::<Decimal64Type>(array, |n| n as f64 / 10f64.powi((*scale).into())),
        DataType::Decimal128(_, scale) => numbers::<Decimal128Type>(array, |n| n as f64 / 10f64.powi((*scale).into())),
        DataType::Decimal256(_, 0) => digits::<Decimal256Type>(array),
        DataType::Decimal256(_, scale) => {
            numbers::<Decimal256Type>(array, |n| format!("{n}e{}", -i16::from(*scale)).parse().unwrap_or(f64::NAN))
        }
        DataType::Duration(TimeUnit::Second) => seconds::<DurationSecondType>(array, 1.0),
        DataType::Duration(TimeUnit::Millisecond) => seconds::<DurationMillisecondType>(array, 1e3),
        DataType::Duration(TimeUnit::Microsecond) => seconds::<DurationMicrosecondType>(array, 1e6),
        DataType::Duration(TimeUnit::Nanosecond) => seconds::<DurationNanosecondType>(array, 1e9),
        DataType::RunEndEncoded(ends, _) => match ends.data_type() {
            DataType::Int16 => runs::<Int16Type>(array)?,
            DataType::Int32 => runs::<Int32Type>(array)?,
            _ => runs::<Int64Type>(array)?,
        },
        // Hashed ids fill all 64 bits.
        DataType::UInt64 => digits::<UInt64Type>(array),
        DataType::Boolean => {
            texts(array.as_boolean().iter().map(|flag| flag.map(|f| if f { "true" } else { "false" })))
        }
        DataType::Utf8 => texts(array.as_string::<i32>().iter()),
        DataType::LargeUtf8 => texts(array.as_string::<i64>().iter()),
        DataType::Utf8View => texts(array.as_string_view().iter()),
        DataType::Binary => labels(array.as_binary::<i32>().iter()),
        DataType::LargeBinary => labels(array.as_binary::<i64>().iter()),
        DataType::BinaryView => labels(array.as_binary_view().iter()),
        DataType::FixedSizeBinary(_) => texts(array.as_fixed_size_binary().iter().map(|id| id.map(hexadecimal))),
        DataType::Date32 => dates(values::<Date32Type, _>(array, NULL, |days| i64::from(days).saturating_mul(DAY))),
        DataType::Date64 => dates(values::<Date64Type, _>(array, NULL, |millis| millis.saturating_mul(1000))),
        DataType::Time32(unit @ TimeUnit::Second) => times_of_day::<Time32SecondType>(array, *unit),
        DataType::Time32(unit) => times_of_day::<Time32MillisecondType>(array, *unit),
        DataType::Time64(unit @ TimeUnit::Microsecond) => times_of_day::<Time64MicrosecondType>(array, *unit),
        DataType::Time64(unit) => times_of_day::<Time64NanosecondType>(array, *unit),
        DataType::Timestamp(unit, zone) => {
            let convert = |count| to_micros(count, *unit);
            let ticks = match unit {
                TimeUnit::Second => values::<TimestampSecondType, _>(array, NULL, convert),
                TimeUnit::Millisecond => values::<TimestampMillisecondType, _>(array, NULL, convert),
                TimeUnit::Microsecond => values::<TimestampMicrosecondType, _>(array, NULL, convert),
                TimeUnit::Nanosecond => values::<TimestampNanosecondType, _>(array, NULL, convert),
            };
            Cells::Times { ticks, zone: zone.as_deref().map(Zone::new).transpose().ok()?, style: Style::Standard }
        }
        DataType::Dictionary(_, values) if values.is_temporal() => {
            let dictionary = array.as_any_dictionary();
            let keys = if dictionary.values().is_empty() { Vec::new() } else { dictionary.normalized_keys() };
            picked(
                dictionary.values(),
                (0..array.len()).map(|row| keys.get(row).copied().filter(|_| array.is_valid(row))),
            )?
        }
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let labels = Column::new("", cells(dictionary.values())?);
            let mut texts = Texts::default();
            let codes: Vec<u32> = (0..labels.len()).map(|row| texts.add_label(&labels.text(row))).collect();
            let null = texts.add_label("");
            texts.codes = vec![null; array.len()];
            if !codes.is_empty() {
                let keys = dictionary.normalized_keys().into_iter().enumerate().filter(|(row, _)| array.is_valid(*row));
                keys.for_each(|(row, key)| texts.codes[row] = codes[key]);
            }
            Cells::Text(texts)
        }
        _ => Cells::Integers(downcast_integer_array!(
            array => array.iter().map(|n| n.and_then(|n| i128::from(n).try_into().ok()).unwrap_or(NULL)).collect(),
            _ => return None
        )),
    })
}

/// The column in its declared type if every cell fits that, and otherwise in the widest type of its kind.
fn array(column: &Column) -> ArrayRef {
    let present = |value: &i64| (*value != NULL).then_some(*value);
    let declared = column.declared.as_ref();
    match &*column.cells {
        Cells::Numbers(values) => {
            let values = values.iter().map(|value| value.is_finite().then_some(*value));
            match declared {
                Some(DataType::Float32) => {
                    Arc::new(PrimitiveArray::<Float32Type>::from_iter(values.map(|v| Some(v? as f32))))
                }
                _ => Arc::new(PrimitiveArray::<Float64Type>::from_iter(values)),
            }
        }
        Cells::Integers(values) => {
            let narrow =
                declared.and_then(|declared| integers(declared, values.iter().map(|n| present(n).map(i128::from))));
            narrow.unwrap_or_else(|| Arc::new(PrimitiveArray::<Int64Type>::from_iter(values.iter().map(present))))
        }
        Cells::Times { ticks, zone, style } => {
            let (unit, zone) = match declared {
                Some(DataType::Timestamp(unit, declared)) => {
                    (*unit, declared.clone().or(zone.as_ref().map(|z| z.name().into())))
                }
                _ => (TimeUnit::Microsecond, zone.as_ref().map(|zone| zone.name().into())),
            };
            let counts =
                |per_unit: i64| ticks.iter().map(move |tick| present(tick).map(|tick| tick.div_euclid(per_unit)));
            let nanos = ticks.iter().map(|tick| present(tick)?.checked_mul(1000));
            match unit {
                _ if *style == Style::Date && !matches!(declared, Some(DataType::Timestamp(..))) => {
                    Arc::new(PrimitiveArray::<Date32Type>::from_iter(counts(DAY).map(|days| Some(days? as i32))))
                }
                TimeUnit::Second => timestamps::<TimestampSecondType>(counts(SECOND), zone),
                TimeUnit::Millisecond => timestamps::<TimestampMillisecondType>(counts(1000), zone),
                TimeUnit::Nanosecond if nanos.clone().flatten().count() == counts(1).flatten().count() => {
                    timestamps::<TimestampNanosecondType>(nanos, zone)
                }
                _ => timestamps::<TimestampMicrosecondType>(counts(1), zone),
            }
        }
        Cells::Text(texts) => declared
            .and_then(|declared| from_text(declared, texts))
            .unwrap_or_else(|| Arc::new(LargeStringArray::from_iter(text_cells(texts)))),
    }
}

fn timestamps<T: ArrowTimestampType>(counts: impl Iterator<Item = Option<i64>>, zone: Option<Arc<str>>) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::from_iter(counts).with_timezone_opt(zone))
}

fn integers(declared: &DataType, values: impl Iterator<Item = Option<i128>>) -> Option<ArrayRef> {
    macro_rules! narrowed {
        ($type:ty) => {{
            let values = values.map(|value| value.map(TryInto::try_into).transpose().ok());
            Some(Arc::new(values.collect::<Option<PrimitiveArray<$type>>>()?))
        }};
    }
    match declared {
        DataType::Decimal64(precision, 0) => decimals::<Decimal64Type>(*precision, values),
        DataType::Decimal128(precision, 0) => decimals::<Decimal128Type>(*precision, values),
        _ => arrow_array::downcast_integer! { declared => (narrowed), _ => None },
    }
}

fn decimals<T: DecimalType<Native: TryFrom<i128>>>(
    precision: u8,
    values: impl Iterator<Item = Option<i128>>,
) -> Option<ArrayRef> {
    let values = values.map(|value| value.map(T::Native::try_from).transpose().ok());
    let array = values.collect::<Option<PrimitiveArray<T>>>()?.with_precision_and_scale(precision, 0).ok()?;
    array.validate_decimal_precision(precision).ok()?;
    Some(Arc::new(array))
}

fn text_cells(texts: &Texts) -> impl Iterator<Item = Option<&str>> {
    (0..texts.codes.len()).map(|row| Some(texts.get(row)).filter(|cell| !cell.is_empty()))
}

fn from_text(declared: &DataType, texts: &Texts) -> Option<ArrayRef> {
    let fits_offsets = || text_cells(texts).flatten().map(str::len).sum::<usize>() <= i32::MAX as usize;
    match declared {
        DataType::Utf8 if fits_offsets() => Some(Arc::new(StringArray::from_iter(text_cells(texts)))),
        DataType::Utf8View => Some(Arc::new(StringViewArray::from_iter(text_cells(texts)))),
        DataType::Boolean => Some(Arc::new(BooleanArray::from_iter(text_cells(texts).map(|cell| cell?.parse().ok())))),
        DataType::Dictionary(_, label_type) => {
            let mut labels = Texts::default();
            let mut interner = Interner::default();
            let keys = text_cells(texts).map(|cell| Some(interner.code(&mut labels, cell?) as i32)).collect();
            let labels: Texts = labels.labels().collect();
            let labels = from_text(label_type, &labels).or_else(|| from_text(&DataType::Utf8, &labels))?;
            Some(Arc::new(DictionaryArray::<Int32Type>::try_new(keys, labels).ok()?))
        }
        _ if is_integral(declared) && text_cells(texts).flatten().all(|cell| cell.parse::<i128>().is_ok()) => {
            integers(declared, text_cells(texts).map(|cell| cell?.parse().ok()))
        }
        _ => None,
    }
}
