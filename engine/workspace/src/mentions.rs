//! Finds `@file` and `@folder/` in a message, and attaches what they name. Mentions inside an
//! attached file are never followed.

use std::fmt;

use praisonai_state::Attachment;
use praisonai_state::words::head;

use crate::attachment::{AttachmentError, LineRange, attach_path};
use crate::lazy_files::Extent;
use crate::path::ResolvedPath;
use crate::work_dir::WorkDir;

const MAX_ATTACHED: usize = 50;
/// The most words that are looked up on disk. A pasted text can hold any number of `@`s.
const MAX_MENTIONS: usize = 20 * MAX_ATTACHED;
const MAX_MENTION_LENGTH: usize = 1024;
/// At the end of a mention, these may belong to the sentence and not to the path.
const PUNCTUATION: [char; 10] = ['.', ',', ';', ':', '!', '?', ')', ']', '"', '\''];

/// What a message's mentions bring with them.
#[derive(Debug, Default)]
pub struct Mentioned {
    /// The files and folders, in the order of their first mention.
    pub attachments: Vec<Attachment>,
    /// The mentions that look like paths and brought nothing.
    pub warnings: Vec<MentionWarning>,
}

/// Why a mention brought nothing.
#[derive(Debug)]
pub enum MentionWarning {
    /// Nothing that may be attached has this path.
    NotFound {
        /// The path as it was written.
        path: String,
    },
    /// The file is there, but cannot be attached.
    NotAttached {
        /// The path as it was written.
        path: String,
        /// What is wrong with it.
        reason: AttachmentError,
    },
    /// This mention and all later ones are over the limit for one message.
    TooMany,
}

impl fmt::Display for MentionWarning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFound { path } => write!(formatter, "⚠ Not found: {path}"),
            Self::NotAttached { path, reason } => {
                write!(formatter, "⚠ Not attached: {path}: {reason}")
            }
            Self::TooMany => {
                write!(formatter, "⚠ Only the first {MAX_ATTACHED} mentions are attached.")
            }
        }
    }
}

/// What follows an `@`.
#[derive(Debug, PartialEq)]
struct Mention<'a> {
    text: &'a str,
    quoted: bool,
}

/// One way to read a mention.
#[derive(Debug, PartialEq)]
struct Reading<'a> {
    path: &'a str,
    lines: Option<LineRange>,
}

impl WorkDir {
    /// Attaches what a message mentions. A path that is not `allowed` counts as missing.
    pub fn mentioned(&self, text: &str, allowed: impl Fn(&ResolvedPath) -> bool) -> Mentioned {
        let mut mentioned = Mentioned::default();
        let mut seen = Vec::new();
        for mention in find_mentions(text) {
            let Some((reading, resolved)) = self.look_up(&mention, &allowed) else {
                let path = mention.without_punctuation();
                // A decorator or a package's name is not a mistake, and gets no warning.
                if mention.quoted || looks_like_path(path) {
                    mentioned.warnings.push(MentionWarning::NotFound { path: path.to_owned() });
                } else {
                    tracing::debug!("skipped a mention that names no file and looks like none");
                }
                continue;
            };
            if seen.contains(&reading) {
                continue;
            }
            if seen.len() == MAX_ATTACHED {
                mentioned.warnings.push(MentionWarning::TooMany);
                break;
            }
            self.fetch(&resolved.real, Extent::Listing);
            match attach_path(self, reading.path, &resolved, reading.lines) {
                Ok(attachment) => mentioned.attachments.push(attachment),
                Err(reason) => {
                    let path = reading.path.to_owned();
                    mentioned.warnings.push(MentionWarning::NotAttached { path, reason });
                }
            }
            seen.push(reading);
        }
        mentioned
    }

    /// Finds the first reading of a mention that names something that exists and is allowed.
    fn look_up<'a>(
        &self,
        mention: &Mention<'a>,
        allowed: &impl Fn(&ResolvedPath) -> bool,
    ) -> Option<(Reading<'a>, ResolvedPath)> {
        for reading in mention.readings() {
            match self.locate(reading.path) {
                Ok(resolved) if !resolved.real.exists() => {}
                Ok(resolved) if allowed(&resolved) => return Some((reading, resolved)),
                Ok(resolved) => {
                    tracing::debug!(path = resolved.shown, "skipped a mention that is not allowed");
                }
                Err(error) => tracing::debug!(%error, "skipped a mention"),
            }
        }
        None
    }
}

impl<'a> Mention<'a> {
    /// Reads a quoted text or else one word, from what follows an `@`.
    fn parse(rest_of_line: &'a str) -> Self {
        let rest = head(rest_of_line, MAX_MENTION_LENGTH);
        for quote in ['"', '\''] {
            if let Some(opened) = rest.strip_prefix(quote)
                && let Some((text, _)) = opened.split_once(quote)
            {
                return Self { text, quoted: true };
            }
        }
        let text = rest.split(char::is_whitespace).next().unwrap_or_default();
        Self { text, quoted: false }
    }

    fn without_punctuation(&self) -> &'a str {
        self.text.trim_end_matches(PUNCTUATION)
    }

    /// The most literal reading comes first, since a file's name may end in punctuation or `:10`.
    fn readings(&self) -> Vec<Reading<'a>> {
        let trimmed = self.without_punctuation();
        let mut readings =
            vec![Reading { path: self.text, lines: None }, Reading { path: trimmed, lines: None }];
        if let Some(reading) = with_line_range(trimmed) {
            readings.push(reading);
        }
        // A lone `@`, or one at the end of a sentence, does not mean the workspace.
        readings.retain(|reading| !reading.path.trim_matches('.').is_empty());
        readings
    }
}

