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
            let explanation = if below(&chunk.headings, &current, position).is_none() {
                format!(" No line there begins with `{}`.", chunk.headings.join("` and then `"))
            } else {
                miss::explain(&current, &chunk.old.join("\n"), &chunk.new.join("\n"))
            };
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
        let is_exact = |first: &usize| lines[*first..].starts_with(&old);
        let exact: Vec<_> = (from.unwrap_or(lines.len())..lines.len()).filter(is_exact).collect();
        if chunk.headings.is_empty() && !exact.is_empty() {
            return Some(Self::among(&exact, chunk.near_line, &old, &new));
        }
        let mut found = loose::find(lines, &old);
        found.retain(loose::Match::is_whole_lines);
        if found.len() > 1 {
            found.retain(|found| from.is_some_and(|from| found.first >= from));
        }
        // What is nearest under a heading is meant, even if a later place fits better. With a wrong
        // heading or none, it must fit in one place alone.
        if !chunk.headings.is_empty() {
            found.truncate(1);
        }
        if let Some(first) = exact.first()
            && found.first().is_none_or(|found| found.first >= *first)
        {
            return Some(Self::exact(*first, &old, &new));
        }
        let [only] = found.as_slice() else { return None };
        if is_exact(&only.first) {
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

    /// The first of the places where a chunk without headings fits, or the nearest to its line.
    fn among(places: &[usize], near_line: Option<usize>, old: &[&str], new: &[&str]) -> Self {
        let distance = |first: &usize| (first + 1).abs_diff(near_line.unwrap_or(0));
        let first = places.iter().copied().min_by_key(distance).unwrap_or_default();
        let mut place = Self::exact(first, old, new);
        if places.len() > 1 {
            let (count, line) = (places.len(), first + 1);
            place.remark =
                Some(format!("A chunk fitted in {count} places, and went to line {line}."));
        }
        place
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
        // A whole line is better than whole words, and those are better than the start of a word.
        let rank = |(index, line): (usize, &&str)| {
            let after = line.trim().strip_prefix(heading)?;
            let splits_word = after.starts_with(|c: char| c.is_alphanumeric() || c == '_');
            Some((!after.is_empty(), splits_word, index))
        };
        let (.., index) = rest.iter().enumerate().filter_map(rank).min()?;
        position += index + 1;
    }
    Some(position)
}

#[cfg(test)]
mod tests {
    use praisonai_fuzz::{babble, rounds};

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
            (twice, "@@ -4,1 +4,1 @@\n-  x\n+  y", Some("def a():\n  x\ndef b():\n  y\n")),
            ("a:\n  x \nb:\n  x\n", "@@ a:\n-  x\n+  y", Some("a:\n  y\nb:\n  x\n")),
            ("f_all():\n x\nf():\n x\n", "@@ f\n- x", Some("f_all():\n x\nf():\n")),
            ("abc\n", "-b\n+x", None),
        ] {
            assert_eq!(patched(text, chunks).as_deref(), expected, "{chunks}");
        }
    }

    #[test]
    fn fuzz_a_patch_adds_only_its_own_lines_and_keeps_those_that_it_does_not_name() {
        let lines = "a\n¦b\n¦  a\n¦\n¦é \n¦kept\n";
        let changes = " a\n¦ b\n¦-a\n¦-b\n¦-é\n¦+new\n¦+\n¦\n¦@@\n¦@@ a\n¦@@ -99999999999999999999,1\n¦@@ -2 @@ é\n¦*** End of File\n¦é\n¦*** Move to: g\n";
        let mut applied = 0;
        for mut random in rounds(3000) {
            let (text, body) = (babble(&mut random, lines, 10), babble(&mut random, changes, 6));
            let patch = format!("*** Begin Patch\n*** Update File: f\n{body}*** End Patch");
            let Ok(sections) = parse(&patch) else { continue };
            let [Section::Update { chunks, .. }] = sections.as_slice() else { panic!("{patch}") };
            let Ok(result) = apply(&text, chunks, &mut Vec::new()) else { continue };
            assert_eq!(
                result.matches("kept").count(),
                text.matches("kept").count(),
                "{text}{patch}"
            );
            assert_eq!(result.matches("new").count(), body.matches("new").count(), "{text}{patch}");
            applied += 1;
        }
        assert!(applied > 300, "{applied}");
    }
}
