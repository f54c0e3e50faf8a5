//! What work on the workspace has while it runs, and how it fails.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

/// What a tool has while it runs.
#[derive(Clone)]
pub struct Running {
    pub cancel: CancellationToken,
    /// Takes the latest output, for display.
    pub show: Arc<dyn Fn(String) + Send + Sync>,
}

/// A failure in words that the model can act on.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ToolError(String);

impl From<String> for ToolError {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl From<&str> for ToolError {
    fn from(message: &str) -> Self {
        Self(message.to_owned())
    }
}

impl From<ToolError> for String {
    fn from(error: ToolError) -> Self {
        error.0
    }
}

/// Runs real I/O off the engine's thread. A simulation's clock stands still meanwhile.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}
