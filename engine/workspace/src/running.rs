//! What a tool has while it runs, and how its failure reaches the model.

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::files::FileError;
use crate::path::PathError;
use crate::shell::Leftovers;

/// What a tool has while it runs.
#[derive(Clone)]
pub struct Running {
    /// Is cancelled when the user interrupts the call.
    pub cancel: CancellationToken,
    /// Is cancelled when a command that is kept is to be followed no longer.
    pub let_go: CancellationToken,
    /// Takes the latest output, for display.
    pub show: Arc<dyn Fn(String) + Send + Sync>,
    /// Learns of each command that the call runs.
    pub leftovers: Leftovers,
}

impl Default for Running {
    /// For a call that nobody watches or interrupts.
    fn default() -> Self {
        Self {
            cancel: CancellationToken::new(),
            let_go: CancellationToken::new(),
            show: Arc::new(drop),
            leftovers: Leftovers::default(),
        }
    }
}

/// A tool's failure, in words that the model can act on.
///
/// It holds only text because any tool, an embedder's included, can fail in its own way, and the
/// model is its only reader.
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

impl From<PathError> for ToolError {
    fn from(error: PathError) -> Self {
        Self(error.to_string())
    }
}

impl From<FileError> for ToolError {
    fn from(error: FileError) -> Self {
        Self(error.to_string())
    }
}

impl From<ToolError> for String {
    fn from(error: ToolError) -> Self {
        error.0
    }
}

thread_local! {
    static BLOCKS_INLINE: Cell<bool> = const { Cell::new(false) };
}

/// Calls `body`, during which [`blocking`] does its work on this thread and not on others.
///
/// On a runtime of one thread, tasks then take their turns in the same order every time. Nothing else
/// runs meanwhile, so it suits only work that ends by itself, which a real command may not.
pub fn with_inline_blocking<T>(body: impl FnOnce() -> T) -> T {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            BLOCKS_INLINE.set(self.0);
        }
    }

    let _restore = Restore(BLOCKS_INLINE.replace(true));
    body()
}

/// Runs real I/O off the engine's thread. A simulation's clock stands still meanwhile.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let result = blocking_boxed(Box::new(move || Box::new(work()))).await;
    *result.downcast().expect("the box holds what `work` returned")
}

type AnyResult = Box<dyn Any + Send>;

/// With the types erased, tokio's code for a task is compiled once, and not for each caller.
async fn blocking_boxed(work: Box<dyn FnOnce() -> AnyResult + Send>) -> AnyResult {
    if BLOCKS_INLINE.get() {
        // Other tasks get their turn here, as they would while another thread did the work.
        tokio::task::yield_now().await;
        return work();
    }
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this future.
        Err(_) => std::future::pending().await,
    }
}
