//! A system with no sandbox. It has no level, so nothing is ever prepared.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use praisonai_state::event::Blocked;
use praisonai_state::report::SandboxLevel;

use super::Profile;

#[derive(Clone, Default)]
pub(crate) struct Sandboxes;
pub(crate) enum Launch {}
pub(crate) enum Confined {}

impl Sandboxes {
    pub(super) const LEVELS: &[SandboxLevel] = &[];

    pub(crate) fn prepare(&self, _: SandboxLevel, _: Arc<Profile>, _: &Path) -> io::Result<Launch> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

impl Launch {
    pub(crate) fn command_line(&self, _: &Path) -> (PathBuf, Vec<OsString>) {
        match *self {}
    }

    pub(crate) fn spawn(
        self,
        _: Command,
        _: impl FnOnce(&mut Command) -> io::Result<()>,
    ) -> io::Result<Confined> {
        match self {}
    }
}

impl Confined {
    pub(crate) fn id(&self) -> u32 {
        match *self {}
    }

    pub(crate) fn wait_for(&mut self, _: Duration) -> io::Result<Option<ExitStatus>> {
        match *self {}
    }

    pub(crate) fn wait(&mut self) -> io::Result<ExitStatus> {
        match *self {}
    }

    pub(crate) fn blocked(&self, _: bool) -> Vec<Blocked> {
        match *self {}
    }
}
