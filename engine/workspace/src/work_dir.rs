//! The folder that an agent works in, and how paths are found from there.

use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::files;
use crate::lazy_files::{Extent, LazyFiles};
use crate::opened_root::OpenedRoot;
use crate::path::{PathError, ResolvedPath, resolve_links};
use crate::project::{Project, project_of};
use crate::rules::Rules;
use crate::sandbox::{Places, Profile};
use crate::shell::kept::KeptCommands;
use crate::shell::{SavedOutputs, Shell, SystemShell};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

/// The folder that an agent works in, and what it may use there.
pub struct WorkDir {
    root: PathBuf,
    shown_root: PathBuf,
    pub(crate) opened_root: OpenedRoot,
    /// If set, every path outside this real folder is refused. It is the root, or one above it.
    confined_to: Option<PathBuf>,
    /// Fills the workspace, if it is not whole from the start.
    pub lazy_files: Option<Arc<dyn LazyFiles>>,
    /// What `~` means.
    pub user_home: Option<PathBuf>,
    /// The agent's own folder. Without one, nothing is kept between launches.
    pub home: Option<PathBuf>,
    /// The real path of the file that events are copied to. Its growth is no command's work.
    pub trace_file: Option<PathBuf>,
    /// The project that this folder belongs to.
    pub project: Project,
    /// Where what can be worked out again is kept for later launches, if it is kept at all.
    pub cache_folder: Option<PathBuf>,
    /// Runs the model's commands.
    pub shell: Arc<dyn Shell>,
    /// Where their long output is saved, if anywhere.
    pub saved_outputs: Option<SavedOutputs>,
    /// The commands that outlive their launch, if any can.
    pub kept_commands: Option<KeptCommands>,
    /// Starts git. A simulation has none.
    pub system: Option<SystemShell>,
    /// How long a command may take, unless its call says otherwise.
    pub timeout: Duration,
    /// Whether the user has set that as a limit, so that a command is stopped there and does not go on.
    pub stops_at_timeout: bool,
    /// Folders that sandboxed commands may write to, besides the usual ones.
    pub also_writable: Vec<PathBuf>,
    /// Those of them in which file tools may change as much as in the workspace.
    pub more_folders: Vec<PathBuf>,
    /// Whether sandboxed commands may use the network.
    pub sandbox_network: bool,
    /// The user's permission rules for this project.
    pub rules: Rules,
    places: OnceLock<Arc<Places>>,
}

impl WorkDir {
    /// Opens an existing folder, with no home and no rules.
    pub fn open(root: &Path, shell: Arc<dyn Shell>) -> io::Result<Self> {
        let root = root.canonicalize()?;
        if !root.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok(Self {
            shown_root: root.clone(),
            opened_root: OpenedRoot::new(&root),
            project: Project::by_path(project_of(&root)),
            cache_folder: None,
            root,
            confined_to: None,
            lazy_files: None,
            user_home: None,
            home: None,
            trace_file: None,
            shell,
            saved_outputs: None,
            kept_commands: None,
            system: None,
            timeout: DEFAULT_TIMEOUT,
            stops_at_timeout: false,
            also_writable: Vec::new(),
            more_folders: Vec::new(),
            sandbox_network: true,
            rules: Rules::default(),
            places: OnceLock::new(),
        })
    }

    /// Refuses every path outside the root, and has the root appear as `shown`. What a temporary
    /// workspace logs is then the same wherever it lies.
    pub fn confined_as(self, shown: &str) -> Self {
        let root = self.root.clone();
        self.confined_to(&root, shown)
    }

    /// The same for a project whose real `top` is the root or a folder above it.
    pub fn confined_to(self, top: &Path, shown: &str) -> Self {
        let project = Project::by_path(Path::new(shown));
        let below = self.root.strip_prefix(top).unwrap_or(Path::new(""));
        let shown_root = Path::new(shown).iter().chain(below).collect();
        Self { shown_root, project, confined_to: Some(top.to_owned()), ..self }
    }

