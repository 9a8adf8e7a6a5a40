//! A chart in Braille characters, each of which is two dots wide and four high.

use console::{Style as Ink, measure_text_width, truncate_str};
use foretide_data::words;

use crate::chart::Style;
use crate::figure::share;
use crate::{Chart, Colour, Mark, ticks};

/// Columns for the labels of values. Longer ones take more.
const INDENT: usize = 7;

/// Terminals choose their own shades of these, to suit their ground.
fn ink(mark: &Mark) -> Ink {
    let ink = match mark.colour {
        Colour::Ink => Ink::new(),
        Colour::Grey | Colour::Faint => Ink::new().dim(),
        Colour::Blue | Colour::Sky => Ink::new().cyan(),
        Colour::Red | Colour::Purple => Ink::new().magenta(),
        Colour::Green | Colour::Olive | Colour::Orange => Ink::new().yellow(),
    };
    if mark.is_filled() { ink.dim() } else { ink }
}

struct Dots<'a> {
    columns: usize,
    /// Each character's dots, and the last mark that set one.
    cells: Vec<(u8, Option<&'a Mark>)>,
}

impl<'a> Dots<'a> {
    /// Joins two dots. Of a band's edge, only every other dot is set.
    fn join(&mut self, from: [f32; 2], to: [f32; 2], mark: &'a Mark) {
        let steps = (to[0] - from[0]).abs().max((to[1] - from[1]).abs()).ceil().max(1.0);
        for step in 0..=steps as usize {
            let [x, y] =
                [0, 1].map(|axis| (from[axis] + (to[axis] - from[axis]) * step as f32 / steps).round() as usize);
            let Some((dots, owner)) = self.cells.get_mut(y / 4 * self.columns + x / 2) else { continue };
            if !mark.is_filled() || (x % 2 == 0 && *dots == 0) {
                // A character has one colour, so a line takes it from a band.
                let kept = if owner.is_some_and(Mark::is_filled) { 0 } else { *dots };
                (*dots, *owner) =
                    (kept | [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]][y % 4][x % 2], Some(mark));
            }
        }
    }
}

pub(crate) fn draw(chart: &Chart, width: usize, rows: usize) -> String {
    let span = chart.span();
    let extent = chart.extent();
    let places = 2 - (extent[1] / 2.0 - extent[0] / 2.0).log10().ceil() as i32;
    let [low, high] = extent.map(|value| words::decimal(value, places));
    let indent = INDENT.max(measure_text_width(&low)).max(measure_text_width(&high));
    let columns = width.saturating_sub(indent + 2).max(10);
    let x = |position: f64| share(position, span) * (2 * columns - 1) as f32;
    let y = |value: f64| (1.0 - share(value, extent)) * (4 * rows - 1) as f32;

    let mut dots = Dots { columns, cells: vec![(0, None); columns * rows] };
    for mark in chart.drawing_order() {
        for run in mark.runs(chart) {
            for (point, next) in run.iter().zip(run.iter().skip(1).chain(run.last())) {
                let [top, bottom] = [1, 2].map(|side| [point, next].map(|point| [x(point[0]), y(point[side])]));
                let lines = if mark.style == Style::Bars { [[top[0], bottom[0]]; 2] } else { [top, bottom] };
                lines.into_iter().for_each(|[from, to]| dots.join(from, to, mark));
            }
        }
    }

    let dim = Ink::new().dim();
    let column = |position: f64| x(position).round() as usize / 2;
    let mut text = heading(chart, width);
    for (row, cells) in dots.cells.chunks(columns).enumerate() {
        let label = if row == 0 {
            &high
        } else if row + 1 == rows {
            &low
        } else {
            ""
        };
        text += &dim.apply_to(format!("{label:>indent$} {}", if label.is_empty() { '│' } else { '┤' })).to_string();
        for (at, &(dots, mark)) in cells.iter().enumerate() {
            let braille = char::from_u32(0x2800 + u32::from(dots)).unwrap_or(' ');
            match mark {
                Some(mark) => text += &ink(mark).apply_to(braille).to_string(),
                None if chart.rules.iter().any(|&rule| column(rule) == at) => text += &dim.apply_to('┊').to_string(),
                None => text.push(' '),
            }
        }
        text = text.trim_end().to_owned() + "\n";
    }

    let mut axis = vec!['─'; columns];
    let mut labels = String::new();
    for tick in ticks::across(chart, columns / 10) {
        let at = column(tick.at).min(columns - 1);
        // The table that follows has the full dates, so a day or a year needs no more than its own name.
        let is_start = ["00:00", "Jan", "Q1"].contains(&tick.label.as_str());
        let label = tick.context.split(',').next().filter(|context| is_start && !context.is_empty());
        let label = label.unwrap_or(&tick.label);
        let length = measure_text_width(label);
        let used = measure_text_width(&labels);
        let start = (indent + 2 + at).saturating_sub(length / 2).min((indent + 2 + columns).saturating_sub(length));
        axis[at] = '┬';
        if start > used {
            labels += &(" ".repeat(start - used) + label);
        }
    }
    let axis = format!("{:indent$} └{}", "", String::from_iter(axis));
    format!("{text}{}\n{}\n", dim.apply_to(axis), dim.apply_to(labels))
}

fn heading(chart: &Chart, width: usize) -> String {
    let key = |(mark, _): (&Mark, f32)| {
        format!(
            "  {} {}",
            ink(mark).apply_to(if mark.is_filled() { "··" } else { "──" }),
            words::printable(&mark.label, 30)
        )
    };
    let legend: String = chart.legend().into_iter().map(key).collect();
    let line = format!("{}{legend}", Ink::new().bold().apply_to(words::printable(&chart.title, 60)));
    format!("{}\n", truncate_str(&line, width, "…"))
}
