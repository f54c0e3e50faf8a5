//! Splits what `git diff` prints into one patch for each file, in bounded memory.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Unread;

/// The longest patch of one file that is kept.
pub(super) const MAX_PATCH_BYTES: usize = 1 << 20;
/// The most that is kept of all patches together.
const MAX_TOTAL_BYTES: usize = 8 << 20;
/// A diff that prints plain text in one known form, and runs nothing that a repository's settings
/// name.
pub(super) const PLAIN_DIFF: [&str; 8] = [
    "diff",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--no-renames",
    "--submodule=short",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];
const HEADER: &[u8] = b"diff --git ";

/// The patches of one diff.
#[derive(Default)]
pub(super) struct Patches {
    /// By the line that starts each.
    by_header: HashMap<Vec<u8>, Result<String, Unread>>,
    kept_bytes: usize,
}

impl Patches {
    /// Reads the output of [`PLAIN_DIFF`].
    pub(super) fn read(pipe: impl Read) -> io::Result<Self> {
        let mut patches = Self::default();
        let mut header = Vec::new();
        let mut patch = Ok(String::new());
        for line in BufReader::new(pipe).split(b'\n') {
            let line = line?;
            // A file that becomes a link has two parts, with the same header.
            if line.starts_with(HEADER) && line != header {
                patches.add(header, patch);
                header = line.clone();
                patch = Ok(String::new());
            }
            let Ok(text) = &mut patch else { continue };
            if line.starts_with(b"Binary files ") {
                patch = Err(Unread::Binary);
            } else if text.len() + line.len() > MAX_PATCH_BYTES {
                patch = Err(Unread::TooLarge);
            } else {
                text.push_str(&String::from_utf8_lossy(&line));
                text.push('\n');
            }
        }
        patches.add(header, patch);
        Ok(patches)
    }

    fn add(&mut self, header: Vec<u8>, patch: Result<String, Unread>) {
        let patch = patch.and_then(|text| self.keep(text));
        self.by_header.insert(header, patch);
    }

    /// Counts a patch towards the limit for all of them.
    pub(super) fn keep(&mut self, text: String) -> Result<String, Unread> {
        if self.kept_bytes + text.len() > MAX_TOTAL_BYTES {
            return Err(Unread::NoRoom);
        }
        self.kept_bytes += text.len();
        Ok(text)
    }

    /// Takes out the patch of a file, if git printed one.
    pub(super) fn take(&mut self, path: &Path) -> Option<Result<String, Unread>> {
        self.by_header.remove(&[HEADER, &quoted("a/", path), b" ", &quoted("b/", path)].concat())
    }
}

/// A name as git writes it in a header.
fn quoted(prefix: &str, path: &Path) -> Vec<u8> {
    let name = [prefix.as_bytes(), path.as_os_str().as_bytes()].concat();
    let mut escaped = Vec::new();
    for &byte in &name {
        match byte {
            b'"' | b'\\' => escaped.extend([b'\\', byte]),
            7..=13 => escaped.extend([b'\\', b"abtnvfr"[usize::from(byte - 7)]]),
            0..32 | 127 => escaped.extend(format!("\\{byte:03o}").bytes()),
            _ => escaped.push(byte),
        }
    }
    if escaped == name { name } else { [b"\"", escaped.as_slice(), b"\""].concat() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_gets_its_own_patch_or_the_reason_for_none() {
        let text = "diff --git a/a b b/a b\n-x\ndiff --git a/a b b/a b\n+diff --git a/c b/c\n";
        let odd = "diff --git \"a/\\\"\\t\\033\" \"b/\\\"\\t\\033\"\n+y\n";
        let binary = "diff --git a/c b/c\nBinary files a/c and b/c differ\n";
        let large = format!("diff --git a/d b/d\n+{}\n", "z".repeat(MAX_PATCH_BYTES));
        let mut patches = Patches::read([text, &large, odd, binary].concat().as_bytes()).unwrap();
        for (path, expected) in [
            ("a b", Some(Ok(text.to_owned()))),
            ("\"\t\x1b", Some(Ok(odd.to_owned()))),
            ("c", Some(Err(Unread::Binary))),
            ("d", Some(Err(Unread::TooLarge))),
            ("e", None),
        ] {
            assert_eq!(patches.take(Path::new(path)), expected, "{path}");
        }
    }
}
