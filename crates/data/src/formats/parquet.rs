//! Parquet files, by way of Arrow.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use ::parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use ::parquet::arrow::{ARROW_SCHEMA_META_KEY, ArrowWriter};
use ::parquet::basic::Compression;
use ::parquet::file::metadata::ColumnChunkMetaData;
use ::parquet::file::properties::WriterProperties;
use ::parquet::file::reader::ChunkReader;
use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;

use crate::{Error, ErrorKind, Result, Table, limits};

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

        let declared = with_lost_zones(&metadata).map_or_else(|| metadata.schema().clone(), SchemaRef::new);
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
        Ok(Self { batches, declared, cells, packed, text_bytes: 0 })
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

    fn table(&self, batches: &[RecordBatch]) -> Result<Table> {
        let mut table = Table::from_arrow(&self.batches.schema(), batches)?;
        for column in &mut table.columns {
            let field = self.declared.fields().iter().find(|field| field.name().trim() == column.name);
            column.declared = field.map(|field| field.data_type().clone()).or(column.declared.take());
        }
        Ok(table)
    }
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
    let mut rows = 0;
    Some(move || {
        reader.text_bytes = 0;
        let Some(batch) = reader.next()? else { return Ok(None) };
        let mut table = reader.table(&[batch])?;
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
