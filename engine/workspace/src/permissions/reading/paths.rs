//! Whether the files that a word may name are open: inside the workspace, and hidden by nothing.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::path::ResolvedPath;
use crate::permissions::judge::{Piece, Word};
use crate::permissions::needs::Context;

/// A pattern that takes a look at more names than this is not followed.
const MAX_NAMES: usize = 20_000;
/// Stands for a wildcard in a pattern. No command can hold this character.
const WILDCARD: char = '\0';
/// How many letters of `-abcFILE` may be options, with a file's name after them.
const MAX_JOINED_OPTIONS: usize = 32;

impl Context<'_> {
    /// The folder, if a plain read may take place in it.
    pub(super) fn open_folder(&self, folder: &Path) -> Option<ResolvedPath> {
        let folder = self.locate_from(folder, "").ok()?;
        let is_open =
            folder.inside && !self.hides(&folder) && !self.could_be_bare_repository(&folder);
        if is_open { Some(folder) } else { None }
    }

    /// Whether every file that an argument may name is open.
    pub(super) fn is_open_word(&self, word: &Word, folder: &Path) -> bool {
        let Some(texts) = expansions(word, folder) else { return false };
        texts.iter().flat_map(|text| paths_in(text)).all(|path| self.is_open_if_file(path, folder))
    }

    /// Whether a word names only files that a listing of their folder would show. Unlike an open
    /// file, such a one may hold secrets.
    pub(super) fn may_be_listed(&self, word: &Word, folder: &Path) -> bool {
        let Some(texts) = expansions(word, folder) else { return false };
        texts.iter().all(|text| {
            let Ok(path) = self.locate_from(folder, text) else { return false };
            let is_in_open_folder =
                path.real.parent().and_then(|parent| self.open_folder(parent)).is_some();
            let is_closed = self.rules.restricts_reading(&path)
                || self.work_dir.places().is_in_store(&path.real)
                || (path.real.is_dir() && self.hides(&path));
            path.inside && is_in_open_folder && !is_closed && !text.starts_with(['-', ':'])
        })
    }

    /// Whether a file tool would read the file unasked, whether or not it exists.
    pub(super) fn is_open(&self, path: &str, folder: &Path) -> bool {
        self.locate_from(folder, path)
            .is_ok_and(|path| self.work_dir.reaches(&path) && !self.hides(&path))
    }

    /// Text such as `*.pem` or `/api/users` names no file, although it looks like a path.
    fn is_open_if_file(&self, text: &str, folder: &Path) -> bool {
        if text == "/dev/null" || self.is_open(text, folder) {
            return true;
        }
        let path = Path::new(text);
        if path.is_absolute() {
            let top: PathBuf = path.components().take(2).collect();
            return !self.work_dir.is_confined() && !top.exists();
        }
        let steps_back = path.components().any(|component| component == Component::ParentDir);
        !steps_back && text.contains(['*', '?']) && folder.join(path).symlink_metadata().is_err()
    }
}

/// The text itself, and each part of it that a program may take for a path, as in `--file=a`,
/// `-fa` and `HEAD:a`.
pub(in crate::permissions) fn paths_in(text: &str) -> Vec<&str> {
    let mut paths = vec![text];
    paths.extend(text.split_once('=').map(|(_, value)| value));
    paths.extend(text.split(['=', ':']).filter(|part| *part != text));
    if let Some(options) = text.strip_prefix('-') {
        let letters = options.bytes().take_while(u8::is_ascii_alphanumeric).count();
        paths.extend((1..=letters.min(MAX_JOINED_OPTIONS)).map(|count| &options[count..]));
    }
    paths
}

/// At least all that the shell may turn a word into, or `None` if that cannot be known.
pub(super) fn expansions(word: &Word, folder: &Path) -> Option<Vec<String>> {
    let mut pattern = String::new();
    for piece in &word.pieces {
        match piece {
            Piece::Text(text) => pattern += text,
            Piece::Wildcard(_) => pattern.push(WILDCARD),
            Piece::Status => pattern.push('0'),
            Piece::Variable { .. } | Piece::Unknown => return None,
        }
    }
    if !pattern.contains(WILDCARD) {
        return Some(vec![pattern]);
    }
    let mut texts = matches(&pattern, folder)?;
    // A file's name could pass for an option. Out of a bare variable, it is split at its spaces.
    let parts: Vec<_> = texts.iter().flat_map(|text| text.split_whitespace()).collect();
    if parts.iter().any(|part| (part.starts_with('-') && *part != "-") || *part == "..") {
        return None;
    }
    // A pattern that matches nothing is passed on as it is.
    texts.push(word.value.clone());
    Some(texts)
}

/// The paths that a pattern matches, where all between a name's first and last wildcard is free.
fn matches(pattern: &str, folder: &Path) -> Option<Vec<String>> {
    let mut paths = vec![String::new()];
    let mut names_seen = 0;
    for (index, component) in pattern.split('/').enumerate() {
        if index > 0 {
            paths.iter_mut().for_each(|path| path.push('/'));
        }
        let Some((start, rest)) = component.split_once(WILDCARD) else {
            paths.iter_mut().for_each(|path| path.push_str(component));
            continue;
        };
        let end = rest.rsplit(WILDCARD).next().unwrap_or_default();
        // Before version 5.2, bash matches `..` too.
        if start.starts_with('.') && "..".starts_with(start) && "..".ends_with(end) {
            return None;
        }
        for parent in std::mem::take(&mut paths) {
            let Ok(entries) = fs::read_dir(folder.join(&parent)) else { continue };
            for entry in entries {
                let name = entry.ok()?.file_name().into_string().ok()?;
                let is_hidden = name.starts_with('.') && !start.starts_with('.');
                if !is_hidden && name.starts_with(start) && name.ends_with(end) {
                    paths.push(format!("{parent}{name}"));
                }
                names_seen += 1;
                if names_seen > MAX_NAMES {
                    return None;
                }
            }
        }
    }
    Some(paths)
}
