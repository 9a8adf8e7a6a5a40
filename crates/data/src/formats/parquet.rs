//! Parquet files, by way of Arrow.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use ::parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use ::parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowWriter};
use ::parquet::basic::Compression;
use ::parquet::file::properties::WriterProperties;
use ::parquet::file::reader::ChunkReader;
use arrow_array::RecordBatchReader;
use arrow_schema::{DataType, Field, Schema};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;

use crate::{Error, ErrorKind, Result, Table, limits};

fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::data(format!(
        "cannot read this as Parquet ({cause}); it may be cut off, or need another compression, such as zstd"
    ))
}

fn open(file: impl ChunkReader + 'static, batch_rows: usize) -> Result<ParquetRecordBatchReader> {
    let mut metadata = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).map_err(invalid)?;
    if let Some(schema) = with_lost_zones(&metadata) {
        let options = ArrowReaderOptions::new().with_schema(schema.into());
        metadata = ArrowReaderMetadata::try_new(metadata.metadata().clone(), options).map_err(invalid)?;
    }
    let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
    reader.with_batch_size(batch_rows).build().map_err(invalid)
}

/// The schema with the writer's zones, if the reader would lose any. It keeps a zone only where the stored unit is the
/// writer's, and pyarrow stores seconds as milliseconds.
fn with_lost_zones(metadata: &ArrowReaderMetadata) -> Option<Schema> {
    let entries = metadata.metadata().file_metadata().key_value_metadata()?;
    let encoded = entries.iter().find(|entry| entry.key == ARROW_SCHEMA_META_KEY)?.value.as_ref()?;
    let written = arrow_ipc::convert::try_schema_from_ipc_buffer(&BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    let zoned = |field: &Field| match (field.data_type(), written.field_with_name(field.name()).map(Field::data_type)) {
        (&DataType::Timestamp(unit, _), Ok(DataType::Timestamp(_, Some(zone)))) => {
            field.clone().with_data_type(DataType::Timestamp(unit, Some(zone.clone())))
        }
        _ => field.clone(),
    };
    let read = metadata.schema().fields();
    Some(Schema::new(Vec::from_iter(read.iter().map(|field| zoned(field))))).filter(|schema| schema.fields() != read)
}

pub(super) fn read(bytes: Bytes) -> Result<Table> {
    let reader = open(bytes, 1 << 16)?;
    let schema = reader.schema();
    let (mut batches, mut rows) = (Vec::new(), 0);
    for batch in reader {
        let batch = batch.map_err(invalid)?;
        rows += batch.num_rows();
        limits::check("rows", rows, limits::ROWS)?;
        batches.push(batch);
    }
    Table::from_arrow(&schema, &batches)
}

/// Reads a file a block at a time, unless it is compressed as a whole.
pub(super) fn blocks(path: &Path) -> Option<impl FnMut() -> Result<Option<Table>> + use<>> {
    let mut reader = open(File::open(path).ok()?, 1 << 14).ok()?;
    let mut rows = 0;
    Some(move || {
        let Some(batch) = reader.next().transpose().map_err(invalid)? else { return Ok(None) };
        let mut table = Table::from_arrow(&batch.schema(), &[batch])?;
        table.source.lines.set(0, rows + 1);
        rows += table.rows();
        Ok(Some(table))
    })
}

pub(super) fn write(table: &Table, out: &mut dyn Write) -> Result<()> {
    let batch = table.to_arrow()?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let encode = || {
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties))?;
        writer.write(&batch)?;
        writer.into_inner()
    };
    Ok(out.write_all(&encode().map_err(|cause| Error::new(ErrorKind::Io, cause.to_string()))?)?)
}
