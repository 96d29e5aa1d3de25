//! The page that draws the graph: one file, which holds its style, its script and the report.

use litemill_ir::Result;

use super::Report;

const SCRIPT: &str = concat!(
    include_str!("page/text.js"),
    include_str!("page/layout.js"),
    include_str!("page/drawing.js"),
    include_str!("page/camera.js"),
    include_str!("page/panel.js"),
    include_str!("page/main.js"),
);

/// The report goes in last, so that nothing in it is taken for a placeholder. The script only ever shows it as text.
pub fn render(report: &Report) -> Result<String> {
    let page = include_str!("page/index.html").replace("/*STYLE*/", include_str!("page/style.css"));
    Ok(page.replace("/*SCRIPT*/", SCRIPT).replace("/*REPORT*/", &report.to_json()?))
}
