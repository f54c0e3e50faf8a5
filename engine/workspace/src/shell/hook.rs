//! Runs a hook's command, which reads its input on stdin and answers on two separate streams.
//!
//! It is run as any other command, so it has the user's `PATH`, a timeout, and no way to outlive the
//! launch. Its streams are files in a private folder.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::future::BoxFuture;
use praisonai_state::event::{HookEvent, HookOutput};
use tempfile::TempDir;

use super::job::{Ending, Finished, Job};
use super::output::{Console, Streams};
use crate::running::{ToolError, blocking};

/// How much of each stream is read.
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

/// A hook to run.
#[derive(Clone, Debug)]
pub struct HookJob {
    /// When it runs.
    pub event: HookEvent,
    /// Its command as it is written, by which a script knows it.
    pub written: String,
    /// The program and its arguments.
    pub words: Vec<String>,
    /// More variables.
    pub variables: Vec<(String, String)>,
    /// What it reads on stdin.
    pub input: String,
    /// The folder that it starts in.
    pub cwd: PathBuf,
    /// After this long it is stopped.
    pub timeout: Duration,
    /// The folder under which its files are kept while it runs. No sandboxed command may write there,
    /// since it could then answer for the hook.
    pub scratch: PathBuf,
}

impl HookJob {
    /// Has `run` run it as a job. One that cannot be started ends with no exit code.
    pub fn run_as(
        self,
        run: impl FnOnce(Job) -> BoxFuture<'static, Result<Finished, ToolError>>,
    ) -> BoxFuture<'static, HookOutput> {
        let started = self.prepare().map(|(folder, job)| (folder, run(job)));
        Box::pin(async move {
            let not_run = |stderr| HookOutput { stderr, ..HookOutput::default() };
            let (folder, work) = match started {
                Ok(started) => started,
                Err(error) => return not_run(error.to_string()),
            };
            match work.await {
                Ok(finished) => blocking(move || output_of(folder.path(), &finished)).await,
                Err(error) => not_run(error.to_string()),
            }
        })
    }

    fn prepare(&self) -> io::Result<(TempDir, Job)> {
        let folder = tempfile::Builder::new().prefix("hook-").tempdir_in(&self.scratch)?;
        fs::write(folder.path().join("in"), &self.input)?;
        let quote = |text: &str| shlex::try_quote(text).map(String::from).map_err(io::Error::other);
        let mut command = String::new();
        for (name, value) in &self.variables {
            command += &format!("export {name}={}\n", quote(value)?);
        }
        command += "exec";
        for word in &self.words {
            command += &format!(" {}", quote(word)?);
        }
        let place = quote(&folder.path().to_string_lossy())?;
        command += &format!(" <{place}/in >{place}/out 2>{place}/err");
        Ok((
            folder,
            Job::new(command, &self.cwd, self.timeout, Console::new(Streams::Verbatim, 1000)),
        ))
    }
}

fn output_of(folder: &Path, finished: &Finished) -> HookOutput {
    let read = |name: &str| {
        let mut bytes = Vec::new();
        let file = File::open(folder.join(name));
        match file.and_then(|file| file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)) {
            Ok(_) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) => format!("its output cannot be read: {error}"),
        }
    };
    HookOutput {
        exit_code: if let Ending::Exit(code) = finished.ending { Some(code) } else { None },
        timed_out: finished.ending == Ending::TimedOut,
        stdout: read("out"),
        stderr: read("err"),
    }
}
