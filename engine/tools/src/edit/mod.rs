//! Replaces a quoted piece of a file, and leaves every other byte alone.
//!
//! The piece is looked for as it is (`exact`), and then with other whitespace or quotes (`loose`).
//! If it is not there, the model is told what differs (`miss`).

mod exact;
pub(crate) mod loose;
pub(crate) mod miss;
mod quotes;

use std::ops::Range;

use praisonai_workspace::files::Styled;
use schemars::JsonSchema;
use serde::Deserialize;

/// Of many matches, this many have their lines named.
const LISTED_MATCHES: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Edit {
    pub(crate) old_string: String,
    pub(crate) new_string: String,
    #[serde(default)]
    #[schemars(extend("x-unlisted" = true))]
    pub(crate) replace_all: bool,
}

/// A file after an edit.
pub(crate) struct Edited {
    pub(crate) bytes: Vec<u8>,
    /// How many places were replaced.
    pub(crate) places: usize,
    /// How `old_string` differed from the file, if it did.
    pub(crate) remark: Option<String>,
}

/// Why an edit cannot be made.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Miss {
    #[error("old_string is not in {name}. Nothing was changed.{explanation}")]
    Absent { name: String, explanation: String },
    #[error(
        "old_string occurs {count} times in {name}, at lines {lines}. Nothing was changed. Quote more of it, or set replace_all"
    )]
    Ambiguous { name: String, count: usize, lines: String },
    #[error(
        "old_string is not in {name} as written, and with other whitespace or quotes it is at lines {lines}. Nothing was changed. Quote it exactly"
    )]
    LooselyAmbiguous { name: String, lines: String },
}

impl Edit {
    /// The edit of a file that is shown as `name`.
    pub(crate) fn apply(&self, name: &str, file: &Styled) -> Result<Edited, Miss> {
        let (old, new) = (&self.old_string, &self.new_string);
        let name = name.to_owned();
        let matches = exact::find(&file.body, old);
        if matches.len() > 1 && !self.replace_all {
            let lines = list(matches.iter().map(|range| line_number(&file.body, range.start)));
            return Err(Miss::Ambiguous { name, count: matches.len(), lines });
        }
        let is_exact = match matches.as_slice() {
            [only] => !self.misses_indent(&file.body, only),
            other => !other.is_empty(),
        };
        let replace_exactly = || Edited {
            places: matches.len(),
            bytes: exact::replace(file, &matches, new),
            remark: None,
        };
        if is_exact {
            return Ok(replace_exactly());
        }

        let text = String::from_utf8_lossy(&file.body).replace("\r\n", "\n");
        let lines: Vec<&str> = text.split('\n').collect();
        let quoted: Vec<&str> = old.split('\n').collect();
        let found = loose::find(&lines, &quoted);
        if let [only] = found.as_slice()
            && let Some(replacement) = only.restyle(&new.split('\n').collect::<Vec<_>>())
        {
            let range = byte_range(&file.body, only.first..only.first + quoted.len());
            let bytes = exact::replace(file, &[range], &replacement.join("\n"));
            return Ok(Edited { bytes, places: 1, remark: Some(only.remark("old_string")) });
        }
        if !matches.is_empty() {
            return Ok(replace_exactly());
        }
        if found.len() > 1 {
            return Err(Miss::LooselyAmbiguous {
                name,
                lines: list(found.iter().map(|it| it.first + 1)),
            });
        }
        Err(Miss::Absent { name, explanation: miss::explain(&lines, old, new) })
    }

    /// Whether one line was quoted with too little indent. It is then found as it is, but the
    /// further lines of its replacement would lack that indent too.
    fn misses_indent(&self, body: &[u8], found: &Range<usize>) -> bool {
        let line_start =
            memchr::memrchr(b'\n', &body[..found.start]).map_or(0, |newline| newline + 1);
        let before = &body[line_start..found.start];
        self.old_string.starts_with([' ', '\t'])
            && !self.old_string.trim_end().contains('\n')
            && self.new_string.trim_end().contains('\n')
            && !before.is_empty()
            && before.trim_ascii().is_empty()
    }
}

fn line_number(body: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &body[..offset]).count() + 1
}

fn list(numbers: impl Iterator<Item = usize>) -> String {
    numbers.take(LISTED_MATCHES).map(|number| number.to_string()).collect::<Vec<_>>().join(", ")
}

