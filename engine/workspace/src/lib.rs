//! The user's files: paths, reading and writing, the shell, git, and the one place that permits their use.

mod access;
pub mod files;
mod git;
mod home;
mod mentions;
mod path;
pub mod permissions;
mod platform;
mod running;
pub mod shell;

use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use self::access::{Access, Effect};
pub use self::files::read_at_most;
pub use self::git::{Changes, Git};
pub use self::home::{create_private_dir, project_data, write_private};
pub use self::mentions::{Mentioned, attachment};
pub use self::path::ResolvedPath;
use self::permissions::Rules;
pub use self::permissions::{Decision, Policy};
pub use self::running::{Running, ToolError, blocking};
use self::shell::{Shell, SystemShell};

/// The folder that an agent works in, and what it may use there.
pub struct WorkDir {
    root: PathBuf,
    /// The root as the model and the log know it.
    shown: PathBuf,
    /// Whether paths outside the root are out of reach altogether.
    confined: bool,
    /// What `~` means.
    pub user_home: Option<PathBuf>,
    /// The agent's own folder. Without one, nothing is kept between launches.
    pub home: Option<PathBuf>,
    /// Runs the model's commands.
    pub shell: Arc<dyn Shell>,
    /// Starts git. A simulation has none.
    pub system: Option<SystemShell>,
    /// How long a command may take, unless its call says otherwise.
    pub timeout: Duration,
    /// Folders that sandboxed commands may write to, besides the usual ones.
    pub also_writable: Vec<PathBuf>,
    pub rules: Rules,
}

impl WorkDir {
    pub fn open(root: &Path, shell: Arc<dyn Shell>) -> io::Result<Self> {
        let root = root.canonicalize()?;
        if !root.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok(Self {
            shown: root.clone(),
            root,
            confined: false,
            user_home: None,
            home: None,
            shell,
            system: None,
            timeout: Duration::from_secs(120),
            also_writable: Vec::new(),
            rules: Rules::default(),
        })
    }

    /// Shuts file tools in, and has the root appear as `shown`. What a temporary workspace logs
    /// is then the same wherever it lies.
    pub fn confined_as(self, shown: &str) -> Self {
        Self { shown: shown.into(), confined: true, ..self }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The root as the model and the log know it.
    pub fn shown_root(&self) -> &Path {
        &self.shown
    }

    /// Whether paths outside the root are out of reach altogether.
    pub fn is_confined(&self) -> bool {
        self.confined
    }

    pub fn name(&self) -> String {
        self.shown.display().to_string()
    }

    /// The project's name, and the way from there to the workspace. Given the whole path, small
    /// models make up others like it.
    pub fn label(&self) -> String {
        let above = Path::new(&self.project()).with_file_name("");
        self.shown.strip_prefix(above).unwrap_or(&self.shown).display().to_string()
    }

    /// The projects whose sessions count as this one's, the nearest first. Outside a repository that is
    /// every folder above, up to the user's home.
    pub fn projects(&self) -> Vec<String> {
        let project = PathBuf::from(self.project());
        let is_own = |folder: &&Path| {
            folder.parent().is_some()
                && !self.user_home.as_ref().is_some_and(|home| home.starts_with(folder))
        };
        let above = project
            .ancestors()
            .skip(1)
            .take_while(is_own)
            .filter(|_| !self.confined && !project.join(".git").exists());
        [project.as_path()]
            .into_iter()
            .chain(above)
            .map(|folder| folder.display().to_string())
            .collect()
    }

    pub fn project(&self) -> String {
        if self.confined { &self.shown } else { project_of(&self.root) }.display().to_string()
    }
}

impl AsRef<Self> for WorkDir {
    fn as_ref(&self) -> &Self {
        self
    }
}

/// A shared [`WorkDir`], which may be one part of something larger.
#[derive(Clone)]
pub struct SharedWorkDir(Arc<dyn AsRef<WorkDir> + Send + Sync>);

impl<T: AsRef<WorkDir> + Send + Sync + 'static> From<Arc<T>> for SharedWorkDir {
    fn from(owner: Arc<T>) -> Self {
        Self(owner)
    }
}

impl Deref for SharedWorkDir {
    type Target = WorkDir;

    fn deref(&self) -> &WorkDir {
        (*self.0).as_ref()
    }
}

/// The repository that holds a folder, or else the folder.
pub fn project_of(folder: &Path) -> &Path {
    folder.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(folder)
}
