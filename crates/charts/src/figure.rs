//! Charts laid out as one still picture.

use crate::canvas::{Anchor, Canvas, Pen, Point};
use crate::chart::Style;
use crate::font::Font;
use crate::{Chart, Colour, Mark, terminal, ticks};

const WIDTH: f32 = 960.0;
const MARGIN: f32 = 24.0;
const GUTTER: f32 = 28.0;
/// The width of a dot that should draw the eye.
const DOT: f32 = 7.0;
/// The height of a line of small text.
const LINE: f32 = 15.0;

const TITLE: Font = Font { size: 18.0, is_bold: true, colour: Colour::Ink };
const HEADING: Font = Font { size: 13.0, is_bold: true, colour: Colour::Ink };
const NOTE: Font = Font { size: 12.5, is_bold: false, colour: Colour::Grey };
const KEY: Font = Font { size: 12.0, is_bold: false, colour: Colour::Ink };
const LABEL: Font = Font { size: 11.0, is_bold: false, colour: Colour::Grey };
const HAIRLINE: Pen = Pen { colour: Colour::Faint, width: 1.0, is_dashed: false };

/// A titled grid of small multiples.
#[derive(Clone, Debug)]
pub struct Figure {
    title: String,
    subtitle: String,
    charts: Vec<Chart>,
}

impl Figure {
    /// The most charts that stay readable in one picture.
    pub const MOST_CHARTS: usize = 12;

    /// A figure of the first [`Self::MOST_CHARTS`] of `charts`.
    pub fn new(title: impl Into<String>, subtitle: impl Into<String>, mut charts: Vec<Chart>) -> Self {
        charts.truncate(Self::MOST_CHARTS);
        Self { title: title.into(), subtitle: subtitle.into(), charts }
    }

    /// An SVG file, whose text can be selected and edited.
    pub fn svg(&self) -> String {
        self.draw().svg(&self.title)
    }

    /// A PNG file, 1,920 pixels wide.
    pub fn png(&self) -> Vec<u8> {
        self.draw().png()
    }

    /// Its charts in Braille dots, `columns` wide, and in colour if standard output takes that.
    pub fn text(&self, columns: usize) -> String {
        let rows = if self.charts.len() == 1 { 10 } else { 6 };
        self.charts.iter().map(|chart| terminal::draw(chart, columns, rows) + "\n").collect()
    }

    fn draw(&self) -> Canvas {
        let (columns, height) = match self.charts.len() {
            0 | 1 => (1, 380.0),
            2 | 3 => (1, 206.0),
            4..=8 => (2, 210.0),
            _ => (3, 190.0),
        };
        let mut canvas = Canvas::new([WIDTH, 0.0]);
        let room = WIDTH - 2.0 * MARGIN;
        canvas.text(&TITLE.fit(&self.title, room), [MARGIN, MARGIN + 14.0], Anchor::Start, TITLE);
        canvas.text(&NOTE.fit(&self.subtitle, room), [MARGIN, MARGIN + 35.0], Anchor::Start, NOTE);
        let mut top = MARGIN + 50.0;
        let labels = |chart: &Chart| Vec::from_iter(chart.legend().iter().map(|(mark, _)| mark.label.clone()));
        let shares_legend = self.charts.array_windows().all(|[earlier, later]| labels(earlier) == labels(later));
        if let Some(chart) = self.charts.first().filter(|_| shares_legend) {
            top += legend(&mut canvas, chart, [MARGIN, top], room) + 8.0;
        }
        // One width for the values' labels keeps the plots in line.
        let values = self.charts.iter().flat_map(|chart| value_ticks(chart, height));
        let indent = values.map(|tick| LABEL.width(&tick.label)).fold(0.0, f32::max) + 8.0;
        let width = (room + GUTTER) / columns as f32 - GUTTER;
        for row in self.charts.chunks(columns) {
            for (column, chart) in row.iter().enumerate() {
                let left = MARGIN + column as f32 * (width + GUTTER);
                let mut used = heading(&mut canvas, chart, [left, top], width);
                if !shares_legend {
                    used += legend(&mut canvas, chart, [left, top + used], width);
                }
                let below = 2.0 * LINE + 12.0;
                let near = [left + indent, top + used + 9.0];
                let far = [left + width, top + height - below];
                Plot::new(chart, near, far).draw(&mut canvas, height);
            }
            top += height;
        }
        canvas.size[1] = (top + MARGIN / 2.0).round();
        canvas
    }
}

fn value_ticks(chart: &Chart, height: f32) -> Vec<ticks::Tick> {
    ticks::values(padded(chart), if height > 300.0 { 9 } else { 7 }, 0.0)
}

/// The values at the bottom and the top of the plot. Values that come near zero stand on it.
fn padded(chart: &Chart) -> [f64; 2] {
    let [low, high] = chart.extent();
    let margin = 0.04 * high - 0.04 * low;
    [
        if (0.0..=3.0 * margin).contains(&low) { 0.0 } else { (low - margin).max(f64::MIN) },
        (high + margin).min(f64::MAX),
    ]
}

/// Returns the height that it took.
fn heading(canvas: &mut Canvas, chart: &Chart, [left, top]: Point, room: f32) -> f32 {
    let title = HEADING.fit(&chart.title, room);
    let taken = HEADING.width(&title) + if title.is_empty() { 0.0 } else { 10.0 };
    canvas.text(&title, [left, top + 14.0], Anchor::Start, HEADING);
    if room - taken > 60.0 {
        canvas.text(&LABEL.fit(&chart.note, room - taken), [left + taken, top + 14.0], Anchor::Start, LABEL);
    }
    if title.is_empty() && chart.note.is_empty() { 0.0 } else { 20.0 }
}

