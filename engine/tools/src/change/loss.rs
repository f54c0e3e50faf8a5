//! Keeps a write from destroying what the model was never shown as it is.

use std::collections::HashMap;

use praisonai_state::words::{REDACTED, head};
use praisonai_workspace::files::Styled;

use crate::notebook::Notebook;

/// How much of a line `read_file` shows among others.
pub(crate) const LINE_CHARS: usize = 2000;
/// How the remark on a line that was cut begins.
pub(crate) const LINE_CUT: &str = " [line cut at ";
/// Parts of the tools' remarks that stand where something was left out.
const OMISSIONS: [&str; 4] = [
    LINE_CUT,
    ". The rest is left out: go on with offset=",
    " bytes left out",
    " bytes were left out to save context",
];

/// Why a file may not be written so.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Loss {
    #[error("this would put `{REDACTED}` in place of a real key. Edit around that line")]
    Key,
    #[error("this would write a tool's remark (`{}`) in place of what was left out there. Edit around it with acp_edit_file", .0.trim())]
    Omission(&'static str),
    #[error(
        "{0} is not UTF-8, so only ASCII can be written to it, and no line with \u{fffd} can be rewritten. Nothing was changed. Edit around such text, or use a command that knows its encoding"
    )]
    Encoding(String),
    #[error("{0} would no longer be a notebook. Change its cells with acp_edit_file")]
    Notebook(String),
    #[error("{0} would be no notebook. Write it as JSON with a list of `cells`")]
    NewNotebook(String),
}

/// Fails if the file that is shown as `name` would lose something unseen.
pub(super) fn check(name: &str, before: &[u8], after: &[u8]) -> Result<(), Loss> {
    let (before, after) = (Styled::new(before).body, Styled::new(after).body);
    let gains = |mark: &str| {
        let count = |bytes| memchr::memmem::find_iter(bytes, mark).count();
        count(&after) > count(&before)
    };
    if gains(REDACTED) {
        return Err(Loss::Key);
    }
    if let Some(remark) = OMISSIONS.into_iter().find(|remark| gains(remark)) {
        return Err(Loss::Omission(remark));
    }
    // The model reads bytes of a legacy encoding as U+FFFD, and writes only UTF-8.
    if str::from_utf8(&before).is_err() && has_new_utf8(&before, &after) {
        return Err(Loss::Encoding(name.to_owned()));
    }
    if Notebook::parse(name, &before).is_some() && Notebook::parse(name, &after).is_none() {
        return Err(Loss::Notebook(name.to_owned()));
    }
    Ok(())
}

/// Fails if a new file could not be opened as what its name says.
pub(super) fn check_new(name: &str, bytes: &[u8]) -> Result<(), Loss> {
    if name.ends_with(".ipynb") && !bytes.is_empty() && Notebook::parse(name, bytes).is_none() {
        return Err(Loss::NewNotebook(name.to_owned()));
    }
    Ok(())
}

/// Some legacy bytes pass for UTF-8, so each character is counted before and after.
fn has_new_utf8(before: &[u8], after: &[u8]) -> bool {
    let mut gained = HashMap::<char, isize>::new();
    for (bytes, step) in [(before, -1), (after, 1)] {
        for c in
            bytes.utf8_chunks().flat_map(|chunk| chunk.valid().chars()).filter(|c| !c.is_ascii())
        {
            *gained.entry(c).or_default() += step;
        }
    }
    gained.values().any(|count| *count > 0)
}

/// `content` with each line of `old` whole again that it holds as `read_file` cut it. `None` if it
/// holds no such line.
pub(super) fn with_cut_lines_restored(old: &str, content: &str) -> Option<String> {
    let mut cut: Vec<_> =
        old.lines().filter(|line| head(line, LINE_CHARS).len() < line.len()).collect();
    let count = cut.len();
    let mut restored = String::new();
    for line in content.split_inclusive('\n') {
        let text = line.trim_end_matches(['\r', '\n']);
        let (start, remark) = text.split_at(head(text, LINE_CHARS).len());
        let is_as_shown =
            remark.is_empty() || (remark.starts_with(LINE_CUT) && remark.ends_with(']'));
        match cut.iter().position(|whole| is_as_shown && head(whole, LINE_CHARS) == start) {
            Some(index) => restored.extend([cut.remove(index), &line[text.len()..]]),
            None => restored.push_str(line),
        }
    }
    if cut.len() < count { Some(restored) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_is_written_back_as_it_was_cut_is_kept_whole() {
        let shown = "é".repeat(LINE_CHARS);
        let old = format!("a\n{shown}1\n{shown}2\n");
        let content = format!("b\n{shown}{LINE_CUT}2000 characters]\n{shown}\n");
        assert_eq!(with_cut_lines_restored(&old, &content), Some(old.replace('a', "b")));
        assert_eq!(with_cut_lines_restored(&old, &format!("{shown}3\n")), None);
    }

    #[test]
    fn a_file_of_another_encoding_takes_only_ascii() {
        for (after, is_refused) in [
            (&b"caf\xe9 two"[..], false),
            (b"gone", false),
            (b"caf\xe9 \xc3\xa9", true),
            ("café".as_bytes(), true),
        ] {
            assert_eq!(check("f", b"caf\xe9 one", after).is_err(), is_refused, "{after:?}");
        }
    }
}
