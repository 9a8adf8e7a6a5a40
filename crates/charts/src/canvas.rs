//! A list of shapes, written as SVG or painted as PNG.

use std::fmt::{self, Write};

use tiny_skia::{Color, FillRule, LineCap, LineJoin, Paint, PathBuilder, Pixmap, Stroke, StrokeDash, Transform};

use crate::Colour;
use crate::font::{FAMILIES, Font};

/// Pixels to a unit in a PNG file, which keeps it sharp in print and on dense screens.
const DENSITY: f32 = 2.0;
const DASHES: [f32; 2] = [4.0, 4.0];

pub(crate) type Point = [f32; 2];

#[derive(Clone, Copy)]
pub(crate) struct Pen {
    pub(crate) colour: Colour,
    pub(crate) width: f32,
    pub(crate) is_dashed: bool,
}

/// Which part of a text stands at its point.
#[derive(Clone, Copy)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
}

enum Shape {
    Line(Vec<Point>, Pen),
    Area(Vec<Point>, Colour, f32),
    Text(String, Point, Anchor, Font),
}

pub(crate) struct Canvas {
    pub(crate) size: Point,
    shapes: Vec<Shape>,
}

/// Text as the content of an XML or HTML element. Characters that XML forbids are replaced.
pub(crate) struct Escaped<'a>(pub(crate) &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    }
}

impl Canvas {
    pub(crate) fn new(size: Point) -> Self {
        Self { size, shapes: Vec::new() }
    }

    pub(crate) fn line(&mut self, points: Vec<Point>, pen: Pen) {
        self.shapes.push(Shape::Line(points, pen));
    }

    pub(crate) fn dot(&mut self, [x, y]: Point, colour: Colour, width: f32) {
        self.line(vec![[x, y], [x + 0.1, y]], Pen { colour, width, is_dashed: false });
    }

    pub(crate) fn area(&mut self, outline: Vec<Point>, colour: Colour, opacity: f32) {
        self.shapes.push(Shape::Area(outline, colour, opacity));
    }

    pub(crate) fn rectangle(&mut self, [left, top]: Point, [right, bottom]: Point, colour: Colour, opacity: f32) {
        self.area(vec![[left, top], [right, top], [right, bottom], [left, bottom]], colour, opacity);
    }

    /// Writes on the baseline through `at`.
    pub(crate) fn text(&mut self, text: &str, at: Point, anchor: Anchor, font: Font) {
        if !text.is_empty() {
            self.shapes.push(Shape::Text(text.into(), at, anchor, font));
        }
    }

    pub(crate) fn svg(&self, title: &str) -> String {
        let [width, height] = self.size;
        let title = Escaped(title);
        let shapes: String = self.shapes.iter().map(Shape::element).collect();
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"{FAMILIES}\" stroke-linecap=\"round\" \
             stroke-linejoin=\"round\">\n<title>{title}</title>\n\
             <rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{shapes}</svg>\n"
        )
    }

    pub(crate) fn png(&self) -> Vec<u8> {
        let [width, height] = self.size.map(|length| (DENSITY * length) as u32);
        let mut pixmap = Pixmap::new(width, height).expect("a figure's size is bounded");
        pixmap.fill(Color::WHITE);
        for shape in &self.shapes {
            shape.paint(&mut pixmap);
        }
        crate::png::encode(&pixmap)
    }
}

