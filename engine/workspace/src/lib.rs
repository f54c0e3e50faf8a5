//! Everything that touches the user's files: the tools, and the one place that permits them.

mod arguments;
mod files;
mod permissions;
mod place;
mod platform;
pub mod shell;
mod tool;
mod tools;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use self::arguments::{Arguments, Parameter, Type};
pub use self::permissions::{Decision, Policy};
pub use self::place::Place;
use self::shell::Shell;
pub use self::tool::{
    Access, Action, Effect, Plan, Planning, Running, Tool, ToolError, Toolbox, blocking,
};

/// The folder that an agent works in, and what it may use there.
pub struct Workspace {
    root: PathBuf,
    /// The root as the model and the log know it.
    shown: PathBuf,
    /// Whether paths outside the root are out of reach altogether.
    confined: bool,
    /// What `~` means.
    pub user_home: Option<PathBuf>,
    pub shell: Arc<dyn Shell>,
    /// How long a command may take, unless its call says otherwise.
    pub timeout: Duration,
}

impl Workspace {
    pub fn open(root: &Path, shell: Arc<dyn Shell>) -> io::Result<Self> {
        let root = root.canonicalize()?;
        if !root.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        let timeout = Duration::from_secs(120);
        Ok(Self { shown: root.clone(), root, confined: false, user_home: None, shell, timeout })
    }

    /// Shuts file tools in, and has the root appear as `shown`. What a temporary workspace logs
    /// is then the same wherever it lies.
    pub fn confined_as(self, shown: &str) -> Self {
        Self { shown: shown.into(), confined: true, ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn name(&self) -> String {
        self.shown.display().to_string()
    }

    /// The repository that holds the workspace, or else the workspace.
    pub fn project(&self) -> String {
        let repository = self.root.ancestors().find(|folder| folder.join(".git").exists());
        repository.filter(|_| !self.confined).unwrap_or(&self.shown).display().to_string()
    }
}
