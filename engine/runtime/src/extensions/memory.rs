//! The facts that the user has asked to keep for a project: a Markdown list that they may edit.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use praisonai_state::event::Fact;
use praisonai_state::words::head;
use praisonai_workspace::{create_private_dir, read_at_most, write_private};

use super::skipped::SkippedFiles;

/// The memory is kept small, because all of it goes into every request.
const MAX_CHARS: usize = 12_000;

/// Why a fact was not kept.
#[derive(Debug, thiserror::Error)]
pub(crate) enum MemoryError {
    #[error("the fact is empty")]
    Empty,
    #[error("it would pass {MAX_CHARS} characters. The user can shorten {}", file.display())]
    Full { file: PathBuf },
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The whole list. A file that does not exist yet is an empty one.
pub(crate) fn read(file: &Path) -> io::Result<String> {
    match File::open(file).and_then(|file| read_at_most(file, 1)) {
        Ok(bytes) => Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) => Err(error),
    }
}

/// Adds a line to the list. A fact that the model would never be shown is refused.
pub(crate) fn add(file: &Path, fact: &str) -> Result<(), MemoryError> {
    if fact.trim().is_empty() {
        return Err(MemoryError::Empty);
    }
    // The folder is the lock, so that two terminals adding at once both keep their fact.
    let folder = file.with_file_name("");
    create_private_dir(&folder)?;
    let lock = File::open(folder)?;
    lock.lock()?;

    let mut list = String::new();
    for line in read(file)?.lines() {
        list += &format!("{line}\n");
    }
    list += &format!("- {fact}\n");
    if list.chars().count() > MAX_CHARS {
        return Err(MemoryError::Full { file: file.to_owned() });
    }
    // If the user has made the file a link, its target is replaced and the link stays.
    let target = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    Ok(write_private(&target, list.as_bytes())?)
}

/// What the model is told of the memory, unless it is empty.
pub(super) fn fact(file: &Path, skipped: &SkippedFiles) -> Option<Fact> {
    let list = match read(file) {
        Ok(list) => list,
        Err(error) => {
            skipped.add(file, error);
            return None;
        }
    };
    let kept = head(&list, MAX_CHARS);
    if kept.len() < list.len() {
        skipped.add(file, format!("what follows its first {MAX_CHARS} characters"));
    }
    if kept.is_empty() {
        return None;
    }
    let text = format!("The user has asked you to remember:\n{kept}");
    Some(Fact { name: "memory".to_owned(), text })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fact_is_kept_only_if_the_model_would_see_it() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("memory.md");
        std::fs::write(&file, "- edited by hand").unwrap();
        add(&file, "new").unwrap();
        assert!(matches!(add(&file, " "), Err(MemoryError::Empty)));
        assert!(matches!(add(&file, &"x".repeat(MAX_CHARS)), Err(MemoryError::Full { .. })));
        let fact = fact(&file, &SkippedFiles::default()).unwrap();
        assert_eq!(fact.text, "The user has asked you to remember:\n- edited by hand\n- new\n");
    }
}
