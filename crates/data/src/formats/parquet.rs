//! Parquet files, by way of Arrow.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use ::parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use ::parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowWriter};
use ::parquet::basic::{Compression, LogicalType, Type as PhysicalType};
use ::parquet::file::metadata::ColumnChunkMetaData;
use ::parquet::file::properties::WriterProperties;
use ::parquet::file::reader::ChunkReader;
use ::parquet::schema::types::TypePtr;
use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::extension::EXTENSION_TYPE_NAME_KEY;
use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;

use super::arrow::UUID;
use super::pandas::RangeIndex;
use crate::{Column, Error, ErrorKind, Result, Table, limits};

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::data(format!(
        "cannot read this as Parquet ({cause}); it may be cut off, or need another compression, such as zstd"
    ))
}

/// What a cell takes on its way from the file to a panel.
const CELL_BYTES: usize = 32;
/// A file may have this many cells, plus this many for each of its bytes.
const CELLS: usize = 20_000_000;
const CELLS_PER_BYTE: usize = 50;
/// The bytes of an id or a label.
const SHORT_TEXT: u64 = 64;

/// The batches of a file.
struct Reader {
    batches: ParquetRecordBatchReader,
    /// The types that its writer gave. Text is read as views, so that a long string that many rows share is held once.
    declared: SchemaRef,
    /// Which columns hold UUIDs.
    uuids: Vec<bool>,
    index: Option<RangeIndex>,
    /// Those that have been made into tables.
    rows: usize,
    cells: usize,
    packed: u64,
    text_bytes: u64,
}

impl Reader {
    fn open(file: impl ChunkReader + 'static, batch_rows: usize) -> Result<Self> {
        let metadata = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).map_err(invalid)?;
        let chunks = metadata.metadata().row_groups().iter().flat_map(|group| group.columns());
        let total =
            |size: fn(&ColumnChunkMetaData) -> i64| chunks.clone().map(size).fold(0, i64::saturating_add) as u64;
        let packed = file.len();
        let cells = total(ColumnChunkMetaData::num_values) as usize;
        limits::check_unpacked(total(ColumnChunkMetaData::uncompressed_size), packed)?;

        let declared = SchemaRef::new(declared_schema(&metadata));
        let index = entry(&metadata, "pandas").and_then(RangeIndex::of);
        let stored = metadata.parquet_schema().root_schema().get_fields().iter();
        let uuids = stored.map(|it| it.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid)).collect();
        let as_view = |field: &Field| match field.data_type() {
            DataType::Utf8 | DataType::LargeUtf8 => field.clone().with_data_type(DataType::Utf8View),
            DataType::Binary | DataType::LargeBinary => field.clone().with_data_type(DataType::BinaryView),
            _ => field.clone(),
        };
        let schema = Schema::new(Vec::from_iter(declared.fields().iter().map(|field| as_view(field))));
        let options = ArrowReaderOptions::new().with_schema(schema.into());
        let metadata = ArrowReaderMetadata::try_new(metadata.metadata().clone(), options).unwrap_or(metadata);
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
        let batches = builder.with_batch_size(batch_rows).build().map_err(invalid)?;
        Ok(Self { batches, declared, uuids, index, rows: 0, cells, packed, text_bytes: 0 })
    }

    fn next(&mut self) -> Result<Option<RecordBatch>> {
        let Some(batch) = self.batches.next().transpose().map_err(invalid)? else { return Ok(None) };
        for column in batch.columns() {
            let views = column.as_string_view_opt().map(|text| text.views());
            let views = views.or(column.as_binary_view_opt().map(|bytes| bytes.views()));
            // The low bits of a view are its length. Text as short as an id is paid for as a cell.
            let long = views.into_iter().flatten().map(|&view| u64::from(view as u32).saturating_sub(SHORT_TEXT));
            self.text_bytes += long.sum::<u64>();
        }
        limits::check_unpacked(self.text_bytes, self.packed).map(|()| Some(batch))
    }

    fn table(&mut self, batches: &[RecordBatch]) -> Result<Table> {
        let marked = |(field, is_uuid): (&FieldRef, &bool)| match is_uuid {
            true => Field::clone(field).with_metadata([(EXTENSION_TYPE_NAME_KEY, UUID)]),
            false => Field::clone(field),
        };
        let fields = Vec::from_iter(self.batches.schema().fields().iter().zip(&self.uuids).map(marked));
        let mut table = Table::from_fields(&fields.into(), batches)?;
        let is_view = |column: &&mut Column| matches!(column.declared, Some(DataType::Utf8View | DataType::BinaryView));
        for column in table.columns.iter_mut().filter(is_view) {
            let field = self.declared.fields().iter().find(|field| field.name().trim() == column.name);
            column.declared = field.map(|field| field.data_type().clone()).or(column.declared.take());
        }
        let rows = self.rows..self.rows + table.rows();
        if let Some(index) = self.index.as_ref().filter(|index| table.column(&index.name).is_none()) {
            table.columns.insert(0, Column::new(&index.name, index.cells(rows.clone())));
        }
        table.source.lines.set(0, rows.start + 1);
        self.rows = rows.end;
        Ok(table)
    }
}

