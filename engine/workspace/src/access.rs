//! What a tool can do, and what one call touches.

use crate::ResolvedPath;

/// The most that a tool can do. Permissions follow from this, never from its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// Sends a query out, and changes nothing.
    Network,
    Write,
    Delete,
    Execute,
}

impl Effect {
    pub fn mutates(self) -> bool {
        !matches!(self, Self::Read | Self::Network)
    }
}

/// What one call will touch.
#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    Read(ResolvedPath),
    Write(ResolvedPath),
    Command {
        command: String,
        cwd: ResolvedPath,
        /// Whether it asks to run outside the sandbox.
        unsandboxed: bool,
    },
    /// Nothing that a path or a command describes, such as a query.
    Other(String),
}

impl Access {
    /// The path or command, as the user is shown it.
    pub fn target(&self) -> &str {
        match self {
            Self::Read(place) | Self::Write(place) => &place.shown,
            Self::Other(target) => target,
            Self::Command { command, .. } => command,
        }
    }
}
