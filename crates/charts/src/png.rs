//! The PNG container. The `png` crate would bring a second compressor and a decoder for these few lines.

use flate2::Crc;
use tiny_skia::Pixmap;

use crate::packing::zlib;

/// An opaque picture as 8-bit RGB. Rows are not filtered, since flat colours compress best as they are.
pub(crate) fn encode(pixmap: &Pixmap) -> Vec<u8> {
    let mut rows = Vec::with_capacity(pixmap.data().len());
    for row in pixmap.pixels().chunks(pixmap.width() as usize) {
        rows.push(0);
        rows.extend(row.iter().flat_map(|pixel| [pixel.red(), pixel.green(), pixel.blue()]));
    }
    let header = [&pixmap.width().to_be_bytes()[..], &pixmap.height().to_be_bytes(), &[8, 2, 0, 0, 0]].concat();
    let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
    for (name, content) in [(b"IHDR", header), (b"IDAT", zlib(&rows)), (b"IEND", Vec::new())] {
        let chunk = [name, &content[..]].concat();
        let mut crc = Crc::new();
        crc.update(&chunk);
        file.extend([&(content.len() as u32).to_be_bytes()[..], &chunk, &crc.sum().to_be_bytes()].concat());
    }
    file
}
