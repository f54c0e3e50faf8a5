//! `acp_edit_file`: replaces an exact piece of a file, and leaves every other byte alone.

use std::ops::Range;

use crate::change::Change;
use crate::files::Styled;
use crate::tool::Builtin;
use crate::{Arguments, Effect, Parameter, Plan, Planning, ToolError, Type};

const SHOWN_LINES: usize = 30;
/// How much of a line counts towards its likeness to another.
const COMPARED_CHARS: usize = 200;

pub(super) const ACP_EDIT_FILE: Builtin = Builtin {
    name: "acp_edit_file",
    description: "Replace old_string with new_string in a file. old_string must match exactly, whitespace \
                  included, and only once. Prefer this to rewriting a file.",
    twin_of: None,
    effect: Effect::Write,
    parameters: &[
        Parameter::required("path", ""),
        Parameter::required("old_string", ""),
        Parameter::required("new_string", ""),
        Parameter::optional("replace_all", Type::Flag, "Replace every match"),
    ],
    plan,
};

fn plan(arguments: &Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let unix = |name| arguments.text(name).replace("\r\n", "\n");
    let (old, new) = (unix("old_string"), unix("new_string"));
    if old.is_empty() {
        return Err("old_string is empty. To create a file, use write_file".into());
    }
    if old == new {
        return Err("old_string and new_string are the same".into());
    }
    let change = Change::begin(arguments.text("path"), planning)?;
    let name = change.place.shown.clone();
    let file =
        Styled::new(change.before.as_deref().ok_or_else(|| format!("{name} does not exist"))?);
    if file.is_binary() {
        return Err(format!("{name} is a binary file").into());
    }
    if !(old.is_ascii() && new.is_ascii()) && str::from_utf8(&file.body).is_err() {
        return Ok(change.refuse(format!(
            "{name} is not UTF-8, so old_string and new_string must be ASCII. Nothing was changed"
        )));
    }
    let found = find(&file.body, &old);
    if found.is_empty() {
        let nearest = nearest_lines(&String::from_utf8_lossy(&file.body), &old);
        return Ok(
            change.refuse(format!("old_string is not in {name}. Nothing was changed.{nearest}"))
        );
    }
    if found.len() > 1 && !arguments.flag("replace_all") {
        let line = |range: &Range<usize>| {
            (file.body[..range.start].iter().filter(|b| **b == b'\n').count() + 1).to_string()
        };
        let count = found.len();
        let lines = found.iter().take(20).map(line).collect::<Vec<_>>().join(", ");
        return Ok(change.refuse(format!(
            "old_string occurs {count} times in {name}, at lines {lines}. Nothing was changed. Quote more of it, or set replace_all"
        )));
    }
    let (mut body, mut copied, usual) = (Vec::new(), 0, file.line_ending());
    for range in found {
        if range.start >= copied {
            body.extend_from_slice(&file.body[copied..range.start]);
            let mut replaced = file.part(range.clone());
            replaced.ending = Some(file.line_ending_at(range.start).unwrap_or(usual));
            body.extend(replaced.rewritten(&new));
            copied = range.end;
        }
    }
    body.extend_from_slice(&file.body[copied..]);
    Ok(change.to(Some(file.with_body(&body))))
}

/// Every place where `text` stands, overlapping ones too. A newline in it matches either line ending.
fn find(body: &[u8], text: &str) -> Vec<Range<usize>> {
    // Where each dropped carriage return stood, as an offset into the text without them.
    let (mut unix, mut dropped) = (Vec::with_capacity(body.len()), Vec::new());
    for (index, byte) in body.iter().enumerate() {
        match (byte, body.get(index + 1)) {
            (b'\r', Some(b'\n')) => dropped.push(unix.len()),
            _ => unix.push(*byte),
        }
    }
    let original = |offset: usize| offset + dropped.partition_point(|at| *at < offset);
    let finder = memchr::memmem::Finder::new(text);
    let starts = std::iter::successors(finder.find(&unix), |last| {
        Some(last + 1 + finder.find(&unix[last + 1..])?)
    });
    starts.map(|start| original(start)..original(start + text.len())).collect()
}

/// The stretch of the file that is most like what the model quoted.
fn nearest_lines(content: &str, quoted: &str) -> String {
    let lines: Vec<_> = content.lines().collect();
    let wanted: Vec<_> = quoted.lines().take(SHOWN_LINES).collect();
    let brief = |line| praisonai_state::words::head(str::trim(line), COMPARED_CHARS);
    let Some((offset, anchor)) =
        wanted.iter().enumerate().max_by_key(|(_, line)| brief(line).len())
    else {
        return String::new();
    };
    let likeness = |start: usize| {
        let same = wanted
            .iter()
            .zip(&lines[start..])
            .filter(|(a, b)| !a.trim().is_empty() && a.trim() == b.trim())
            .count();
        same as f64
            + lines
                .get(start + offset)
                .map_or(0.0, |line| strsim::sorensen_dice(brief(line), brief(anchor)))
    };
    let best = (0..lines.len())
        .rev()
        .map(|start| (start, likeness(start)))
        .max_by(|a, b| a.1.total_cmp(&b.1));
    let Some((start, _)) = best else { return String::new() };
    let shown =
        lines.iter().enumerate().take(start + wanted.len() + 1).skip(start.saturating_sub(1));
    let shown = shown.map(|(index, line)| {
        format!("\n{}\t{}", index + 1, praisonai_state::words::head(line, 500))
    });
    format!(" The nearest lines are:{}", shown.collect::<String>())
}
