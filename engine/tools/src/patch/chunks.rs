//! Applies the chunks of a patch to one text. Each is looked for after the one before it.

use super::parse::Chunk;
use crate::edit::{loose, miss};

/// A chunk whose lines are not in the text.
#[derive(Debug, thiserror::Error)]
#[error("chunk {number} is not in the file{after}. Nothing was changed.{explanation}")]
pub(super) struct Mismatch {
    number: usize,
    after: String,
    explanation: String,
}

/// The new text. `remarks` gets a line for each chunk that did not match exactly.
pub(super) fn apply(
    text: &str,
    chunks: &[Chunk],
    remarks: &mut Vec<String>,
) -> Result<String, Mismatch> {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let mut position = 0;
    for (index, chunk) in chunks.iter().enumerate() {
        let current: Vec<&str> = lines.iter().map(String::as_str).collect();
        let Some(place) = Place::of(chunk, &current, position) else {
            let explanation = miss::explain(&current, &chunk.old.join("\n"), &chunk.new.join("\n"));
            let after =
                if position > 0 { format!(" after line {position}") } else { String::new() };
            return Err(Mismatch { number: index + 1, after, explanation });
        };
        remarks.extend(place.remark);
        position = place.first + place.new.len();
        lines.splice(place.first..place.first + place.length, place.new);
    }
    let ending =
        if lines.is_empty() || (!text.is_empty() && !text.ends_with('\n')) { "" } else { "\n" };
    Ok(lines.join("\n") + ending)
}

/// Where a chunk goes, and what it puts there.
struct Place {
    first: usize,
    length: usize,
    new: Vec<String>,
    remark: Option<String>,
}

impl Place {
    fn of(chunk: &Chunk, lines: &[&str], position: usize) -> Option<Self> {
        let mut old: Vec<&str> = chunk.old.iter().map(String::as_str).collect();
        let mut new: Vec<&str> = chunk.new.iter().map(String::as_str).collect();
        // A blank line at the end may only be there to set the chunk apart.
        while old.last() == Some(&"")
            && new.last() == Some(&"")
            && !lines.windows(old.len()).any(|it| it == old)
        {
            old.pop();
            new.pop();
        }
        let under_headings = below(&chunk.headings, lines, position);
        if old.is_empty() {
            let first = if chunk.headings.is_empty() || chunk.is_at_end {
                lines.len()
            } else {
                under_headings?
            };
            return Some(Self::exact(first, &old, &new));
        }
        if chunk.is_at_end && lines.ends_with(&old) {
            return Some(Self::exact(lines.len() - old.len(), &old, &new));
        }
        // The last heading may be the chunk's own first line.
        let from =
            under_headings.map(|after| if chunk.headings.is_empty() { after } else { after - 1 });
        if let Some(from) = from
            && let Some(offset) = lines[from..].windows(old.len()).position(|window| window == old)
        {
            return Some(Self::exact(from + offset, &old, &new));
        }
        // With a wrong heading, out of order, or with other whitespace, it must fit in one place alone.
        let mut found = loose::find(lines, &old);
        found.retain(loose::Match::is_whole_lines);
        if found.len() > 1 {
            found.retain(|found| from.is_some_and(|from| found.first >= from));
        }
        let [only] = found.as_slice() else { return None };
        if lines[only.first..].starts_with(&old) {
            return Some(Self::exact(only.first, &old, &new));
        }
        let new = if new.is_empty() { Vec::new() } else { only.restyle(&new)? };
        Some(Self {
            first: only.first,
            length: old.len(),
            new,
            remark: Some(only.remark("the patch")),
        })
    }

    fn exact(first: usize, old: &[&str], new: &[&str]) -> Self {
        Self {
            first,
            length: old.len(),
            new: new.iter().map(|line| (*line).to_owned()).collect(),
            remark: None,
        }
    }
}

/// The index of the line after the last heading, if all are found in order from `position` on.
fn below(headings: &[String], lines: &[&str], mut position: usize) -> Option<usize> {
    for heading in headings {
        let rest = &lines[position..];
        let whole = rest.iter().position(|line| line.trim() == heading);
        position +=
            whole.or_else(|| rest.iter().position(|line| line.trim().starts_with(heading)))? + 1;
    }
    Some(position)
}

#[cfg(test)]
mod tests {
    use super::super::parse::{Section, parse};
    use super::*;

    fn patched(text: &str, chunks: &str) -> Option<String> {
        let sections =
            parse(&format!("*** Begin Patch\n*** Update File: f\n{chunks}\n*** End Patch"))
                .unwrap();
        let [Section::Update { chunks, .. }] = sections.as_slice() else { panic!("{sections:?}") };
        apply(text, chunks, &mut Vec::new()).ok()
    }

    #[test]
    fn a_chunk_goes_where_its_headings_and_context_say() {
        let twice = "def a():\n  x\ndef b():\n  x\n";
        for (text, chunks, expected) in [
            (twice, "@@ def b():\n-  x\n+  y", Some("def a():\n  x\ndef b():\n  y\n")),
            (twice, "@@\n-  x\n+  y\n@@\n-  x\n+  z", Some("def a():\n  y\ndef b():\n  z\n")),
            (twice, "-  x\n*** End of File", Some("def a():\n  x\ndef b():\n")),
            (twice, "@@ def a\n+  w", Some("def a():\n  w\n  x\ndef b():\n  x\n")),
            (twice, "@@ def c():\n-  x\n+  y", None),
            ("a\nb\n", "@@ -9,1 +9,1 @@\n-b\n+c\n\n@@ nowhere\n-a", Some("c\n")),
            ("a", "+b", Some("a\nb")),
            ("", "+b", Some("b\n")),
            ("\tif a:\n\t\tb\n", " if a:\n-    b\n+    c", Some("\tif a:\n\t\tc\n")),
            ("abc\n", "-b\n+x", None),
        ] {
            assert_eq!(patched(text, chunks).as_deref(), expected, "{chunks}");
        }
    }
}
