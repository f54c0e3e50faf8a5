//! Why the mock cannot be made, and why it refuses a request.

use std::io;
use std::path::PathBuf;

use super::history::HistoryError;

/// Why a [`MockConfig`](super::MockConfig) cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum MockError {
    /// `error_rate` is not a probability.
    #[error("`error_rate` is {0}, and must be from 0 to 1")]
    ErrorRate(f64),
    /// `record_mode` is on, and there is no file to record to.
    #[error("`record_mode` needs a `playback_file`")]
    NoPlaybackFile,
    /// The playback file cannot be read, parsed or created.
    #[error("{}: {source}", path.display())]
    PlaybackFile {
        /// The file's path.
        path: PathBuf,
        /// What went wrong with it.
        source: io::Error,
    },
}

/// Why the mock refused a request. Each refusal fails the script.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("The request is invalid: {0}")]
    InvalidHistory(#[from] HistoryError),
    #[error("The script has no reply for request {0}")]
    NoReply(usize),
    #[error("the playback file cannot be written: {0}")]
    Recording(#[source] io::Error),
}
