//! Runs scripts as tests of a Rust project.

use std::path::Path;

use praisonai_config::Environment;
use praisonai_simulate::{Options, Script, SnapshotMode, simulate};

/// What insta itself would do about a snapshot that differs, given `INSTA_UPDATE` and `CI`.
pub fn snapshot_mode(environment: &Environment) -> SnapshotMode {
    match environment.get("INSTA_UPDATE") {
        Some("always" | "force" | "1") => SnapshotMode::Update,
        Some("new" | "unseen") => SnapshotMode::Propose,
        Some("no") => SnapshotMode::Check,
        _ if environment.is_on("CI") => SnapshotMode::Check,
        _ => SnapshotMode::Propose,
    }
}

/// Runs a script against the mock model, as `praisonai tui simulate --assert` does. A snapshot that
/// differs is left for `cargo insta review`.
///
/// # Panics
///
/// If the script fails, or cannot be run.
#[track_caller]
pub fn assert_script(path: impl AsRef<Path>) {
    let options =
        Options { snapshots: snapshot_mode(&Environment::from_process()), ..Options::default() };
    let path = path.as_ref();
    // The script has a runtime of its own, which cannot be started on the thread of an async test.
    let run = || -> anyhow::Result<Vec<String>> {
        let outcome = simulate(&Script::load(path)?, &options, &mut |_| {})?;
        Ok([outcome.failures, outcome.errors].concat())
    };
    match std::thread::scope(|scope| scope.spawn(run).join()) {
        Ok(Ok(problems)) => assert!(problems.is_empty(), "{}", problems.join("\n")),
        Ok(Err(error)) => panic!("{error}"),
        Err(panic) => std::panic::resume_unwind(panic),
    }
}