/// Returns the height that it took.
fn legend(canvas: &mut Canvas, chart: &Chart, [left, top]: Point, room: f32) -> f32 {
    let mut x = left;
    let mut y = top + 9.0;
    for (mark, opacity) in chart.legend() {
        let label = KEY.fit(&mark.label, room - 24.0);
        let width = 24.0 + KEY.width(&label);
        if x + width > left + room {
            (x, y) = (left, y + LINE + 3.0);
        }
        match mark.style {
            Style::Line | Style::Dashed => canvas.line(vec![[x + 1.0, y], [x + 17.0, y]], pen(mark, 2.0)),
            Style::Dots => canvas.dot([x + 9.0, y], mark.colour, DOT),
            _ => canvas.rectangle([x, y - 5.0], [x + 18.0, y + 5.0], mark.colour, opacity),
        }
        canvas.text(&label, [x + 24.0, y + 4.0], Anchor::Start, KEY);
        x += width + 18.0;
    }
    if x == left { 0.0 } else { y + 10.0 - top }
}

fn pen(mark: &Mark, width: f32) -> Pen {
    Pen { colour: mark.colour, width, is_dashed: mark.style == Style::Dashed }
}

/// The rectangle in which one chart's marks lie.
struct Plot<'a> {
    chart: &'a Chart,
    top_left: Point,
    bottom_right: Point,
    span: [f64; 2],
    extent: [f64; 2],
}

/// How far `value` is from the first end to the second. Halving keeps the differences finite.
pub(crate) fn share(value: f64, [from, to]: [f64; 2]) -> f32 {
    ((value / 2.0 - from / 2.0) / (to / 2.0 - from / 2.0)) as f32
}

impl<'a> Plot<'a> {
    fn new(chart: &'a Chart, top_left: Point, bottom_right: Point) -> Self {
        Self { chart, top_left, bottom_right, span: chart.span(), extent: padded(chart) }
    }

    fn x(&self, position: f64) -> f32 {
        self.top_left[0] + share(position, self.span) * (self.bottom_right[0] - self.top_left[0])
    }

    fn y(&self, value: f64) -> f32 {
        self.bottom_right[1] - share(value, self.extent) * (self.bottom_right[1] - self.top_left[1])
    }

    fn draw(&self, canvas: &mut Canvas, height: f32) {
        let [left, top] = self.top_left;
        let [right, bottom] = self.bottom_right;
        for tick in value_ticks(self.chart, height) {
            let y = self.y(tick.at);
            canvas.line(vec![[left, y], [right, y]], HAIRLINE);
            canvas.text(&tick.label, [left - 8.0, y + 4.0], Anchor::End, LABEL);
        }
        let axis = Pen { colour: Colour::Grey, width: 0.6, is_dashed: false };
        canvas.line(vec![[left, bottom], [right, bottom]], axis);
        for tick in
            ticks::across(self.chart, ((right - left) / if right - left > 500.0 { 64.0 } else { 48.0 }) as usize)
        {
            let x = self.x(tick.at);
            canvas.line(vec![[x, bottom], [x, bottom + 4.0]], axis);
            for (text, y) in [(&tick.label, bottom + LINE + 2.0), (&tick.context, bottom + 2.0 * LINE)] {
                let half = LABEL.width(text) / 2.0;
                let x = x.min(right + MARGIN - 4.0 - half).max(MARGIN + half);
                canvas.text(text, [x, y], Anchor::Middle, LABEL);
            }
        }
        canvas.text(self.chart.axis.label(), [(left + right) / 2.0, bottom + 2.0 * LINE + 2.0], Anchor::Middle, LABEL);
        for x in self.chart.rules.iter().map(|&position| self.x(position)).filter(|x| (left..=right).contains(x)) {
            canvas.line(vec![[x, top], [x, bottom]], Pen { is_dashed: true, ..axis });
        }
        self.chart.drawing_order().for_each(|mark| self.mark(canvas, mark));
    }

    fn mark(&self, canvas: &mut Canvas, mark: &Mark) {
        let spacing = self.x(self.span[0] + self.chart.spacing()) - self.top_left[0];
        let half = (0.4 * spacing).clamp(0.3, 12.0);
        let width = if spacing < 1.0 { 1.1 } else { 1.6 };
        for run in mark.runs(self.chart) {
            let edge = |side: usize| run.iter().map(move |point| [self.x(point[0]), self.y(point[side])]);
            match mark.style {
                Style::Line | Style::Dashed if run.len() == 1 => {
                    edge(1).for_each(|at| canvas.dot(at, mark.colour, 4.0))
                }
                Style::Line | Style::Dashed => canvas.line(edge(1).collect(), pen(mark, width)),
                Style::Dots => edge(1).for_each(|at| canvas.dot(at, mark.colour, DOT)),
                Style::Band | Style::Layer if run.len() > 1 => {
                    canvas.area(edge(1).chain(edge(2).rev()).collect(), mark.colour, mark.opacity);
                }
                _ => edge(1).zip(edge(2)).for_each(|([x, high], [_, low])| {
                    canvas.rectangle([x - half, high], [x + half, low], mark.colour, mark.opacity);
                }),
            }
        }
    }
}
