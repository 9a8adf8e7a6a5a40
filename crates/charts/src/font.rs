//! The embedded font, by which text is measured, and from which PNG files draw it.

use std::sync::LazyLock;

use ttf_parser::{Face, GlyphId};

use crate::Colour;

/// What an SVG file asks of its viewer. The others are narrower than the first, so text that fits in it fits in them.
pub(crate) const FAMILIES: &str = "Inter, 'Helvetica Neue', Helvetica, Arial, sans-serif";

static FACES: LazyLock<[Face<'static>; 2]> = LazyLock::new(|| {
    let files: [&[u8]; 2] =
        [include_bytes!("../assets/vendor/Inter-Regular.otf"), include_bytes!("../assets/vendor/Inter-SemiBold.otf")];
    files.map(|bytes| Face::parse(bytes, 0).expect("the embedded font is valid"))
});

#[derive(Clone, Copy)]
pub(crate) struct Font {
    pub(crate) size: f32,
    pub(crate) is_bold: bool,
    pub(crate) colour: Colour,
}

impl Font {
    pub(crate) fn face(self) -> &'static Face<'static> {
        &FACES[usize::from(self.is_bold)]
    }

    /// The length of one of the face's own units.
    pub(crate) fn unit(self) -> f32 {
        self.size / f32::from(self.face().units_per_em())
    }

    /// A character's glyph and width. One that the font lacks gets its blank box, and a full square of room.
    pub(crate) fn glyph(self, c: char) -> (GlyphId, f32) {
        let glyph = self.face().glyph_index(c);
        let advance = glyph.and_then(|glyph| self.face().glyph_hor_advance(glyph));
        (glyph.unwrap_or_default(), advance.map_or(self.size, |advance| f32::from(advance) * self.unit()))
    }

    pub(crate) fn width(self, text: &str) -> f32 {
        text.chars().map(|c| self.glyph(c).1).sum()
    }

    /// As much of `text` as fits in `room`, with an ellipsis if that is not all.
    pub(crate) fn fit(self, text: &str, room: f32) -> String {
        if self.width(text) <= room {
            return text.into();
        }
        let mut used = self.width("…");
        let fits = |c: &char| {
            used += self.glyph(*c).1;
            used <= room
        };
        text.chars().take_while(fits).chain(['…']).collect()
    }
}