    /// Has what is at an absolute path put in place, before it is looked at.
    pub fn fetch(&self, path: &Path, extent: Extent) {
        if let Some(files) = &self.lazy_files {
            files.fetch(path, extent);
        }
    }

    /// The real path of the folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The root as the model and the log know it.
    pub fn shown_root(&self) -> &Path {
        &self.shown_root
    }

    /// Whether paths outside the root are refused altogether.
    pub fn is_confined(&self) -> bool {
        self.confined_to.is_some()
    }

    /// The [shown root](Self::shown_root) as text.
    pub fn name(&self) -> String {
        self.shown_root.display().to_string()
    }

    /// Finds what a path from a model or a user really means. It need not exist.
    pub fn locate(&self, path: &str) -> Result<ResolvedPath, PathError> {
        // A write would create the root again, and hide that it was deleted.
        if !self.root.is_dir() {
            return Err(PathError::WorkspaceGone { root: self.name() });
        }
        let named = self.absolute(Path::new(path));
        self.fetch(&named, Extent::Entry);
        let Some(real) = resolve_links(&named) else {
            return Err(PathError::LinkLoop { path: path.to_owned() });
        };
        let resolved = ResolvedPath { named, ..self.resolved_path(real) };
        if self.confined_to.as_ref().is_some_and(|top| !resolved.real.starts_with(top)) {
            return Err(PathError::Outside { path: path.to_owned() });
        }
        Ok(resolved)
    }

    /// Like [`locate`](Self::locate), but a link at the end of the path is not followed.
    pub fn locate_entry(&self, path: &str) -> Result<ResolvedPath, PathError> {
        let given = Path::new(path);
        let Some(name) = given.file_name() else { return self.locate(path) };
        let Some(parent) = given.parent().and_then(Path::to_str) else { return self.locate(path) };
        let folder = self.locate(parent)?;
        let entry = self.resolved_path(folder.real.join(name));
        self.fetch(&entry.real, Extent::Entry);
        Ok(ResolvedPath { named: folder.named.join(name), ..entry })
    }

    /// Describes an absolute path whose links are already resolved. It does not touch the disk.
    pub fn resolved_path(&self, real: PathBuf) -> ResolvedPath {
        let relative = real.strip_prefix(&self.root);
        let inside = relative.is_ok();
        let in_project = self.confined_to.as_ref().and_then(|top| real.strip_prefix(top).ok());
        let shown = match (relative, in_project) {
            (Ok(relative), _) if relative.as_os_str().is_empty() => Path::new("."),
            (Ok(relative), _) => relative,
            (Err(_), Some(in_project)) => &self.project.root().join(in_project),
            (Err(_), None) => &real,
        };
        ResolvedPath { shown: shown.display().to_string(), inside, named: real.clone(), real }
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        if let Some(home) = &self.user_home
            && let Ok(in_home) = path.strip_prefix("~")
        {
            return home.join(in_home);
        }
        match (&self.confined_to, path.strip_prefix(self.project.root())) {
            (Some(top), Ok(in_project)) => top.join(in_project),
            _ => self.root.join(path),
        }
    }

    /// Walks a folder, leaving out what is ignored. A confined workspace reads nothing in the home.
    pub fn walk(&self, folder: &ResolvedPath) -> ignore::WalkBuilder {
        if self.is_confined() {
            files::walk_as_shared(&folder.real)
        } else {
            files::walk(&folder.real)
        }
    }

    /// Whether ignore files exclude a path inside the workspace, or a folder above it.
    pub fn is_ignored(&self, path: &ResolvedPath) -> bool {
        if !path.inside || path.real == self.root {
            return false;
        }
        let goal = path.real.clone();
        let mut walk = self.walk(&self.resolved_path(self.root.clone()));
        walk.filter_entry(move |entry| goal.starts_with(entry.path()));
        walk.max_depth(Some(Path::new(&path.shown).components().count()));
        !files::readable_entries(&walk).any(|entry| entry.path() == path.real)
    }

