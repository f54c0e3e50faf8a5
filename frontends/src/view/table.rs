//! A Markdown table, in columns that fit the terminal.

use super::blocks::prose;
use super::line::{Line, Tone};
use super::markdown::inline;

const GAP: usize = 2;
const NARROWEST: usize = 6;

fn cells(row: &str) -> Vec<String> {
    let row = row.trim().replace("\\|", "\0");
    let inner = row.strip_prefix('|').unwrap_or(&row);
    inner
        .strip_suffix('|')
        .unwrap_or(inner)
        .split('|')
        .map(|cell| cell.trim().replace('\0', "|"))
        .collect()
}

/// `None` if the second row does not make it a table.
pub(super) fn table(source: &[String], columns: usize) -> Option<Vec<Line>> {
    let rule = cells(source.get(1)?);
    if !rule.iter().all(|cell| cell.contains('-') && cell.trim_matches([':', '-']).is_empty()) {
        return None;
    }
    let render = |(index, row): (usize, &String)| {
        let tone = if index == 0 { Tone::Strong } else { Tone::Plain };
        cells(row).iter().map(|cell| prose(inline(cell, tone))).collect()
    };
    let rows: Vec<Vec<Line>> =
        source.iter().enumerate().filter(|(index, _)| *index != 1).map(render).collect();
    let widths = widths(&rows, columns)?;
    let mut lines = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        let wrapped: Vec<_> =
            row.iter().zip(&widths).map(|(cell, width)| cell.rows(*width)).collect();
        for part in 0..wrapped.iter().map(Vec::len).max()? {
            let (mut line, mut left) = (Line::default(), 0);
            for (column, cell) in wrapped.iter().enumerate() {
                if let Some(text) = cell.get(part) {
                    let to_right = rule
                        .get(column)
                        .is_some_and(|rule| rule.ends_with(':') && !rule.starts_with(':'));
                    let start = left
                        + if to_right { widths[column].saturating_sub(text.width()) } else { 0 };
                    let padding = " ".repeat(start.saturating_sub(line.width()));
                    line = line.and(Tone::Plain, &padding).then(text);
                }
                left += widths[column] + GAP;
            }
            lines.push(line);
        }
        if index == 0 {
            let rules: Vec<_> = widths.iter().map(|width| "─".repeat(*width)).collect();
            lines.push(Line::new(Tone::Dim, &rules.join(&" ".repeat(GAP))));
        }
    }
    Some(lines)
}

/// The widest column gives way until the table fits, or none can.
fn widths(rows: &[Vec<Line>], columns: usize) -> Option<Vec<usize>> {
    let count = rows.iter().map(Vec::len).max()?;
    let mut widths: Vec<_> = (0..count)
        .map(|column| {
            rows.iter()
                .filter_map(|row| Some(row.get(column)?.width()))
                .max()
                .unwrap_or(0)
                .clamp(1, columns)
        })
        .collect();
    while widths.iter().sum::<usize>() + GAP * (count - 1) > columns
        && let Some(widest) = widths.iter_mut().max().filter(|widest| **widest > NARROWEST)
    {
        *widest -= 1;
    }
    Some(widths)
}
