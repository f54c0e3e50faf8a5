//! The clock that files are stamped by. It moves in ticks, and so lags behind the system's.

use std::fs::File;
use std::io;
use std::thread;
use std::time::{Duration, SystemTime};

use crate::scan::{self, FINE_TICK};

const RETRY_DELAY: Duration = Duration::from_micros(500);

/// Reads the clock by touching a temporary file that has no name.
#[derive(Default)]
pub(crate) struct FileClock {
    probe: Option<File>,
}

impl FileClock {
    /// A time that no file created from now on is born before.
    ///
    /// If `exact`, every file that exists now was born before it, which can mean waiting for the
    /// next tick. Linux 6.13 and later need no wait.
    pub(crate) fn dividing_time(&mut self, exact: bool) -> i64 {
        self.read(exact).unwrap_or_else(|error| {
            tracing::debug!(%error, "the file system's clock cannot be read");
            scan::now() - FINE_TICK
        })
    }

    fn read(&mut self, exact: bool) -> io::Result<i64> {
        let probe = match &self.probe {
            Some(probe) => probe,
            None => self.probe.insert(tempfile::tempfile()?),
        };
        let began = scan::now();
        loop {
            // A file whose time has just been looked at gets a finer one at its next change.
            touch(probe)?;
            let time = touch(probe)?;
            let now = scan::now();
            if time > began || !exact || !(began..began + FINE_TICK).contains(&now) {
                return Ok(time.min(now));
            }
            thread::sleep(RETRY_DELAY);
        }
    }
}

fn touch(file: &File) -> io::Result<i64> {
    file.set_modified(SystemTime::UNIX_EPOCH)?;
    Ok(scan::changed_at(&file.metadata()?))
}
