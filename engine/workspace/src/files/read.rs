//! Reads files, within limits on their kind and size.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read};

use crate::path::ResolvedPath;

/// The largest file that a tool will change.
pub const MAX_EDIT_BYTES: u64 = 16 << 20;

/// Why a file cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    /// Nothing is at the path.
    #[error("{path} does not exist")]
    NotFound {
        /// The path as it is shown.
        path: String,
    },
    /// A folder is at the path.
    #[error("{path} is a folder; use list_files")]
    IsFolder {
        /// The path as it is shown.
        path: String,
    },
    /// A pipe, a socket or a device is at the path.
    #[error("{path} is not a regular file")]
    NotRegular {
        /// The path as it is shown.
        path: String,
    },
    /// The file is larger than [`MAX_EDIT_BYTES`].
    #[error("{path} is over {} MiB, the limit for file tools", MAX_EDIT_BYTES >> 20)]
    TooLarge {
        /// The path as it is shown.
        path: String,
    },
    /// The system refused.
    #[error("{path}: {source}")]
    Io {
        /// The path as it is shown.
        path: String,
        /// What the system said.
        source: io::Error,
    },
}

impl FileError {
    /// Names the file in an error that the system gave for it.
    pub fn from_io(path: &ResolvedPath, source: io::Error) -> Self {
        let path = path.shown.clone();
        match source.kind() {
            ErrorKind::NotFound => Self::NotFound { path },
            _ => Self::Io { path, source },
        }
    }
}

/// Opens a regular file. Anything else is refused, since opening a pipe or a device could block
/// for ever.
pub fn open(path: &ResolvedPath) -> Result<(File, Metadata), FileError> {
    let metadata = path.real.metadata().map_err(|error| FileError::from_io(path, error))?;
    if metadata.is_dir() {
        return Err(FileError::IsFolder { path: path.shown.clone() });
    }
    if !metadata.is_file() {
        return Err(FileError::NotRegular { path: path.shown.clone() });
    }
    let file = File::open(&path.real).map_err(|error| FileError::from_io(path, error))?;
    Ok((file, metadata))
}

/// Reads all of a regular file of at most [`MAX_EDIT_BYTES`].
pub fn read(path: &ResolvedPath) -> Result<Vec<u8>, FileError> {
    let (mut file, metadata) = open(path)?;
    if metadata.len() > MAX_EDIT_BYTES {
        return Err(FileError::TooLarge { path: path.shown.clone() });
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).map_err(|error| FileError::from_io(path, error))?;
    Ok(bytes)
}

/// Reads all that a source gives, and fails if that is more than `mib` MiB.
pub fn read_at_most(source: impl Read, mib: u64) -> io::Result<Vec<u8>> {
    let limit = mib << 20;
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let message = format!("it is over the limit of {mib} MiB");
        return Err(io::Error::new(ErrorKind::FileTooLarge, message));
    }
    Ok(bytes)
}

/// Decodes bytes by their byte order mark, or else as UTF-8. Invalid bytes become U+FFFD.
pub fn text(bytes: &[u8]) -> String {
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(bytes);
    text.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    #[test]
    fn only_a_regular_file_of_a_workable_size_is_read() {
        let fixture = Fixture::new(&[("src/a", "")]);
        File::create(fixture.path("project/huge")).unwrap().set_len(MAX_EDIT_BYTES + 1).unwrap();
        let work_dir = fixture.work_dir();
        for (path, message) in [
            ("missing", "missing does not exist"),
            ("src", "src is a folder; use list_files"),
            ("/dev/null", "/dev/null is not a regular file"),
            ("huge", "huge is over 16 MiB, the limit for file tools"),
        ] {
            assert_eq!(read(&work_dir.locate(path).unwrap()).unwrap_err().to_string(), message);
        }
    }

    #[test]
    fn a_source_may_fill_its_limit_but_not_pass_it() {
        let source = |length| io::repeat(b'x').take(length);
        assert_eq!(read_at_most(source(1 << 20), 1).unwrap().len(), 1 << 20);
        let error = read_at_most(source((1 << 20) + 1), 1).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::FileTooLarge);
    }
}
