//! Says how a quotation that was not found differs from the file.

use praisonai_state::words::{counted, head};

/// After a miss, at most this many lines of `old_string` are looked for.
const COMPARED_LINES: usize = 30;
/// How much of a line counts towards its likeness to another.
const COMPARED_CHARS: usize = 200;
const SHOWN_CHARS: usize = 500;
/// A shorter replacement may well stand in the file by chance.
const SHORTEST_TELLING_TEXT: usize = 12;

/// Sentences to follow the one which says that `old` is not among the `lines`.
pub(crate) fn explain(lines: &[&str], old: &str, new: &str) -> String {
    let wanted: Vec<_> = old.trim_start_matches('\n').lines().collect();
    let is_numbered = |line: &&str| {
        line.split_once('\t').is_some_and(|(start, _)| start.trim().parse::<u64>().is_ok())
    };
    if wanted.iter().all(is_numbered) && !wanted.is_empty() {
        return " It holds read_file's line numbers, which are not in the file.".to_owned();
    }
    let mut text = String::new();
    if new.trim().len() >= SHORTEST_TELLING_TEXT
        && !old.contains(new)
        && lines.join("\n").contains(new)
    {
        text += " The new text is there already.";
    }
    let lines = lines.strip_suffix(&[""]).unwrap_or(lines);
    let Some(start) = best_start(lines, &wanted[..wanted.len().min(COMPARED_LINES)]) else {
        return text;
    };
    let difference = first_difference(lines, start, &wanted);
    let centre = difference.as_ref().map_or(start, |(index, _)| *index);
    text.extend(difference.map(|(_, sentence)| sentence));

    text += " The nearest lines are:";
    let first = start.max(centre.saturating_sub(COMPARED_LINES / 2)).saturating_sub(1);
    let end = (start + wanted.len()).min(first + COMPARED_LINES) + 1;
    for (index, line) in lines.iter().enumerate().take(end).skip(first) {
        text += &format!("\n{}\t{}", index + 1, head(line, SHOWN_CHARS));
    }
    text
}

/// The index of the first line that is not as it was quoted, and how. Words count before whitespace.
fn first_difference(lines: &[&str], start: usize, wanted: &[&str]) -> Option<(usize, String)> {
    let pairs = || (start..).zip(lines[start..].iter().zip(wanted));
    let last = start + wanted.len() - 1;
    let has_words = |index: usize, line: &str, quoted: &str| {
        let (line, quoted) = (line.trim(), quoted.trim());
        line == quoted
            || (!quoted.is_empty() && index == start && line.ends_with(quoted))
            || (!quoted.is_empty() && index == last && line.starts_with(quoted))
    };
    if let Some((index, (line, quoted))) =
        pairs().find(|(index, (line, quoted))| !has_words(*index, line, quoted))
    {
        let [line, quoted] = around_difference(line.trim(), quoted.trim());
        return Some((
            index,
            format!(" Line {} is `{line}`, where you have `{quoted}`.", index + 1),
        ));
    }
    if last >= lines.len() {
        return Some((lines.len() - 1, format!(" The file ends at line {}.", lines.len())));
    }
    let (index, (line, quoted)) =
        pairs().find(|(_, (line, quoted))| indent(line) != indent(quoted))?;
    Some((
        index,
        format!(
            " Line {} is indented by {}, where you have {}.",
            index + 1,
            indent(line),
            indent(quoted)
        ),
    ))
}

/// The part of each text in which they first differ. What looks like another character is spelt out.
fn around_difference(one: &str, other: &str) -> [String; 2] {
    let same = one.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
    [one, other].map(|text| {
        let shown = text
            .chars()
            .enumerate()
            .skip(same.saturating_sub(COMPARED_CHARS / 2))
            .take(COMPARED_CHARS);
        let spell = |(index, c): (usize, char)| {
            if index == same && !c.is_alphanumeric() {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        };
        shown.map(spell).collect()
    })
}

fn indent(line: &str) -> String {
    let blanks = || line.chars().take_while(|c| c.is_whitespace());
    let tabs = blanks().filter(|c| *c == '\t').count();
    match (tabs, blanks().count() - tabs) {
        (0, 0) => "nothing".to_owned(),
        (tabs, 0) => counted(tabs, "tab"),
        (0, spaces) => counted(spaces, "space"),
        (tabs, spaces) => format!("{} and {}", counted(tabs, "tab"), counted(spaces, "space")),
    }
}

/// Where `wanted` fits best. Each line that is the same counts one, and the likeness of the longest
/// line decides between equals.
fn best_start(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let compared = |line| head(str::trim(line), COMPARED_CHARS);
    let (offset, longest) =
        wanted.iter().enumerate().max_by_key(|(_, line)| compared(line).len())?;
    let mut best = None;
    let mut best_score = -1.0;
    for start in 0..lines.len() {
        let pairs = wanted.iter().zip(&lines[start..]);
        let same = pairs.filter(|(a, b)| !a.trim().is_empty() && a.trim() == b.trim()).count();
        let mut score = same as f64;
        if let Some(line) = lines.get(start + offset) {
            score += strsim::sorensen_dice(compared(line), compared(longest));
        }
        if score > best_score {
            best = Some(start);
            best_score = score;
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_miss_shows_the_likest_lines_with_one_on_either_side() {
        let lines = ["one", "two", "let\u{a0}total = 3;", "four", "five"];
        assert_eq!(
            explain(&lines, "let total = 3;", ""),
            " Line 3 is `let\\u{a0}total = 3;`, where you have `let total = 3;`. The nearest lines are:\n2\ttwo\n3\tlet\u{a0}total = 3;\n4\tfour"
        );
        assert_eq!(explain(&[""], "anything", ""), "");
    }
}
