//! What a chart shows, whatever draws it.

use foretide_data::{Calendar, Zone};
use serde::Serialize;

use crate::{Colour, packing};

/// What the horizontal positions of a chart mean.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Axis {
    /// Seconds from the start of 1970.
    Time {
        /// The zone in which they are shown. Without one, they are on the data's own clock.
        zone: Option<Zone>,
        /// If each position is the start of a month, a quarter or a year: the months in that.
        months: Option<u8>,
    },
    /// Plain numbers.
    Numbers {
        /// What they count.
        label: String,
    },
    /// The positions 0, 1, 2 and so on, each with a name.
    Names {
        /// What they stand for.
        label: String,
        /// One for each position.
        names: Vec<String>,
        /// Ticks fall on multiples of this, or on its divisors if there is room.
        period: usize,
    },
}

impl Axis {
    /// An axis of plain numbers.
    pub fn numbers(label: impl Into<String>) -> Self {
        Self::Numbers { label: label.into() }
    }

    /// The axis for the [positions](foretide_data::Layout::position) of a calendar's steps.
    pub fn of(calendar: &Calendar) -> Self {
        let months = calendar.months_named();
        let zone = calendar.zone().filter(|_| months.is_none()).cloned();
        if calendar.is_timed() { Self::Time { zone, months } } else { Self::numbers("") }
    }

