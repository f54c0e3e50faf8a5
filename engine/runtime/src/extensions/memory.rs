//! The facts that the user has asked to keep for a project: a Markdown list that they may edit.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use praisonai_workspace::{create_private_dir, read_at_most, write_private};

/// All of it goes into every request.
pub(crate) const MAX_CHARS: usize = 12_000;

/// Without a file, nothing is remembered.
pub(crate) fn read(file: &Path) -> io::Result<String> {
    match File::open(file).and_then(|file| read_at_most(file, 1)) {
        Ok(bytes) => Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error),
    }
}

/// A fact that the model would never be shown is refused.
pub(crate) fn add(file: &Path, fact: &str) -> io::Result<()> {
    if fact.trim().is_empty() {
        return Err(io::Error::other("the fact is empty"));
    }
    // The folder is the lock, so that two terminals adding at once both keep their fact.
    let folder = file.with_file_name("");
    create_private_dir(&folder)?;
    let lock = File::open(folder)?;
    lock.lock()?;
    let all: String =
        read(file)?.lines().chain([&*format!("- {fact}")]).flat_map(|line| [line, "\n"]).collect();
    if all.chars().count() > MAX_CHARS {
        let file = file.display();
        return Err(io::Error::other(format!(
            "it would pass {MAX_CHARS} characters. The user can shorten {file}"
        )));
    }
    write_private(&file.canonicalize().unwrap_or_else(|_| file.to_owned()), all.as_bytes())
}