fn entry<'a>(metadata: &'a ArrowReaderMetadata, key: &str) -> Option<&'a str> {
    metadata.metadata().file_metadata().key_value_metadata()?.iter().find(|entry| entry.key == key)?.value.as_deref()
}

/// The schema with what the reader would lose. It keeps a zone only where the stored unit is the writer's, and pyarrow
/// stores seconds as milliseconds. It also takes Spark's instants for times on no clock.
fn declared_schema(metadata: &ArrowReaderMetadata) -> Schema {
    let written = entry(metadata, ARROW_SCHEMA_META_KEY).and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
    let written = written.and_then(|bytes| arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).ok());
    let declared = |(field, stored): (&FieldRef, &TypePtr)| {
        let field = Field::clone(field);
        let own = written.as_ref().and_then(|schema| schema.field_with_name(field.name()).ok()).map(Field::data_type);
        let is_int96 = stored.is_primitive() && stored.get_physical_type() == PhysicalType::INT96;
        match (field.data_type(), own) {
            (&DataType::Timestamp(unit, _), Some(DataType::Timestamp(_, Some(zone)))) => {
                field.with_data_type(DataType::Timestamp(unit, Some(zone.clone())))
            }
            (_, None) if is_int96 => {
                field.with_data_type(DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())))
            }
            _ => field,
        }
    };
    let stored = metadata.parquet_schema().root_schema().get_fields();
    Schema::new(Vec::from_iter(metadata.schema().fields().iter().zip(stored).map(declared)))
}

pub(super) fn read(bytes: Bytes) -> Result<Table> {
    let most = CELLS + CELLS_PER_BYTE * bytes.len();
    let mut reader = Reader::open(bytes, 1 << 16)?;
    limits::check("cells in a file of this size", reader.cells, most)?;
    limits::check_memory("this file", reader.cells * CELL_BYTES)?;
    let batches = std::iter::from_fn(|| reader.next().transpose()).collect::<Result<Vec<_>>>()?;
    limits::check("rows", batches.iter().map(RecordBatch::num_rows).sum(), limits::ROWS)?;
    reader.table(&batches)
}

/// Reads a file a block at a time, unless it is compressed as a whole.
pub(super) fn blocks(path: &Path) -> Option<impl FnMut() -> Result<Option<Table>> + use<>> {
    let mut reader = Reader::open(File::open(path).ok()?, 1 << 14).ok()?;
    Some(move || {
        reader.text_bytes = 0;
        let Some(batch) = reader.next()? else { return Ok(None) };
        reader.table(&[batch]).map(Some)
    })
}

pub(super) fn write(table: &Table, out: &mut dyn Write) -> Result<()> {
    // Spark reads no nanoseconds, and times are kept only to the microsecond.
    let mut table = table.clone();
    for column in &mut table.columns {
        if let Some(DataType::Timestamp(unit @ TimeUnit::Nanosecond, _)) = &mut column.declared {
            *unit = TimeUnit::Microsecond;
        }
    }
    let batch = table.to_arrow()?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let encode = || {
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties))?;
        writer.write(&batch)?;
        writer.into_inner()
    };
    Ok(out.write_all(&encode().map_err(|cause| Error::new(ErrorKind::Io, cause.to_string()))?)?)
}
