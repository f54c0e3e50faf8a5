//! The facts that the user has asked to keep for a project: a Markdown list that they may edit.

use std::fs::OpenOptions;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use praisonai_workspace::{create_private_dir, read_at_most};

/// All of it goes into every request.
pub(crate) const MAX_CHARS: usize = 12_000;

/// Without a file, nothing is remembered.
pub(crate) fn read(file: &Path) -> io::Result<String> {
    match std::fs::File::open(file).and_then(|file| read_at_most(file, 1)) {
        Ok(bytes) => Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error),
    }
}

/// A fact that the model would never be shown is refused.
pub(crate) fn add(file: &Path, fact: &str) -> io::Result<()> {
    let kept = read(file)?;
    let gap = if kept.is_empty() || kept.ends_with('\n') { "" } else { "\n" };
    let line = format!("{gap}- {fact}\n");
    if kept.chars().count() + line.chars().count() > MAX_CHARS {
        let file = file.display();
        return Err(io::Error::other(format!(
            "it would pass {MAX_CHARS} characters. The user can shorten {file}"
        )));
    }
    create_private_dir(&file.with_file_name(""))?;
    OpenOptions::new().append(true).create(true).mode(0o600).open(file)?.write_all(line.as_bytes())
}
