//! The thread that all connections to providers live on.
//!
//! A handshake thus runs while the request is being made, and a long reply is taken off the wire
//! while its earlier parts are decoded.

use std::future::pending;
use std::io;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Handle};
use tokio_util::task::AbortOnDropHandle;

use crate::ProviderError;

static RUNTIME: LazyLock<io::Result<Handle>> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    let thread = std::thread::Builder::new().name("network".to_owned());
    thread.spawn(move || runtime.block_on(pending::<()>()))?;
    Ok(handle)
});

pub(crate) fn runtime() -> Result<&'static Handle, ProviderError> {
    RUNTIME.as_ref().map_err(|error| ProviderError::setup(format!("Cannot set up HTTP: {error}.")))
}

/// Does `work` on that thread. Dropping the future stops it.
pub(crate) async fn run<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T, ProviderError> {
    let ended = AbortOnDropHandle::new(runtime()?.spawn(work)).await;
    ended.map_err(|error| ProviderError::transient(format!("The request broke off: {error}.")))
}
