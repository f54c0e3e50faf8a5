//! Finds damage in packs while the workspace still has what they hold. A scan does not read a file
//! whose stamp is unchanged, and so would never notice that the stored copy is lost.
//!
//! A pack that is known to be sound is sealed: its time is set back to the full hour. Any write to
//! it breaks the seal, and has it read again. Damage that no write caused is found by reading each
//! pack again once its seal is a day old.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use tokio_util::sync::CancellationToken;

use crate::objects::Objects;
use crate::{pack, scan};

const HOUR: i64 = 3_600_000_000_000;
const SEAL_LIFE: i64 = 25 * HOUR;
/// After this long, a launch leaves the other packs with old seals to the next one.
const TIME_FOR_OLD_SEALS: Duration = Duration::from_secs(1);
/// Up to this many seals are looked at before every command...
const FEW_PACKS: usize = 32;
/// ...and each further one adds this much to the time between two looks.
const PAUSE_PER_PACK: Duration = Duration::from_millis(5);

/// What one launch remembers of its checks.
#[derive(Default)]
pub(crate) struct PackCheck {
    next_at: Option<Instant>,
    /// The packs that were read but have no seal, such as another user's, each with its time.
    unsealed: HashSet<(PathBuf, i64)>,
}

/// Marks a pack as sound.
pub(crate) fn seal(pack: &Path) -> io::Result<()> {
    let hour = scan::now() / HOUR * HOUR;
    File::open(pack)?
        .set_modified(SystemTime::UNIX_EPOCH + Duration::from_nanos(hour.unsigned_abs()))
}

impl PackCheck {
    /// Drops the damaged objects of the packs that are due to be read.
    pub(crate) fn run(&mut self, objects: &Objects, cancel: &CancellationToken) {
        let started = Instant::now();
        if self.next_at.is_some_and(|time| started < time) {
            return;
        }
        let packs = objects.packs();
        for path in &packs {
            let Ok(metadata) = path.metadata() else { continue };
            let time = scan::modified_at(&metadata);
            let is_old = self.next_at.is_none()
                && scan::now().saturating_sub(time) > SEAL_LIFE
                && started.elapsed() < TIME_FOR_OLD_SEALS;
            if (time % HOUR == 0 && !is_old) || self.unsealed.contains(&(path.to_path_buf(), time))
            {
                continue;
            }
            if cancel.is_cancelled() {
                return;
            }
            if let Err(error) = check(objects, path) {
                tracing::debug!(?path, %error, "a pack is neither sealed nor repaired");
                self.unsealed.insert((path.to_path_buf(), time));
            }
        }
        self.next_at =
            Some(started + PAUSE_PER_PACK * packs.len().saturating_sub(FEW_PACKS) as u32);
    }
}

fn check(objects: &Objects, path: &Path) -> io::Result<()> {
    if pack::is_sound(path)? { seal(path) } else { objects.salvage(path) }
}
