//! Reads a file into the store, unless its stamp proves that the last scan has done so.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::fcntl::OFlag;
use praisonai_workspace::files::MAX_EDIT_BYTES;

use super::{Child, Walk};
use crate::folder::Content;
use crate::scan::Stamp;
use crate::skip::SkipReason;
use crate::{budget, version};

impl Walk<'_> {
    pub(super) fn content_of(&self, child: &Child<'_>, stamp: Stamp) -> io::Result<Content> {
        if child.metadata.is_symlink() {
            return Ok(Content::Link(child.path.read_link()?.into()));
        }
        if !child.metadata.is_file() {
            return Ok(Content::Skipped(SkipReason::NotRegular));
        }
        let size = child.metadata.len();
        if size > MAX_EDIT_BYTES {
            return Ok(Content::Skipped(SkipReason::TooLarge));
        }
        let mode = version::mode_of(child.metadata) as u16;
        let mut may_read = true;
        if let Some(old) = child.old
            && old.stamp.proves_unchanged(stamp)
        {
            match old.content {
                Content::File { hash, .. }
                    if self.is_store_intact || self.objects.contains_hashed(hash) =>
                {
                    return Ok(Content::File { hash, mode });
                }
                Content::Skipped(SkipReason::OverBudget) => {
                    may_read = self.retries
                        && self.budget.has_time_for_retries()
                        && budget::has_room_for_retry(self.objects, size);
                }
                _ => {}
            }
        }
        if !may_read || !self.budget.spend_on_file(size) {
            return Ok(Content::Skipped(SkipReason::OverBudget));
        }
        let bytes = read_file(child.path, size)?;
        if bytes.len() as u64 > MAX_EDIT_BYTES {
            return Ok(Content::Skipped(SkipReason::TooLarge));
        }
        // A store whose folder is gone must not make the file look deleted.
        Ok(match self.objects.put_hashed(&bytes) {
            Ok(hash) => Content::File { hash, mode },
            Err(error) => Content::Skipped(error.into()),
        })
    }
}

/// Reads at most one byte over the limit. It neither follows a link nor waits for a pipe that has
/// taken the file's place.
fn read_file(path: &Path, size: u64) -> io::Result<Vec<u8>> {
    let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK;
    let file = File::options().read(true).custom_flags(flags.bits()).open(path)?;
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(MAX_EDIT_BYTES + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
