//! Lays a Markdown table out in columns that fit the terminal.

use super::inline;
use crate::view::line::{Line, Tone};

/// The space between two columns.
const GAP: usize = 2;
/// A column is not narrowed below this, even if the table is then too wide.
const MIN_COLUMN_WIDTH: usize = 6;

struct Column {
    width: usize,
    is_right_aligned: bool,
}

/// Renders the rows of `source`, or returns `None` if the second is no delimiter row like `|--|`.
pub(super) fn render(source: &[String], terminal_columns: usize) -> Option<Vec<Line>> {
    let [header, delimiters, body @ ..] = source else { return None };
    let delimiters = split_cells(delimiters);
    if !delimiters.iter().all(|cell| is_delimiter(cell)) {
        return None;
    }

    let mut rows = vec![render_cells(header, Tone::Strong)];
    rows.extend(body.iter().map(|row| render_cells(row, Tone::Plain)));
    let mut columns = measure_columns(&rows, &delimiters, terminal_columns);
    shrink_to_fit(&mut columns, terminal_columns);

    let mut lines = lay_out_row(&rows[0], &columns);
    let rules: Vec<_> = columns.iter().map(|column| "─".repeat(column.width)).collect();
    lines.push(Line::new(Tone::Dim, &rules.join(&" ".repeat(GAP))));
    for row in &rows[1..] {
        lines.extend(lay_out_row(row, &columns));
    }
    Some(lines)
}

fn split_cells(row: &str) -> Vec<String> {
    // An escaped bar is part of a cell, so it is hidden as NUL while the row is split.
    let row = row.trim().replace("\\|", "\0");
    let row = row.strip_prefix('|').unwrap_or(&row);
    let row = row.strip_suffix('|').unwrap_or(row);
    row.split('|').map(|cell| cell.trim().replace('\0', "|")).collect()
}

fn is_delimiter(cell: &str) -> bool {
    cell.contains('-') && cell.chars().all(|c| c == '-' || c == ':')
}

fn render_cells(row: &str, tone: Tone) -> Vec<Line> {
    split_cells(row).iter().map(|cell| inline::render(cell, tone).wrapped_at_words(0)).collect()
}

/// Makes each column as wide as its widest cell. Rows may differ in their number of cells.
fn measure_columns(rows: &[Vec<Line>], delimiters: &[String], max_width: usize) -> Vec<Column> {
    let count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut columns = Vec::new();
    for index in 0..count {
        let cells = rows.iter().filter_map(|row| row.get(index));
        let widest = cells.map(Line::width).max().unwrap_or(0);
        let delimiter = delimiters.get(index).map_or("", String::as_str);
        columns.push(Column {
            width: widest.clamp(1, max_width),
            is_right_aligned: delimiter.ends_with(':') && !delimiter.starts_with(':'),
        });
    }
    columns
}

/// Narrows the widest column again and again, until the table fits or none can be narrowed.
fn shrink_to_fit(columns: &mut [Column], max_width: usize) {
    let gaps = GAP * columns.len().saturating_sub(1);
    let total_width = gaps + columns.iter().map(|column| column.width).sum::<usize>();
    for _ in max_width..total_width {
        match columns.iter_mut().max_by_key(|column| column.width) {
            Some(widest) if widest.width > MIN_COLUMN_WIDTH => widest.width -= 1,
            _ => return,
        }
    }
}

/// Wraps each cell within its column, and returns as many lines as the tallest needs.
fn lay_out_row(cells: &[Line], columns: &[Column]) -> Vec<Line> {
    let wrapped_cells: Vec<_> =
        cells.iter().zip(columns).map(|(cell, column)| cell.wrap(column.width)).collect();
    let height = wrapped_cells.iter().map(Vec::len).max().unwrap_or(0);

    let mut lines = Vec::new();
    for index in 0..height {
        let mut line = Line::default();
        let mut column_start = 0;
        for (cell, column) in wrapped_cells.iter().zip(columns) {
            if let Some(text) = cell.get(index) {
                let mut text_start = column_start;
                if column.is_right_aligned {
                    text_start += column.width.saturating_sub(text.width());
                }
                let padding = " ".repeat(text_start.saturating_sub(line.width()));
                line = line.and(Tone::Plain, &padding).append(text);
            }
            column_start += column.width + GAP;
        }
        lines.push(line);
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::line::plain_text;

    fn rendered(source: &str, columns: usize) -> Option<Vec<String>> {
        let rows: Vec<_> = source.lines().map(str::to_owned).collect();
        render(&rows, columns).map(|lines| plain_text(&lines))
    }

    #[test]
    fn cells_line_up_by_their_width_on_screen() {
        let cases: [(&str, &[&str]); 4] = [
            ("|a|n|\n|-|-:|\n|日本|100|", &["a       n", "────  ───", "日本  100"]),
            ("|a|b|\n|:-:|-|\n|**xy**|`z`|", &["a   b", "──  ─", "xy  z"]),
            ("|a|\n|-|\n|x\\|y|extra|", &["a", "───  ─────", "x|y  extra"]),
            ("| a | b\n| - | -", &["a  b", "─  ─"]),
        ];
        for (source, expected) in cases {
            assert_eq!(rendered(source, 80).unwrap(), expected, "{source}");
        }
    }

    #[test]
    fn the_widest_column_wraps_until_the_table_fits_but_keeps_a_least_width() {
        let source = "|Name|N|\n|-|-|\n|one two three|1|";
        let cases: [(usize, &[&str]); 2] = [
            (10, &["Name     N", "───────  ─", "one two  1", "three"]),
            (8, &["Name    N", "──────  ─", "one     1", "two", "three"]),
        ];
        for (columns, expected) in cases {
            assert_eq!(rendered(source, columns).unwrap(), expected, "{columns} columns");
        }
    }

    #[test]
    fn rows_without_a_delimiter_row_are_no_table() {
        for source in ["", "|a|", "|a|\n|b|", "|a|b|\n|-|:|"] {
            assert_eq!(rendered(source, 80), None, "{source}");
        }
    }
}
