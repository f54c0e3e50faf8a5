//! Unified diffs, in colour.

use super::escape::exact;
use super::line::{Line, Tone};

fn tone(line: &str) -> Tone {
    match line.chars().next() {
        Some('+') => Tone::Good,
        Some('-') => Tone::Bad,
        _ => Tone::Dim,
    }
}

/// As it is, so that it can be copied and applied.
pub(crate) fn unified(diff: &str) -> impl Iterator<Item = Line> {
    diff.lines().map(|line| Line::new(tone(line), &exact(line)))
}

/// One file's diff, with each line's number in place of the headers of its hunks.
pub(crate) fn numbered(diff: &str, with_name: bool) -> impl Iterator<Item = Line> {
    let (mut old, mut new, mut hunks) = (0_u64, 0_u64, 0);
    diff.lines().enumerate().filter_map(move |(index, line)| {
        let number = match line.chars().next() {
            _ if index < 2 => {
                return with_name.then(|| Line::new(Tone::Dim, &format!("  {}", exact(line))));
            }
            Some('@') => {
                let start = |sign| {
                    line.split(sign)
                        .nth(1)
                        .and_then(|range| range.split([',', ' ']).next()?.parse().ok())
                        .unwrap_or(0)
                };
                (old, new, hunks) = (start('-'), start('+'), hunks + 1);
                return (hunks > 1).then(|| Line::new(Tone::Dim, "    ⋮"));
            }
            Some('-') => old.to_string(),
            Some('+' | ' ') => new.to_string(),
            _ => String::new(),
        };
        old += u64::from(line.starts_with(['-', ' ']));
        new += u64::from(line.starts_with(['+', ' ']));
        Some(Line::new(Tone::Dim, &format!("{number:>5} ")).and(tone(line), &exact(line)))
    })
}
