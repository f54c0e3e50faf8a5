//! Lays a Markdown table out in columns that fit the terminal.

use super::inline;
use crate::view::line::{Line, Tone};

/// The space between two columns.
const GAP: usize = 2;
/// A column is not narrowed below this. A table that is then too wide is shown record by record.
const MIN_COLUMN_WIDTH: usize = 8;

struct Column {
    width: usize,
    /// How many halves of a cell's spare room stand before its text.
    leading_halves: usize,
}

/// Whether a line is the row under a table's header, such as `|--|:-:|`.
pub(super) fn is_delimiter_row(row: &str) -> bool {
    row.contains('|') && split_cells(row).iter().all(|cell| is_delimiter(cell))
}

/// Whether a line has a bar that would part two cells.
pub(super) fn has_cells(row: &str) -> bool {
    row.trim_start().starts_with('|') || (row.contains('|') && split_cells(row).len() > 1)
}

/// Renders a header, its delimiter row and the rows under them.
pub(crate) fn render(source: &[String], terminal_columns: usize) -> Vec<Line> {
    let [header, delimiters, body @ ..] = source else { return Vec::new() };
    let mut rows = vec![render_cells(header, Tone::Strong)];
    rows.extend(body.iter().map(|row| render_cells(row, Tone::Plain)));
    let mut columns = measure_columns(&rows, &split_cells(delimiters), terminal_columns);
    if !shrink_to_fit(&mut columns, terminal_columns) {
        return as_records(&rows);
    }

    let laid_out: Vec<_> = rows.iter().map(|row| lay_out_row(row, &columns)).collect();
    let is_any_tall = laid_out[1..].iter().any(|row| row.len() > 1);
    let rules: Vec<_> = columns.iter().map(|column| "─".repeat(column.width)).collect();
    let mut lines = Vec::new();
    for (index, row) in laid_out.into_iter().enumerate() {
        // Where cells wrap, a blank line tells where one row ends.
        if index > 1 && is_any_tall {
            lines.push(Line::default());
        }
        lines.extend(row);
        if index == 0 {
            lines.push(Line::new(Tone::Dim, &rules.join(&" ".repeat(GAP))));
        }
    }
    lines
}

/// Each cell on a line of its own, behind its column's heading.
fn as_records(rows: &[Vec<Line>]) -> Vec<Line> {
    let mut lines = Vec::new();
    for row in &rows[1..] {
        if !lines.is_empty() {
            lines.push(Line::default());
        }
        for (index, cell) in row.iter().enumerate() {
            let heading = rows[0].get(index).cloned().unwrap_or_default();
            lines.push(heading.and(Tone::Dim, ": ").append(cell).wrapped_at_words(2));
        }
    }
    if lines.is_empty() { rows[0].clone() } else { lines }
}

/// A bar that is escaped or stands in code is part of its cell.
fn split_cells(row: &str) -> Vec<String> {
    let row = row.trim();
    let mut rest = row.strip_prefix('|').unwrap_or(row);
    let mut cells = Vec::new();
    let mut cell = String::new();
    while let Some(character) = rest.chars().next() {
        let length = match character {
            '`' => code_length(rest),
            '\\' if rest.starts_with("\\|") => 2,
            _ => character.len_utf8(),
        };
        if character == '|' {
            cells.push(std::mem::take(&mut cell));
        } else {
            cell += &rest[..length];
        }
        rest = &rest[length..];
    }
    if !cell.is_empty() {
        cells.push(cell);
    }
    cells.iter().map(|cell| cell.trim().replace("\\|", "|").replace("<br>", " ")).collect()
}

/// The length of the code span that `text` begins with, or of its backticks if nothing closes them.
fn code_length(text: &str) -> usize {
    let inside = text.trim_start_matches('`');
    let ticks = &text[..text.len() - inside.len()];
    inside.find(ticks).map_or(ticks.len(), |end| end + 2 * ticks.len())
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
            leading_halves: match (delimiter.starts_with(':'), delimiter.ends_with(':')) {
                (false, true) => 2,
                (true, true) => 1,
                _ => 0,
            },
        });
    }
    columns
}

/// Narrows the widest column again and again, and says whether the table has come to fit.
fn shrink_to_fit(columns: &mut [Column], max_width: usize) -> bool {
    let gaps = GAP * columns.len().saturating_sub(1);
    let total_width = gaps + columns.iter().map(|column| column.width).sum::<usize>();
    for _ in max_width..total_width {
        match columns.iter_mut().max_by_key(|column| column.width) {
            Some(widest) if widest.width > MIN_COLUMN_WIDTH => widest.width -= 1,
            _ => return false,
        }
    }
    true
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
                let spare = column.width.saturating_sub(text.width());
                let text_start = column_start + spare * column.leading_halves / 2;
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

    fn rendered(source: &str, columns: usize) -> Vec<String> {
        let rows: Vec<_> = source.lines().map(str::to_owned).collect();
        plain_text(&render(&rows, columns))
    }

    #[test]
    fn cells_line_up_by_their_width_on_screen() {
        let cases: [(&str, &[&str]); 6] = [
            ("|a|n|\n|-|-:|\n|日本|100|", &["a       n", "────  ───", "日本  100"]),
            ("|a|b|\n|:-:|-|\n|**xy**|`z`|", &["a   b", "──  ─", "xy  z"]),
            ("|a|\n|-|\n|x\\|y|extra|", &["a", "───  ─────", "x|y  extra"]),
            ("|a|b|\n|-|-|\n|`x | y`|``|`|``|", &["a      b", "─────  ───", "x | y  |`|"]),
            ("|a|b|\n|-|-|\n|`x|y|", &["a   b", "──  ─", "`x  y"]),
            ("| a | b\n| - | -", &["a  b", "─  ─"]),
        ];
        for (source, expected) in cases {
            assert_eq!(rendered(source, 80), expected, "{source}");
        }
    }

    #[test]
    fn the_widest_column_wraps_until_the_table_fits_or_else_it_becomes_records() {
        let source = "|Name|N|\n|-|-|\n|one two three|1|\n|four|2|";
        let cases: [(usize, &[&str]); 2] = [
            (11, &["Name      N", "────────  ─", "one two   1", "three", "", "four      2"]),
            (10, &["Name: one two three", "N: 1", "", "Name: four", "N: 2"]),
        ];
        for (columns, expected) in cases {
            assert_eq!(rendered(source, columns), expected, "{columns} columns");
        }
    }
}