/// Where some lines lie, without the last one's ending. They count from 0.
fn byte_range(body: &[u8], lines: Range<usize>) -> Range<usize> {
    let newline = |index| memchr::memchr_iter(b'\n', body).nth(index);
    let start = lines.start.checked_sub(1).and_then(newline).map_or(0, |at| at + 1);
    let end = newline(lines.end - 1)
        .map_or(body.len(), |at| at - usize::from(body[..at].ends_with(b"\r")));
    start..end
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(content: &str, old: &str, new: &str) -> Result<String, String> {
        let edit =
            Edit { old_string: old.to_owned(), new_string: new.to_owned(), replace_all: false };
        match edit.apply("f", &Styled::new(content.as_bytes())) {
            Ok(edited) => Ok(String::from_utf8_lossy(&edited.bytes).into_owned()),
            Err(miss) => Err(miss.to_string()),
        }
    }

    #[test]
    fn a_near_match_is_replaced_in_the_files_own_style() {
        for (content, old, new, expected) in [
            (
                "    if a:\n        b\n",
                "if a:\n    b",
                "if a:\n    b\n    c",
                "    if a:\n        b\n        c\n",
            ),
            ("a\n  b\n", "    a\n      b\n", "    a\n      c\n        d\n", "a\n  c\n    d\n"),
            (
                "\tif a {\n\t\tb\n\t}\n",
                "    if a {\n        b",
                "    if a {\n        if c {\n            b",
                "\tif a {\n\t\tif c {\n\t\t\tb\n\t}\n",
            ),
            ("\tif a {\n\t\tb\n", "  if a {\n    b", "  if a {\n      c", "\tif a {\n\t\t\tc\n"),
            ("a:\n    b\n", "a:\n\tb", "a:\n\tb\n\t\tc", "a:\n    b\n        c\n"),
            ("a  \r\nb\t\r\nc\r\n", "a\nb\nc", "a\nx\nc", "a  \r\nx\r\nc\r\n"),
            ("a\n\nb\n", "a \n  \nb", "a \n  \nc ", "a\n\nc\n"),
            (
                "say(\"it’s “so”\");\n",
                "\"it's \"so\"\"",
                "\"it's \"thus\"\"",
                "say(\"it’s “thus”\");\n",
            ),
            ("It’s here.\n", "It's here", "It's 'not' here", "It’s ‘not’ here.\n"),
            (
                "echo \"Don’t\"\n",
                "echo \"Don't\"",
                "echo \"Don't\"\ngrep 'a b'",
                "echo \"Don’t\"\ngrep 'a b'\n",
            ),
            ("f(\"Don’t\")\n", "f(\"Don't\")", "f(\"Don't\", 'x')", "f(\"Don’t\", 'x')\n"),
            (
                "m = \"a “b”\"\n",
                "m = \"a \"b\"\"",
                "m = \"a \"b\"\" + \"c\"",
                "m = \"a “b”\" + \"c\"\n",
            ),
            ("It’s so.\n", "It's so", "It's `'a'` so", "It’s `'a'` so.\n"),
            ("x = \"a\"\n", "x = “a”", "x = “a” + “b”", "x = \"a\" + \"b\"\n"),
            (
                "        x = 1\n",
                "    x = 1",
                "    x = 1\n    y = 2",
                "        x = 1\n        y = 2\n",
            ),
            ("  f(a,\n\tb); // c\n", "f(a,\n    b)", "g(a,\n    d)", "  g(a,\n\td); // c\n"),
            ("a\n    b \n    c\nd\n", "b\nc\n", "", "a\nd\n"),
        ] {
            assert_eq!(edited(content, old, new).as_deref(), Ok(expected), "{old:?}");
        }
    }

    #[test]
    fn any_other_miss_changes_nothing_and_says_why() {
        for (content, old, new, why) in [
            ("x = 10\n", "x = 1 ", "y", "is not in f"),
            (
                "if a:\n    b\nc\n",
                "if a:\n    b\n    c",
                "x",
                "Line 3 is indented by nothing, where you have 4 spaces",
            ),
            (" a\n b\n  a\n  b\n", "a\nb", "x", "at lines 1, 3"),
            ("a\nb\n", "  a\n  b", "  a\nb", "is not in f"),
            (
                "one\ntotal = 3\n",
                "one\ntotal = 4",
                "x",
                "Line 2 is `total = 3`, where you have `total = 4`",
            ),
            ("one\ntwo\n", "1\tone\n2\ttwo", "x", "line numbers"),
            ("let limit = 300;\n", "let limit = 2;", "let limit = 300;", "already"),
        ] {
            let miss = edited(content, old, new).expect_err(old);
            assert!(miss.contains(why), "{miss}");
        }
    }
}
