//! What a tool can do, and what one call touches.

use crate::path::ResolvedPath;

/// The most that a tool can do. Permissions follow from this, never from its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Reads, and changes nothing.
    Read,
    /// Sends a query out, and changes nothing.
    Network,
    /// Creates or edits files.
    Write,
    /// Deletes files.
    Delete,
    /// Runs programs, which can do anything.
    Execute,
}

impl Effect {
    /// Whether a tool with this effect can change anything.
    pub fn mutates(self) -> bool {
        !matches!(self, Self::Read | Self::Network)
    }
}

/// What one call will touch.
#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    /// It reads this file or folder.
    Read(ResolvedPath),
    /// It creates, edits or deletes this file.
    Write(ResolvedPath),
    /// It creates, edits or deletes several files.
    Patch {
        /// Each of them, once.
        files: Vec<PatchedPath>,
        /// Their paths, as the user is shown them.
        target: String,
    },
    /// It runs a shell command.
    Command {
        /// The text that the shell is given.
        command: String,
        /// The folder that it starts in.
        cwd: ResolvedPath,
        /// Whether it asks to run outside the sandbox.
        unsandboxed: bool,
    },
    /// It runs a shell command in the sandbox that
    /// [`Policy::sandbox_for_read`](crate::Policy::sandbox_for_read) gave, where it can only read.
    ReadingCommand {
        /// The text that the shell is given.
        command: String,
        /// The folder that it starts in.
        cwd: ResolvedPath,
    },
    /// It types into a command that is running, and so needs what that command did.
    Input {
        /// The text that the shell was given.
        command: String,
        /// The folder that it started in.
        cwd: ResolvedPath,
        /// Whether it runs outside the sandbox.
        unsandboxed: bool,
        /// What is typed.
        text: String,
    },
    /// It fetches a web page.
    Fetch {
        /// The whole address.
        url: String,
        /// Its host, with the port if that is not the usual one.
        host: String,
        /// Whether that is this machine, or on a private network.
        is_private: bool,
    },
    /// It touches something that no path or command describes, such as a query.
    Other(String),
}

/// One of the files of a patch.
#[derive(Clone, Debug, PartialEq)]
pub struct PatchedPath {
    /// The file.
    pub path: ResolvedPath,
    /// Whether the patch deletes it.
    pub is_deleted: bool,
    /// The tool that would make this change alone, and whose rules hold for it too.
    pub tool: &'static str,
}

impl Access {
    /// The access of a patch to these files.
    pub fn patch(files: Vec<PatchedPath>) -> Self {
        let paths: Vec<_> = files.iter().map(|file| file.path.shown.as_str()).collect();
        Self::Patch { target: paths.join(", "), files }
    }

    /// The files that the call changes, if it can change no others.
    pub fn written_files(&self) -> Option<Vec<&ResolvedPath>> {
        match self {
            Self::Write(path) => Some(vec![path]),
            Self::Patch { files, .. } => Some(files.iter().map(|file| &file.path).collect()),
            _ => None,
        }
    }

    /// Whether the call changes nothing, whatever else its tool can do.
    pub fn only_reads(&self) -> bool {
        matches!(self, Self::Read(_) | Self::ReadingCommand { .. })
    }

    /// The path or command, as the user is shown it.
    pub fn target(&self) -> &str {
        match self {
            Self::Read(path) | Self::Write(path) => &path.shown,
            Self::Command { command, .. }
            | Self::ReadingCommand { command, .. }
            | Self::Input { command, .. } => command,
            Self::Patch { target, .. } | Self::Fetch { url: target, .. } | Self::Other(target) => {
                target
            }
        }
    }
}