/// Finds each `@` that starts a word outside of code.
fn find_mentions(text: &str) -> Vec<Mention<'_>> {
    let mut mentions = Vec::new();
    let mut in_code_block = false;
    for line in text.lines() {
        if line.trim_start().starts_with("```") {
            in_code_block = !in_code_block;
        }
        if in_code_block {
            continue;
        }
        let mut in_code_span = false;
        for (index, mark) in line.match_indices(['`', '@']) {
            if mark == "`" {
                in_code_span = !in_code_span;
            } else if !in_code_span && starts_word(line, index) {
                if mentions.len() == MAX_MENTIONS {
                    tracing::debug!("skipped the mentions after the first {MAX_MENTIONS}");
                    return mentions;
                }
                mentions.push(Mention::parse(&line[index + 1..]));
            }
        }
    }
    mentions
}

fn starts_word(line: &str, index: usize) -> bool {
    let previous = line[..index].chars().next_back();
    previous.is_none_or(|previous| previous.is_whitespace() || previous == '(')
}

/// Reads `a.rs:10-20`, `a.rs:10` or `a.rs#L10-L20`.
fn with_line_range(word: &str) -> Option<Reading<'_>> {
    let (path, range) = word.rsplit_once([':', '#'])?;
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let number = |text: &str| text.trim_start_matches('L').parse().ok();
    let lines = LineRange { first: number(first)?, last: number(last)? };
    Some(Reading { path, lines: Some(lines) })
}

fn looks_like_path(word: &str) -> bool {
    if word.contains(['(', '@']) {
        return false;
    }
    if word.starts_with(['/', '~', '.']) || word.ends_with('/') {
        return true;
    }
    // An MCP server's resource is named `SERVER:SCHEME:…`.
    if word.starts_with(char::is_alphabetic)
        && word.matches(':').count() >= 2
        && !word.contains("::")
    {
        return true;
    }
    let Some((_, extension)) = word.rsplit_once('.') else { return false };
    (1..=4).contains(&extension.len()) && extension.chars().all(char::is_alphabetic)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    #[test]
    fn a_mention_starts_a_word_outside_of_code() {
        let cases: &[(&str, &[&str])] = &[
            ("@a.rs and (@b.rs)", &["a.rs", "b.rs)"]),
            ("mail me@example.com", &[]),
            ("`see @a` but @b", &["b"]),
            ("```\n@a\n```\n@b", &["b"]),
            ("@\"my file.txt\" @'b c' @\"open end", &["my file.txt", "b c", "\"open"]),
        ];
        for (text, expected) in cases {
            let found: Vec<_> = find_mentions(text).iter().map(|mention| mention.text).collect();
            assert_eq!(found, *expected, "{text}");
        }
    }

    #[test]
    fn a_range_follows_a_colon_or_a_hash() {
        for (word, expected) in [
            ("a.rs:10-20", Some("10-20")),
            ("a.rs:10", Some("10-10")),
            ("a.rs#L10-L20", Some("10-20")),
            ("a.rs:ten", None),
            ("a.rs", None),
        ] {
            let lines = with_line_range(word).and_then(|reading| reading.lines);
            assert_eq!(lines.map(|lines| lines.to_string()).as_deref(), expected, "{word}");
        }
    }

    #[test]
    fn decorators_and_packages_do_not_look_like_paths() {
        for word in ["main.rs", "src/", "~/notes", "./run"] {
            assert!(looks_like_path(word), "{word}");
        }
        for word in ["property", "app.route", "app.get(", "types/node", "v1.2"] {
            assert!(!looks_like_path(word), "{word}");
        }
    }

    #[test]
    fn each_reading_is_attached_once() {
        let fixture = Fixture::new(&[("a.rs", "1\n2\n3\n"), ("src/b.rs", ""), ("src/venv/c", "")]);
        let mentioned = fixture.work_dir().mentioned("@a.rs, @a.rs @a.rs:2 @src/ @.", |_| true);
        let expected = [
            Attachment::Text { name: "a.rs".into(), content: "1\n2\n3\n".into() },
            Attachment::Text { name: "a.rs:2-2".into(), content: "2\n".into() },
            Attachment::Listing { name: "src/".into(), content: "b.rs".into(), items: 1 },
        ];
        assert_eq!(mentioned.attachments, expected);
        assert!(mentioned.warnings.is_empty());
    }

    #[test]
    fn a_path_that_brings_nothing_is_named() {
        let fixture = Fixture::new(&[("a.rs", "1\n"), ("hidden.rs", "")]);
        let text = "@b.rs. @hidden.rs @a.rs:5-6 @property";
        let mentioned = fixture.work_dir().mentioned(text, |path| path.shown != "hidden.rs");
        let warnings: Vec<_> = mentioned.warnings.iter().map(ToString::to_string).collect();
        let expected = [
            "⚠ Not found: b.rs",
            "⚠ Not found: hidden.rs",
            "⚠ Not attached: a.rs: it has no lines 5-6",
        ];
        assert_eq!(warnings, expected);
    }
}