    /// The relative paths of all that is under a folder. The path of a folder ends in a slash.
    pub fn names_under(&self, folder: &ResolvedPath) -> impl Iterator<Item = String> {
        self.fetch(&folder.real, Extent::Tree);
        files::readable_entries(&self.walk(folder)).skip(1).filter_map(|entry| {
            let relative = entry.path().strip_prefix(&folder.real).ok()?.to_str()?;
            let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
            Some(format!("{relative}{slash}"))
        })
    }

    /// The regular files under a folder, in name order. Links are not followed.
    pub fn files_under(&self, folder: &ResolvedPath) -> impl Iterator<Item = ResolvedPath> {
        self.fetch(&folder.real, Extent::Tree);
        files::readable_entries(&self.walk(folder))
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
            .map(|entry| self.resolved_path(entry.into_path()))
    }

    /// The git on the `PATH`, for the engine's own use.
    pub(crate) fn git_program(&self) -> Option<PathBuf> {
        Profile::new(self.places().clone()).safe_git()
    }

    /// Where commands may write, and where secrets are kept. It is worked out on first use.
    pub(crate) fn places(&self) -> &Arc<Places> {
        self.places.get_or_init(|| {
            let variable = |name: &str| self.system.as_ref()?.variable(name);
            let places = Places::new(&self.root, self.user_home.as_deref(), variable);
            Arc::new(places.writing_to(&self.also_writable).hiding(self.home.as_deref()))
        })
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    #[test]
    fn paths_inside_are_shown_relative_to_the_root() {
        let fixture = Fixture::new(&[("src/deep/a.rs", "")]);
        fixture.link("shortcut", "src/deep");
        fixture.link("dangling", "missing/new.rs");
        let work_dir = fixture.work_dir();
        for (given, shown) in [
            ("", "."),
            ("./src/../b.rs", "b.rs"),
            ("../project/b.rs", "b.rs"),
            ("shortcut/a.rs", "src/deep/a.rs"),
            ("shortcut/../b.rs", "src/b.rs"),
            ("dangling", "missing/new.rs"),
        ] {
            let path = work_dir.locate(given).unwrap();
            assert_eq!(path.shown, shown, "{given}");
            assert!(path.inside, "{given}");
        }
    }

    #[test]
    fn dots_links_and_the_tilde_can_lead_outside() {
        let fixture = Fixture::new(&[]);
        fixture.link("out", "../user");
        let work_dir = fixture.work_dir();
        for (given, real) in [("../project2", "project2"), ("out/a", "user/a"), ("~/a", "user/a")] {
            let path = work_dir.locate(given).unwrap();
            assert_eq!(path.real, fixture.path(real), "{given}");
            assert!(!path.inside, "{given}");
        }
    }

    #[test]
    fn an_entry_is_the_link_itself() {
        let fixture = Fixture::new(&[("a", "")]);
        fixture.link("link", "a");
        assert_eq!(fixture.work_dir().locate_entry("link").unwrap().shown, "link");
    }

    #[test]
    fn a_confined_workspace_takes_its_shown_root_and_refuses_the_rest() {
        let fixture = Fixture::new(&[]);
        fixture.link("loop", "loop");
        let work_dir = fixture.work_dir().confined_as("/workspace");
        assert_eq!(work_dir.locate("/workspace/a").unwrap().real, fixture.path("project/a"));
        for (given, message) in
            [("../a", "../a is outside the workspace"), ("loop", "loop is a loop of links")]
        {
            assert_eq!(work_dir.locate(given).unwrap_err().to_string(), message);
        }
    }

    #[test]
    fn nothing_is_located_in_a_deleted_workspace() {
        let fixture = Fixture::new(&[]);
        let work_dir = fixture.work_dir();
        std::fs::remove_dir(work_dir.root()).unwrap();
        assert!(matches!(work_dir.locate("a"), Err(PathError::WorkspaceGone { .. })));
    }
}
