//! One HTML file that holds all it needs.

use serde::Serialize;

use crate::canvas::Escaped;
use crate::{Block, Colour};

/// The script that draws blocks. It defines `foretide.render(element, blocks)`, which makes the element show
/// serialised [`Block`]s. Drawn again, a chart keeps its zoom and a table its page. It needs [`style`], and makes no request.
pub const SCRIPT: &str = concat!(
    include_str!("../assets/vendor/uPlot.iife.min.js"),
    "\nvar foretide = (() => {\n\"use strict\";\n",
    include_str!("../assets/common.js"),
    include_str!("../assets/numbers.js"),
    include_str!("../assets/axes.js"),
    include_str!("../assets/gestures.js"),
    include_str!("../assets/chart.js"),
    include_str!("../assets/heatmap.js"),
    include_str!("../assets/lists.js"),
    include_str!("../assets/blocks.js"),
    "return { render };\n})();\n",
);

/// The style sheet of pages, for light and dark. It defines each [`Colour`] as a variable, such as `--blue`.
pub fn style() -> String {
    let [light, dark] = [0, 1].map(|mode| {
        let variable = |colour: Colour| format!("--{colour:?}: #{:06x};", colour.shades()[mode]).to_lowercase();
        Colour::all().map(variable).collect::<String>()
    });
    let vendor = include_str!("../assets/vendor/uPlot.min.css");
    let own = include_str!("../assets/page.css");
    let dark = format!("@media screen and (prefers-color-scheme: dark) {{:root:not(.printing) {{{dark}}}}}");
    format!("{vendor}\n:root {{{light}}}\n{dark}\n{own}")
}

pub(crate) fn json(blocks: &impl Serialize) -> String {
    serde_json::to_string(blocks).expect("blocks hold no maps")
}

/// A titled list of blocks.
#[derive(Clone, Debug)]
pub struct Page {
    title: String,
    subtitle: String,
    blocks: Vec<Block>,
}

impl Page {
    /// A page of these blocks.
    pub fn new(title: impl Into<String>, subtitle: impl Into<String>, blocks: Vec<Block>) -> Self {
        Self { title: title.into(), subtitle: subtitle.into(), blocks }
    }

    /// What it shows under its title.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The whole file. Its own policy forbids it to fetch anything.
    pub fn html(&self) -> String {
        let title = Escaped(&self.title);
        let subtitle = Escaped(&self.subtitle);
        let style = style();
        // In JSON, `<` occurs only inside strings, where its escape means the same and cannot end the element.
        let blocks = json(&self.blocks).replace('<', "\\u003c");
        format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
<header><h1>{title}</h1><p class="note">{subtitle}</p></header>
<main><noscript>This page needs JavaScript to draw its charts.</noscript></main>
<script type="application/json" id="blocks">{blocks}</script>
<script>{SCRIPT}
foretide.render(document.querySelector("main"), JSON.parse(document.getElementById("blocks").textContent));
</script>
</html>
"#
        )
    }
}
