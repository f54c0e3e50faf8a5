//! Reads the files that a user names, and writes those of a temporary workspace.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use praisonai_workspace::read_at_most;

/// The largest script, CSV file or playback file that is read.
pub(crate) const MAX_MIB: u64 = 16;

/// Why a script or a CSV file could not be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// There is no such file.
    #[error("{kind} not found: {}", path.display())]
    NotFound {
        /// What the file should have been, such as `Script`.
        kind: &'static str,
        /// The path that was given.
        path: PathBuf,
    },
    /// The file is too large, or the system refused to read it.
    #[error("{}: {source}", path.display())]
    Io {
        /// The path that was given.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The file is neither UTF-8 nor UTF-16 with a byte order mark.
    #[error("{}: the file is not UTF-8. Save it as UTF-8", .0.display())]
    Encoding(PathBuf),
}

/// A path that could lead out of the workspace.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a relative path inside the workspace")]
pub struct OutsideWorkspace(String);

/// Why a file of a temporary workspace could not be written or deleted.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    Outside(#[from] OutsideWorkspace),
    #[error("`{0}` goes through a link")]
    ThroughLink(String),
    #[error("{path}: {source}")]
    Io { path: String, source: io::Error },
}

/// Reads a text file and gives it Unix line breaks. `kind` names the file if it is missing.
pub(crate) fn read_text(kind: &'static str, path: &Path) -> Result<String, ReadError> {
    let bytes = match File::open(path).and_then(|file| read_at_most(file, MAX_MIB)) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Err(ReadError::NotFound { kind, path: path.to_owned() });
        }
        Err(source) => return Err(ReadError::Io { path: path.to_owned(), source }),
    };
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(ReadError::Encoding(path.to_owned()));
    }
    Ok(text.replace("\r\n", "\n"))
}

/// Accepts only a relative path without `..`.
pub(crate) fn check_inside_workspace(path: &str) -> Result<(), OutsideWorkspace> {
    let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if path.is_empty() || !Path::new(path).components().all(stays_inside) {
        return Err(OutsideWorkspace(path.to_owned()));
    }
    Ok(())
}

/// Writes a file under `root` and makes its folders, or deletes it if `content` is `None`.
///
/// Links are refused, because a command that really ran may have made one that leads outside.
pub(crate) fn set_file(root: &Path, path: &str, content: Option<&str>) -> Result<(), WriteError> {
    check_inside_workspace(path)?;
    let file = root.join(path);
    if file.ancestors().take_while(|ancestor| *ancestor != root).any(Path::is_symlink) {
        return Err(WriteError::ThroughLink(path.to_owned()));
    }
    let result = match content {
        Some(content) => write_with_folders(&file, content.as_bytes()),
        None if file.exists() => fs::remove_file(&file),
        None => Ok(()),
    };
    result.map_err(|source| WriteError::Io { path: path.to_owned(), source })
}

/// Writes a file, and first makes the folders above it.
pub(crate) fn write_with_folders(file: &Path, content: &[u8]) -> io::Result<()> {
    if let Some(folder) = file.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::write(file, content)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_relative_paths_without_parent_steps_are_inside() {
        let cases = [
            ("a.txt", true),
            ("./d/a.txt", true),
            ("", false),
            ("/etc/passwd", false),
            ("../a", false),
            ("d/../a", false),
        ];
        for (path, is_inside) in cases {
            assert_eq!(check_inside_workspace(path).is_ok(), is_inside, "{path:?}");
        }
    }

    #[test]
    fn a_file_is_never_written_through_a_link() {
        let root = tempfile::tempdir().unwrap();
        let outside = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(outside.path(), root.path().join("link")).unwrap();
        let error = set_file(root.path(), "link/a", Some("x")).unwrap_err();
        assert_eq!(error.to_string(), "`link/a` goes through a link");
        assert!(!outside.path().join("a").exists());
    }
}
