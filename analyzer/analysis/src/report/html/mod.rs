//! A report as one page, which loads nothing and runs nothing.

mod graph;
mod roofline;

use fusescope_words::printable;

use super::table::Table;
use super::text::{answer, details, title};
use super::{Function, Report, Severity};
use crate::pipeline::Pipeline;

/// The rows of each table. JSON has the rest.
const MOST_ROWS: usize = 500;

/// Should a name ever slip through as markup, it could still fetch nothing and run nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

impl Report {
    /// One self-contained HTML page, with each function's summary, graph, roofline and tables.
    pub fn html(&self) -> String {
        let shown = self.diagnostics.iter().filter(|it| it.severity != Severity::Note);
        let problems = Table::new("problems", shown.map(|it| vec![it.to_string()])).at_most(MOST_ROWS);
        let functions: String = self.functions.iter().map(|function| section(&self.file, function)).collect();
        page(&self.file, &(open_table(&problems) + &functions))
    }
}

impl Pipeline {
    /// The table of passes, as a page.
    pub fn html(&self) -> String {
        let conclusion = format!("<p class=\"answer\">{}</p>\n", escaped(&self.conclusion()));
        let tables =
            self.tables().into_iter().map(|(title, it)| format!("<h2>{}</h2>\n{}", escaped(&title), open_table(&it)));
        page(&self.name, &(conclusion + &tables.collect::<String>()))
    }
}

fn page(name: &str, body: &str) -> String {
    let (name, style) = (escaped(name), include_str!("style.css"));
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{name} – fusescope</title>\n<style>\n{style}</style>\n</head>\n\
         <body>\n<main class=\"fusescope\">\n<h1>{name}</h1>\n{body}</main>\n</body>\n</html>\n"
    )
}

fn section(file: &str, function: &Function) -> String {
    let mut html = format!("<section>\n<h2>{}</h2>\n", escaped(&title(file, function)));
    html.extend(answer(function, false).iter().map(open_table));
    html.extend([roofline::figure(function), graph::figure(function)].into_iter().flatten());
    for it in details(function).into_iter().filter(|it| !it.rows.is_empty()).map(|it| it.at_most(MOST_ROWS)) {
        html += &format!("<details>\n<summary>{}</summary>\n{}</details>\n", it.title, table(&it));
    }
    html + "</section>\n"
}

fn open_table(it: &Table) -> String {
    if it.rows.is_empty() { String::new() } else { format!("<h3>{}</h3>\n{}", it.title, table(it)) }
}

fn table(it: &Table) -> String {
    let columns = it.rows.iter().map(Vec::len).max().unwrap_or(1);
    let row = |cells: &[String]| {
        let (last, rest) = cells.split_last()?;
        let rest: String = rest.iter().map(|cell| format!("<td>{}</td>", escaped(cell))).collect();
        Some(format!("<tr>{rest}<td colspan=\"{}\">{}</td></tr>\n", columns + 1 - cells.len(), escaped(last)))
    };
    let more = (it.left_out > 0).then(|| vec![format!("… and {} more", it.left_out)]);
    format!("<table>\n{}</table>\n", it.rows.iter().chain(&more).filter_map(|cells| row(cells)).collect::<String>())
}

/// A picture with its legend. `name` is for screen readers.
fn figure(name: &str, [width, height]: [f64; 2], marks: &str, legend: &str) -> String {
    format!(
        "<h3>{name}</h3>\n<figure>\n<figcaption>{legend}</figcaption>\n<svg role=\"img\" aria-label=\"{name}\" \
         width=\"{width:.0}\" height=\"{height:.0}\" viewBox=\"0 0 {width:.0} {height:.0}\">\n{marks}</svg>\n</figure>\n"
    )
}

fn label(x: f64, y: f64, class: &str, text: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" class=\"{class}\">{}</text>\n", escaped(text))
}

fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
