//! `@file` and `@folder/` in a message, and files given to attach. What they hold is never expanded.

use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use praisonai_state::Attachment;
use praisonai_state::words::thousands;

use crate::{ResolvedPath, WorkDir, files};

const MENTION_BYTES: usize = 50_000;
const LISTED_ENTRIES: usize = 50;
const MAX_MENTIONS: usize = 50;
/// The most that is read of a file to find a range of lines in it.
const SEARCHED_BYTES: u64 = 16 << 20;
/// Providers take 5 MB of base64.
const MAX_IMAGE_BYTES: usize = 3_750_000;
const UNLISTED: &[&str] = &["node_modules", "__pycache__", "venv"];

/// What a message's mentions bring with them.
#[derive(Debug, Default)]
pub struct Mentioned {
    pub attachments: Vec<Attachment>,
    /// For each mention that looks like a path and brought nothing.
    pub warnings: Vec<String>,
}

/// An image or a text, by what the bytes are.
pub fn attachment(name: &str, bytes: &[u8]) -> Result<Attachment, String> {
    let name = name.to_owned();
    let media_type = match bytes {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        _ => {
            let content = files::text(bytes);
            let refused = || "it is not text, nor a PNG, JPEG, GIF or WebP image".to_owned();
            return if content.contains('\0') {
                Err(refused())
            } else {
                Ok(Attachment::Text { name, content: content.into() })
            };
        }
    };
    if bytes.len() > MAX_IMAGE_BYTES {
        return Err(format!("an image may be {} bytes at most", thousands(MAX_IMAGE_BYTES as u64)));
    }
    Ok(Attachment::Image {
        name,
        media_type: media_type.to_owned(),
        data: BASE64_STANDARD.encode(bytes).into(),
    })
}

/// What follows each `@` that starts a word outside code, and whether it was in quotes.
fn mentions(text: &str) -> Vec<(&str, bool)> {
    let (mut found, mut fenced) = (Vec::new(), false);
    for line in text.lines() {
        fenced ^= line.trim_start().starts_with("```");
        let mut in_code = false;
        for (index, mark) in line.match_indices(['`', '@']).filter(|_| !fenced) {
            in_code ^= mark == "`";
            let starts_word =
                line[..index].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(');
            if mark == "@" && !in_code && starts_word && found.len() < 20 * MAX_MENTIONS {
                let rest = praisonai_state::words::head(&line[index + 1..], 1024);
                let quoted = ['"', '\'']
                    .iter()
                    .find_map(|quote| Some(rest.strip_prefix(*quote)?.split_once(*quote)?.0));
                found.push((
                    quoted.or(rest.split(char::is_whitespace).next()).unwrap_or(""),
                    quoted.is_some(),
                ));
            }
        }
    }
    found
}

/// `a.rs:10-20`, `a.rs:10` or `a.rs#L10-L20`.
fn split_range(word: &str) -> Option<(&str, (usize, usize))> {
    let (path, range) = word.rsplit_once([':', '#'])?;
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let number = |text: &str| text.trim_start_matches('L').parse().ok();
    Some((path, (number(first)?, number(last)?)))
}

impl WorkDir {
    /// Only a place that is `allowed` is attached.
    pub fn mentioned(&self, text: &str, allowed: impl Fn(&ResolvedPath) -> bool) -> Mentioned {
        let (mut mentioned, mut taken) = (Mentioned::default(), Vec::new());
        for (word, quoted) in mentions(text) {
            let bare = word.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']', '"', '\'']);
            let readings = [(word, None), (bare, None)]
                .into_iter()
                .chain(split_range(bare).map(|(path, range)| (path, Some(range))));
            let mut existing = readings
                .filter(|(path, _)| !path.trim_matches('.').is_empty())
                .filter_map(|(path, range)| {
                    Some((
                        path,
                        self.locate(path)
                            .ok()
                            .filter(|place| place.real.exists() && allowed(place))?,
                        range,
                    ))
                });
            match existing.next() {
                Some(found) if taken.contains(&found) => {}
                Some(_) if taken.len() == MAX_MENTIONS => {
                    mentioned
                        .warnings
                        .push(format!("⚠ Only the first {MAX_MENTIONS} mentions are attached."));
                    break;
                }
                Some(found) => {
                    match bring(found.0, &found.1, found.2) {
                        Ok(attachment) => mentioned.attachments.push(attachment),
                        Err(why) => {
                            mentioned.warnings.push(format!("⚠ Not attached: {}: {why}", found.0));
                        }
                    }
                    taken.push(found);
                }
                // A decorator or a package's name is no slip, and gets no warning.
                None if quoted || looks_like_path(bare) => {
                    mentioned.warnings.push(format!("⚠ Not found: {bare}"));
                }
                None => {}
            }
        }
        mentioned
    }
}

fn looks_like_path(word: &str) -> bool {
    let ending = word.rsplit_once('.').map(|(_, ending)| ending);
    let has_ending = ending.is_some_and(|ending| {
        (1..=4).contains(&ending.len()) && ending.chars().all(char::is_alphabetic)
    });
    !word.contains(['(', '@'])
        && (has_ending || word.starts_with(['/', '~', '.']) || word.ends_with('/'))
}

fn bring(
    name: &str,
    place: &ResolvedPath,
    range: Option<(usize, usize)>,
) -> Result<Attachment, String> {
    if place.real.is_dir() {
        return Ok(listing(name, place));
    }
    let (file, mut bytes) = (files::open(place)?.0, Vec::new());
    let limit = if range.is_some() { SEARCHED_BYTES } else { MAX_IMAGE_BYTES as u64 + 1 };
    file.take(limit).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    let (name, content) = match (attachment(name, &bytes)?, range) {
        (Attachment::Text { name, content }, None) => (name, content.to_string()),
        (Attachment::Text { name, content }, Some((first, last))) => {
            let lines: String =
                content.split_inclusive('\n').take(last).skip(first.saturating_sub(1)).collect();
            if lines.is_empty() {
                return Err(format!("it has no lines {first}-{last}"));
            }
            (format!("{name}:{first}-{last}"), lines)
        }
        (image, _) => return Ok(image),
    };
    let kept = &content[..content.floor_char_boundary(MENTION_BYTES)];
    let note =
        if kept.len() < content.len() { "\n[Cut at 50 KB. read_file gives the rest.]" } else { "" };
    Ok(Attachment::Text { name, content: format!("{kept}{note}").into() })
}

fn listing(name: &str, place: &ResolvedPath) -> Attachment {
    let entries =
        files::walk(&place.real).max_depth(Some(1)).hidden(true).build().skip(1).flatten();
    let entries = entries.filter(|entry| !UNLISTED.iter().any(|name| entry.file_name() == *name));
    let mut names: Vec<_> = entries
        .map(|entry| {
            format!(
                "{}{}",
                entry.file_name().display(),
                if entry.path().is_dir() { "/" } else { "" }
            )
        })
        .collect();
    let items = names.len();
    if items > LISTED_ENTRIES {
        names.truncate(LISTED_ENTRIES);
        names.push(format!("[and {} more]", items - LISTED_ENTRIES));
    }
    Attachment::Listing { name: name.to_owned(), content: names.join("\n").into(), items }
}