    pub(crate) fn label(&self) -> &str {
        match self {
            Self::Time { .. } => "",
            Self::Numbers { label } | Self::Names { label, .. } => label,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Style {
    Line,
    Dashed,
    Dots,
    Band,
    Layer,
    Bars,
}

/// A line, a band or bars. NaN leaves a gap. Marks with the same label share an entry in the legend. One with no
/// label has none, and nor has a chart's only mark.
#[derive(Clone, Debug, Serialize)]
pub struct Mark {
    pub(crate) label: String,
    pub(crate) style: Style,
    pub(crate) colour: Colour,
    pub(crate) opacity: f32,
    /// The index of its first value among the chart's positions.
    pub(crate) first: usize,
    #[serde(serialize_with = "packing::rounded")]
    pub(crate) values: Vec<f64>,
    /// The lower edge of a band or layer, whose upper edge is `values`.
    #[serde(serialize_with = "packing::rounded", skip_serializing_if = "Vec::is_empty")]
    pub(crate) lows: Vec<f64>,
}

impl Mark {
    /// A solid line. A value with no neighbour is a dot.
    pub fn line(label: impl Into<String>, colour: Colour, values: Vec<f64>) -> Self {
        Self { label: label.into(), style: Style::Line, colour, opacity: 1.0, first: 0, values, lows: Vec::new() }
    }

    /// A dashed line, for a reference.
    pub fn dashed(label: impl Into<String>, colour: Colour, values: Vec<f64>) -> Self {
        Self { style: Style::Dashed, ..Self::line(label, colour, values) }
    }

    /// A dot at each value, to draw the eye.
    pub fn dots(label: impl Into<String>, colour: Colour, values: Vec<f64>) -> Self {
        Self { style: Style::Dots, ..Self::line(label, colour, values) }
    }

    /// A bar from zero to each value.
    pub fn bars(label: impl Into<String>, colour: Colour, values: Vec<f64>) -> Self {
        Self { style: Style::Bars, ..Self::line(label, colour, values) }
    }

    /// A translucent band. Nested ones darken toward the middle.
    pub fn band(label: impl Into<String>, colour: Colour, lows: Vec<f64>, highs: Vec<f64>) -> Self {
        Self { style: Style::Band, opacity: 0.18, lows, ..Self::line(label, colour, highs) }
    }

    /// Layers that are stacked from zero up, each as thick as its values.
    pub fn stack(layers: impl IntoIterator<Item = (String, Colour, Vec<f64>)>) -> Vec<Self> {
        let mut top = Vec::new();
        let layer = |(label, colour, values): (String, Colour, Vec<f64>)| {
            top.resize(values.len(), 0.0);
            let lows = top.clone();
            top.iter_mut().zip(values).for_each(|(top, value)| *top += value);
            Self { style: Style::Layer, opacity: 0.85, ..Self::band(label, colour, lows, top.clone()) }
        };
        layers.into_iter().map(layer).collect()
    }

    /// Starts it at the chart's position with this index, and not at the first.
    #[must_use]
    pub fn starting_at(self, first: usize) -> Self {
        Self { first, ..self }
    }

    pub(crate) fn is_filled(&self) -> bool {
        matches!(self.style, Style::Band | Style::Layer)
    }

    /// Its unbroken stretches. Each point is a position, a value and the lower edge there.
    pub(crate) fn runs(&self, chart: &Chart) -> Vec<Vec<[f64; 3]>> {
        let low = |index: usize, value: f64| match self.style {
            Style::Line | Style::Dashed | Style::Dots => value,
            Style::Bars => 0.0,
            Style::Band | Style::Layer => self.lows.get(index).copied().unwrap_or(f64::NAN),
        };
        let points = chart.positions.iter().skip(self.first).zip(&self.values).enumerate();
        let points: Vec<[f64; 3]> = points.map(|(index, (&x, &value))| [x, value, low(index, value)]).collect();
        let runs = points.split(|point| point.iter().any(|number| !number.is_finite()));
        let is_joined = |a: &[f64; 3], b: &[f64; 3]| chart.longest_stroke.is_none_or(|longest| b[0] - a[0] <= longest);
        runs.flat_map(|run| run.chunk_by(is_joined)).map(<[_]>::to_vec).collect()
    }
}

/// Marks over one horizontal axis.
#[derive(Clone, Debug, Serialize)]
pub struct Chart {
    pub(crate) title: String,
    pub(crate) note: String,
    pub(crate) axis: Axis,
    #[serde(serialize_with = "packing::exact")]
    pub(crate) positions: Vec<f64>,
    pub(crate) marks: Vec<Mark>,
    pub(crate) rules: Vec<f64>,
    pub(crate) from_zero: bool,
    /// No line or band joins positions that are further apart.
    pub(crate) longest_stroke: Option<f64>,
}

impl Chart {
    /// A chart with no marks yet. `positions` ascend.
    pub fn new(title: impl Into<String>, axis: Axis, positions: Vec<f64>) -> Self {
        let (note, marks, rules, from_zero, longest_stroke) = Default::default();
        Self { title: title.into(), note, axis, positions, marks, rules, from_zero, longest_stroke }
    }

    /// A chart over consecutive steps of a calendar. Its lines stop where that is closed, as at night.
    pub fn over_steps(title: impl Into<String>, calendar: &Calendar, positions: Vec<f64>) -> Self {
        // A day is longer when the clocks go back.
        let longest_stroke = calendar.open_stride().map(|stride| 1.5 * stride);
        Self { longest_stroke, ..Self::new(title, Axis::of(calendar), positions) }
    }

    /// A chart over [named positions](Axis::Names).
    pub fn named(title: impl Into<String>, label: impl Into<String>, names: Vec<String>, period: usize) -> Self {
        let positions = (0..names.len()).map(|index| index as f64).collect();
        Self::new(title, Axis::Names { label: label.into(), names, period: period.max(1) }, positions)
    }

    /// Adds a mark. Bands are drawn first, and the others in this order.
    #[must_use]
    pub fn with(self, mark: Mark) -> Self {
        self.with_all([mark])
    }

    /// Adds several marks.
    #[must_use]
    pub fn with_all(mut self, marks: impl IntoIterator<Item = Mark>) -> Self {
        self.marks.extend(marks);
        self.from_zero |= self.marks.iter().any(|mark| mark.style == Style::Bars);
        self
    }

    /// Adds a few words after the title.
    #[must_use]
    pub fn noted(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }

    /// Adds a vertical line at each of these positions, such as the moment of a forecast.
    #[must_use]
    pub fn ruled(mut self, positions: impl IntoIterator<Item = f64>) -> Self {
        self.rules.extend(positions);
        self
    }

    /// Makes the vertical axis reach zero.
    #[must_use]
    pub fn reaching_zero(self) -> Self {
        Self { from_zero: true, ..self }
    }

    pub(crate) fn drawing_order(&self) -> impl Iterator<Item = &Mark> {
        let filled = |mark: &&Mark| mark.is_filled();
        let others = |mark: &&Mark| !mark.is_filled();
        self.marks.iter().filter(filled).chain(self.marks.iter().filter(others))
    }

    /// The first mark with each label, and how opaque it looks. Bands come widest first, so each lies on those before.
    pub(crate) fn legend(&self) -> Vec<(&Mark, f32)> {
        let mut entries: Vec<(&Mark, f32)> = Vec::new();
        for mark in self.marks.iter().filter(|mark| !mark.label.is_empty() && self.marks.len() > 1) {
            if entries.iter().all(|(other, _)| other.label != mark.label) {
                let beneath =
                    entries.iter().rfind(|(other, _)| other.style == Style::Band && mark.style == Style::Band);
                entries.push((mark, 1.0 - (1.0 - mark.opacity) * (1.0 - beneath.map_or(0.0, |entry| entry.1))));
            }
        }
        entries
    }

    /// The least distance between positions, or 1 if there are not two.
    pub(crate) fn spacing(&self) -> f64 {
        let gaps = self.positions.array_windows().map(|[earlier, later]| later - earlier);
        gaps.filter(|gap| *gap > 0.0).reduce(f64::min).unwrap_or(1.0)
    }

    /// The positions at the left and the right edge.
    pub(crate) fn span(&self) -> [f64; 2] {
        let [first, last] = [self.positions.first(), self.positions.last()].map(|x| x.copied().unwrap_or(0.0));
        let needs_room = first == last || self.marks.iter().any(|mark| mark.style == Style::Bars);
        let margin = if needs_room { self.spacing() / 2.0 } else { 0.0 };
        [first - margin, last + margin]
    }

    /// The least and the greatest value, which differ.
    pub(crate) fn extent(&self) -> [f64; 2] {
        let values = self.marks.iter().flat_map(|mark| mark.values.iter().chain(&mark.lows)).copied();
        let (low, high) = packing::range(values.chain(self.from_zero.then_some(0.0))).unwrap_or_default();
        let size = low.abs().max(high.abs());
        match size {
            _ if high - low > (1e-13 * size).max(1e-300) => [low, high],
            ..1e-299 => [0.0, 1.0],
            _ => [low - size / 10.0, high + size / 10.0],
        }
    }
}
