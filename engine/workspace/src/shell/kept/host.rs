//! The process that runs one kept command.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::Order;
use crate::running::Running;
use crate::shell::{Console, Ending, Job, SystemShell};

/// How often output is passed on.
const RELAY_INTERVAL: Duration = Duration::from_millis(50);
const RELAYED_BYTES: usize = 4 << 20;
/// A longer log is put aside, in place of the one before it.
const MAX_LOG_BYTES: u64 = 8 << 20;

/// Runs the command that the first line of stdin orders, and gives the status to exit with. Further
/// lines are typed into it. Its output goes to its log, and to stdout for as long as that is read.
pub fn host(
    environment: impl IntoIterator<Item = (OsString, OsString)>,
    stop: CancellationToken,
) -> io::Result<u8> {
    let mut first_line = String::new();
    io::stdin().read_line(&mut first_line)?;
    let Order { keeping, script, cwd, sandbox, streams } = serde_json::from_str(&first_line)?;
    let entry = keeping.registry.enter(&keeping)?;
    let mut log = Log::create(keeping.registry.log_of(&keeping.id))?;

    let console = Console::new(streams, RELAYED_BYTES);
    let keyboard = console.clone();
    thread::spawn(move || {
        for line in io::stdin().lock().lines().map_while(Result::ok) {
            if let Ok(text) = serde_json::from_str(&line) {
                keyboard.type_text(text);
            }
        }
    });
    let job = Job { sandbox, ..Job::new(script, cwd, Duration::MAX, console.clone()) };
    let running = Running { cancel: stop, ..Running::default() };
    let shell = SystemShell::new(environment);
    let command = thread::spawn(move || shell.execute_with_daemons(job, &running));
    while !command.is_finished() {
        thread::sleep(RELAY_INTERVAL);
        log.write(&console.take());
    }
    log.write(&console.take());

    let finished = command.join().map_err(|_| io::Error::other("the command's thread failed"))?;
    let ending = finished?.ending;
    let status = match ending {
        Ending::Exit(code) => code as u8,
        Ending::Signal(signal) => 128 + signal as u8,
        Ending::TimedOut | Ending::StillRunning | Ending::Cancelled => 1,
    };
    entry.close(if ending == Ending::Cancelled { None } else { Some(status) })?;
    Ok(status)
}

struct Log {
    path: PathBuf,
    file: File,
    length: u64,
}

impl Log {
    fn create(path: PathBuf) -> io::Result<Self> {
        Ok(Self { file: File::create(&path)?, path, length: 0 })
    }

    /// A server is worth more than its output, so no failure here ends it.
    fn write(&mut self, text: &str) {
        if self.length > MAX_LOG_BYTES
            && fs::rename(&self.path, self.path.with_extension("old")).is_ok()
            && let Ok(next) = Self::create(self.path.clone())
        {
            *self = next;
        }
        self.length += text.len() as u64;
        self.file.write_all(text.as_bytes()).ok();
        let mut stdout = io::stdout();
        stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).ok();
    }
}
