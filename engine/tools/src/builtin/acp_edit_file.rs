//! `acp_edit_file`: replaces an exact piece of a file, and leaves every other byte alone.

use std::ops::Range;

use praisonai_state::words::head;
use praisonai_workspace::files::Styled;
use praisonai_workspace::{Effect, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::change::Change;
use crate::{DeclaredTool, Plan, Planning};

/// After a miss, at most this many lines of `old_string` are looked for.
const COMPARED_LINES: usize = 30;
/// How much of a line counts towards its likeness to another.
const COMPARED_CHARS: usize = 200;
const SHOWN_CHARS: usize = 500;
/// Of many matches, this many have their lines named.
const LISTED_MATCHES: usize = 20;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    old_string: String,
    new_string: String,
    /// Replace every match
    #[serde(default)]
    replace_all: bool,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Replace old_string with new_string in a file. old_string must match exactly, \
                       whitespace included, and only once. Prefer this to rewriting a file.";
    DeclaredTool::new("acp_edit_file", description, Effect::Write, plan)
        .targeting_one_file()
        .in_groups(&["acp", "edit"])
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let old = arguments.old_string.replace("\r\n", "\n");
    let new = arguments.new_string.replace("\r\n", "\n");
    if old.is_empty() {
        return Err("old_string is empty. To create a file, use write_file".into());
    }
    if old == new {
        return Err("old_string and new_string are the same".into());
    }
    let change = Change::begin(&arguments.path, planning)?;
    let name = change.file.shown.clone();
    let Some(file) = change.before.as_deref().map(Styled::new) else {
        return Err(format!("{name} does not exist").into());
    };
    if file.is_binary() {
        return Err(format!("{name} is a binary file").into());
    }
    let is_ascii = old.is_ascii() && new.is_ascii();
    if !is_ascii && str::from_utf8(&file.body).is_err() {
        return Ok(change.refuse(format!(
            "{name} is not UTF-8, so old_string and new_string must be ASCII. Nothing was changed"
        )));
    }
    let matches = find(&file.body, &old);
    if matches.is_empty() {
        let nearest = nearest_lines(&String::from_utf8_lossy(&file.body), &old);
        return Ok(
            change.refuse(format!("old_string is not in {name}. Nothing was changed.{nearest}"))
        );
    }
    if matches.len() > 1 && !arguments.replace_all {
        let count = matches.len();
        let lines = line_numbers(&file.body, &matches);
        return Ok(change.refuse(format!(
            "old_string occurs {count} times in {name}, at lines {lines}. Nothing was changed. \
             Quote more of it, or set replace_all"
        )));
    }
    Ok(change.write(replace(&file, matches, &new)))
}

/// Every place where `text` stands, overlapping ones too. A newline in it matches either line ending.
fn find(body: &[u8], text: &str) -> Vec<Range<usize>> {
    let mut unix = Vec::with_capacity(body.len());
    // Where each dropped carriage return stood, as an offset into `unix`.
    let mut dropped = Vec::new();
    for (index, byte) in body.iter().enumerate() {
        match (byte, body.get(index + 1)) {
            (b'\r', Some(b'\n')) => dropped.push(unix.len()),
            _ => unix.push(*byte),
        }
    }
    let original = |offset: usize| offset + dropped.partition_point(|at| *at < offset);
    let finder = memchr::memmem::Finder::new(text);
    let mut matches = Vec::new();
    let mut from = 0;
    while let Some(distance) = finder.find(&unix[from..]) {
        let start = from + distance;
        matches.push(original(start)..original(start + text.len()));
        from = start + 1;
    }
    matches
}

/// The file with `new` in place of each match, in the line endings that stood there.
fn replace(file: &Styled, matches: Vec<Range<usize>>, new: &str) -> Vec<u8> {
    let usual_ending = file.line_ending();
    let mut body = Vec::new();
    let mut copied = 0;
    for range in matches {
        // It overlaps the match before it, which has been replaced.
        if range.start < copied {
            continue;
        }
        body.extend_from_slice(&file.body[copied..range.start]);
        let mut replaced = file.part(range.clone());
        replaced.preferred_line_ending =
            Some(file.line_ending_at(range.start).unwrap_or(usual_ending));
        body.extend(replaced.rewritten(new));
        copied = range.end;
    }
    body.extend_from_slice(&file.body[copied..]);
    file.with_body(&body)
}

fn line_numbers(body: &[u8], matches: &[Range<usize>]) -> String {
    let mut numbers = Vec::new();
    for range in matches.iter().take(LISTED_MATCHES) {
        let lines_before = memchr::memchr_iter(b'\n', &body[..range.start]).count();
        numbers.push((lines_before + 1).to_string());
    }
    numbers.join(", ")
}

/// The stretch of the file that is most like what the model quoted, with a line on either side.
fn nearest_lines(content: &str, quoted: &str) -> String {
    let lines: Vec<_> = content.lines().collect();
    let wanted: Vec<_> = quoted.lines().take(COMPARED_LINES).collect();
    let Some(start) = best_start(&lines, &wanted) else { return String::new() };
    let mut shown = " The nearest lines are:".to_owned();
    let end = start + wanted.len() + 1;
    for (index, line) in lines.iter().enumerate().take(end).skip(start.saturating_sub(1)) {
        shown += &format!("\n{}\t{}", index + 1, head(line, SHOWN_CHARS));
    }
    shown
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

    fn replaced(content: &str, old: &str, new: &str) -> String {
        let file = Styled::new(content.as_bytes());
        String::from_utf8_lossy(&replace(&file, find(&file.body, old), new)).into_owned()
    }

    #[test]
    fn overlapping_matches_all_count_and_are_replaced_from_the_left() {
        assert_eq!(find(b"aaa", "aa"), [0..2, 1..3]);
        assert_eq!(replaced("aaa", "aa", "b"), "ba");
    }

    #[test]
    fn a_replacement_takes_the_line_endings_of_what_it_replaces() {
        assert_eq!(replaced("a\r\nb\r\nc\n", "a\nb", "x\ny\nz"), "x\r\ny\r\nz\r\nc\n");
    }

    #[test]
    fn a_miss_shows_the_likest_lines_with_one_on_either_side() {
        let content = "one\ntwo\nlet total = 3;\nfour\nfive\n";
        assert_eq!(
            nearest_lines(content, "let totl = 3;"),
            " The nearest lines are:\n2\ttwo\n3\tlet total = 3;\n4\tfour"
        );
        assert_eq!(nearest_lines("", "anything"), "");
    }
}