impl Shape {
    fn element(&self) -> String {
        let list = |points: &[Point]| points.iter().map(|[x, y]| format!("{x:.1},{y:.1} ")).collect::<String>();
        let hex = |colour: Colour| format!("#{:06x}", colour.shades()[0]);
        match self {
            Self::Line(points, Pen { colour, width, is_dashed }) => {
                let points = list(points);
                let colour = hex(*colour);
                let [dash, gap] = DASHES;
                let dashes = if *is_dashed { format!(" stroke-dasharray=\"{dash} {gap}\"") } else { String::new() };
                format!(
                    "<polyline points=\"{points}\" fill=\"none\" stroke=\"{colour}\" \
                     stroke-width=\"{width}\"{dashes}/>\n"
                )
            }
            Self::Area(points, colour, opacity) => {
                let points = list(points);
                let colour = hex(*colour);
                format!("<polygon points=\"{points}\" fill=\"{colour}\" fill-opacity=\"{opacity:.2}\"/>\n")
            }
            Self::Text(text, [x, y], anchor, Font { size, is_bold, colour }) => {
                let anchor = ["start", "middle", "end"][*anchor as usize];
                let weight = if *is_bold { 600 } else { 400 };
                let text = Escaped(text);
                let colour = hex(*colour);
                format!(
                    "<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\" font-size=\"{size}\" \
                     font-weight=\"{weight}\" fill=\"{colour}\">{text}</text>\n"
                )
            }
        }
    }

    /// `None` if there was nothing to paint.
    fn paint(&self, pixmap: &mut Pixmap) -> Option<()> {
        let transform = Transform::from_scale(DENSITY, DENSITY);
        let path = |points: &[Point]| {
            let mut builder = PathBuilder::new();
            let [x, y] = *points.first()?;
            builder.move_to(x, y);
            points[1..].iter().for_each(|&[x, y]| builder.line_to(x, y));
            builder.finish()
        };
        match self {
            Self::Line(points, Pen { colour, width, is_dashed }) => {
                let dash = StrokeDash::new(DASHES.into(), 0.0).filter(|_| *is_dashed);
                let line_cap = LineCap::Round;
                let line_join = LineJoin::Round;
                let stroke = Stroke { width: *width, line_cap, line_join, dash, ..Stroke::default() };
                pixmap.stroke_path(&path(points)?, &paint(*colour, 1.0), &stroke, transform, None);
            }
            Self::Area(points, colour, opacity) => {
                pixmap.fill_path(&path(points)?, &paint(*colour, *opacity), FillRule::Winding, transform, None);
            }
            Self::Text(text, [x, y], anchor, font) => {
                let x = x - font.width(text) * [0.0, 0.5, 1.0][*anchor as usize];
                let mut outline = Outline { path: PathBuilder::new(), origin: [x, *y], unit: font.unit() };
                for (glyph, advance) in text.chars().map(|c| font.glyph(c)) {
                    font.face().outline_glyph(glyph, &mut outline);
                    outline.origin[0] += advance;
                }
                pixmap.fill_path(&outline.path.finish()?, &paint(font.colour, 1.0), FillRule::Winding, transform, None);
            }
        }
        Some(())
    }
}

fn paint(colour: Colour, opacity: f32) -> Paint<'static> {
    let mut paint = Paint::default();
    let [_, red, green, blue] = colour.shades()[0].to_be_bytes();
    paint.set_color_rgba8(red, green, blue, (255.0 * opacity) as u8);
    paint
}

/// Adds glyphs to a path.
struct Outline {
    path: PathBuilder,
    origin: Point,
    unit: f32,
}

impl Outline {
    fn place<const N: usize>(&self, points: [Point; N]) -> [Point; N] {
        points.map(|[x, y]| [self.origin[0] + self.unit * x, self.origin[1] - self.unit * y])
    }
}

impl ttf_parser::OutlineBuilder for Outline {
    fn move_to(&mut self, x: f32, y: f32) {
        let [[x, y]] = self.place([[x, y]]);
        self.path.move_to(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        let [[x, y]] = self.place([[x, y]]);
        self.path.line_to(x, y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let [[x1, y1], [x, y]] = self.place([[x1, y1], [x, y]]);
        self.path.quad_to(x1, y1, x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        let [[x1, y1], [x2, y2], [x, y]] = self.place([[x1, y1], [x2, y2], [x, y]]);
        self.path.cubic_to(x1, y1, x2, y2, x, y);
    }

    fn close(&mut self) {
        self.path.close();
    }
}
