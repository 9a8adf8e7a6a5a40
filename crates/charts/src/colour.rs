//! The palette. Its hues are Okabe and Ito's, which stay apart under every common colour blindness.

use serde::Serialize;

/// A colour by name. Pages give each a lighter shade in dark mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Colour {
    /// That of text and of observed values.
    Ink,
    /// That of notes and of baselines.
    Grey,
    /// That of grid lines.
    Faint,
    Blue,
    Red,
    Green,
    Purple,
    Orange,
    Sky,
    Olive,
}

impl Colour {
    /// The colours for things of equal standing, in the order in which to use them.
    pub const HUES: [Self; 7] =
        [Self::Blue, Self::Red, Self::Green, Self::Purple, Self::Orange, Self::Sky, Self::Olive];

    /// The hue of the `index`th thing. Past the last, they repeat.
    pub fn nth(index: usize) -> Self {
        Self::HUES[index % Self::HUES.len()]
    }

    pub(crate) fn all() -> impl Iterator<Item = Self> {
        [Self::Ink, Self::Grey, Self::Faint].into_iter().chain(Self::HUES)
    }

    /// Its red, green and blue on a light ground, then on a dark one.
    pub(crate) fn shades(self) -> [u32; 2] {
        match self {
            Self::Ink => [0x24292f, 0xe3e7ec],
            Self::Grey => [0x68717d, 0x9aa4b1],
            Self::Faint => [0xe6e9ed, 0x2b3139],
            Self::Blue => [0x0072b2, 0x4aa8e8],
            Self::Red => [0xd55e00, 0xf58238],
            Self::Green => [0x009e73, 0x2fc49b],
            Self::Purple => [0xcc79a7, 0xde93bd],
            Self::Orange => [0xe69f00, 0xf2c14e],
            Self::Sky => [0x56b4e9, 0xb0e0fb],
            Self::Olive => [0x80801f, 0x99992e],
        }
    }
}
