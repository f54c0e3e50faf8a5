//! The places that matter to the sandbox, and that stay the same for a whole launch.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use globset::{Glob, GlobSet};

use crate::path::resolve_links;
use crate::project::project_of;
use crate::sensitive::secrets;

/// Package caches under the user's home. The folders around them hold programs and settings, and
/// stay read-only.
const CACHES: &[&str] = &[
    ".cache",
    ".cache/go-build",
    ".cache/uv",
    ".cache/yarn",
    ".npm",
    ".yarn/berry/cache",
    ".local/state/pnpm",
    ".bun/install/cache",
    "go/pkg",
    ".m2/repository",
    ".gradle/caches",
    "Library/Caches",
];
/// The same, under cargo's home.
const CARGO_CACHES: &[&str] = &[
    "registry",
    "git",
    ".package-cache",
    ".package-cache-mutate",
    ".global-cache",
    ".global-cache-journal",
];
/// The variables with which a user moves a cache, or the output of builds.
const CACHE_VARIABLES: &[&str] = &[
    "XDG_CACHE_HOME",
    "CARGO_TARGET_DIR",
    "npm_config_cache",
    "NPM_CONFIG_CACHE",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "GOCACHE",
    "GOMODCACHE",
];

/// What a build writes beside a manifest, even when it is started from a member's folder below. cargo
/// makes its folder under a longer name first.
const BUILD_PRODUCTS: &[(&str, &[&str])] = &[
    ("Cargo.toml", &["target", "target??????", "Cargo.lock"]),
    ("package.json", &["node_modules", "package-lock.json", "pnpm-lock.yaml*", "yarn.lock"]),
    ("pyproject.toml", &[".venv", "uv.lock"]),
];

/// Where a workspace's commands may write, and where secrets are kept. Every path has its links
/// resolved, and need not exist.
#[derive(Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Places {
    pub(super) root: PathBuf,
    /// The top of the repository around the workspace, or the workspace itself.
    pub(super) top: PathBuf,
    pub(super) user_home: Option<PathBuf>,
    pub(super) temporary: Vec<PathBuf>,
    pub(super) caches: Vec<PathBuf>,
    /// Globs for what builds write outside the folders above.
    pub(super) by_products: Vec<String>,
    /// They are compiled when a write is about to be refused, which is rare.
    #[serde(skip)]
    pub(super) compiled_by_products: OnceLock<GlobSet>,
    /// The commands' `PATH`.
    pub(super) search_path: OsString,
    /// The git on it that no command can have replaced, once it has been looked for.
    #[serde(skip)]
    pub(super) git: OnceLock<Option<PathBuf>>,
    /// What the user has added with `sandbox.writable`.
    pub(super) also_writable: Vec<PathBuf>,
    /// Credential stores, and the agent's own home.
    pub(super) stores: Vec<PathBuf>,
}

impl Places {
    /// The places of the workspace at `root`. `variable` looks into the commands' environment.
    pub fn new<'a>(
        root: &Path,
        user_home: Option<&Path>,
        variable: impl Fn(&str) -> Option<&'a OsString>,
    ) -> Self {
        let folder = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let mut temporary = match folder("TMPDIR") {
            Some(folder) => vec![folder],
            None => vec!["/tmp".into(), "/var/tmp".into()],
        };
        if cfg!(target_os = "macos") {
            // There every user has a TMPDIR without having chosen one.
            temporary.push("/tmp".into());
        }
        temporary.push("/dev/shm".into());

        let mut caches: Vec<PathBuf> = CACHE_VARIABLES.iter().copied().filter_map(folder).collect();
        let mut stores = secrets::stores(user_home);
        if let Some(home) = user_home {
            caches.extend(CACHES.iter().map(|cache| home.join(cache)));
        }
        if let Some(cargo) = folder("CARGO_HOME").or(user_home.map(|home| home.join(".cargo"))) {
            caches.extend(CARGO_CACHES.iter().map(|cache| cargo.join(cache)));
            stores.push(cargo.join("credentials.toml"));
        }
        let top = project_of(root);
        let mut by_products = build_products_above(root, top, user_home);
        let data = folder("XDG_DATA_HOME").or(user_home.map(|home| home.join(".local/share")));
        // `uvx` sets up this folder, though it installs nothing there.
        if let Some(tools) = data.as_ref().and_then(|data| resolve_links(&data.join("uv/tools"))) {
            by_products.extend(globs_in(&tools, "{.lock,.gitignore,.tmp??????}"));
        }
        if let Some(pnpm) = folder("PNPM_HOME").or(data.map(|data| data.join("pnpm"))) {
            caches.push(pnpm.join("store"));
            // pnpm moves its store into the project unless it can make a link here.
            by_products.extend(
                resolve_links(&pnpm).into_iter().flat_map(|pnpm| globs_in(&pnpm, "_tmp_*")),
            );
        }
        Self {
            root: root.to_owned(),
            top: top.to_owned(),
            by_products,
            search_path: variable("PATH").cloned().unwrap_or_default(),
            user_home: user_home.and_then(resolve_links),
            temporary: resolved(&temporary),
            caches: resolved(&caches),
            stores: resolved(&stores),
            ..Self::default()
        }
    }

    /// Lets commands write under these paths too.
    pub(crate) fn writing_to(self, paths: &[PathBuf]) -> Self {
        Self { also_writable: resolved(paths), ..self }
    }

    /// Keeps the agent's home from commands. A workspace that itself lies there is exempt, but for the keys.
    pub fn hiding(mut self, agent_home: Option<&Path>) -> Self {
        if let Some(home) = agent_home
            && !self.root.starts_with(home)
        {
            self.stores.push(home.to_owned());
        } else {
            self.stores.extend(agent_home.map(|home| home.join(crate::KEYS_FOLDER)));
        }
        self
    }

    /// Whether a path is in a temporary folder. If the project or the user's home lies there too, the
    /// folder that holds it does not count.
    pub(crate) fn is_temporary(&self, path: &Path) -> bool {
        self.temporary.iter().any(|folder| {
            let Ok(inner) = path.strip_prefix(folder) else { return false };
            let Some(first) = inner.iter().next() else { return true };
            let holder = folder.join(first);
            !self.user_home.iter().chain([&self.top]).any(|kept| kept.starts_with(&holder))
        })
    }

    /// Whether a path is a folder above some by-product, and may have to be made for it.
    pub(super) fn leads_to_by_product(&self, path: &Path) -> bool {
        self.by_products.iter().any(|glob| Path::new(glob).starts_with(path))
    }

    pub(super) fn is_by_product(&self, path: &Path) -> bool {
        let compile = || {
            GlobSet::new(self.by_products.iter().flat_map(|glob| Glob::new(glob)))
                .unwrap_or_default()
        };
        self.compiled_by_products.get_or_init(compile).is_match(path)
    }

    pub(crate) fn is_in_store(&self, path: &Path) -> bool {
        is_under_any(path, &self.stores)
    }

    pub(super) fn writable(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.root)
            .chain(&self.temporary)
            .chain(&self.caches)
            .chain(&self.also_writable)
    }
}

/// Whether a path is one of `folders`, or inside one. All must be absolute, with no `.` or `..`.
pub(super) fn is_under_any<'a>(
    path: &Path,
    folders: impl IntoIterator<Item = &'a PathBuf>,
) -> bool {
    // This runs for every file that a command opens, and bytes compare faster than components.
    let path = path.as_os_str().as_encoded_bytes();
    folders.into_iter().any(|folder| {
        let folder = folder.as_os_str().as_encoded_bytes();
        path.strip_prefix(folder)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/") || folder == b"/")
    })
}

/// The globs for what builds write between the workspace and the top of its repository.
fn build_products_above(root: &Path, top: &Path, user_home: Option<&Path>) -> Vec<String> {
    let mut globs = Vec::new();
    for folder in root.ancestors().skip(1).take_while(|folder| folder.starts_with(top)) {
        for (manifest, products) in BUILD_PRODUCTS {
            if Some(folder) != user_home && folder.join(manifest).is_file() {
                globs.extend(products.iter().flat_map(|product| globs_in(folder, product)));
            }
        }
    }
    globs
}

/// The globs for the entries of a folder that match `name`, and for all that is in them.
fn globs_in(folder: &Path, name: &str) -> [String; 2] {
    let folder = globset::escape(&folder.to_string_lossy());
    [format!("{folder}/{name}"), format!("{folder}/{name}/*")]
}

fn resolved(paths: &[PathBuf]) -> Vec<PathBuf> {
    let mut known = HashMap::new();
    paths.iter().filter_map(|path| Some(resolve_sharing(path, &mut known)?.0)).collect()
}

/// The real path, and whether it may exist. Every launch resolves these paths, which mostly share
/// their folders and mostly are missing, so no folder is asked about twice.
fn resolve_sharing<'a>(
    path: &'a Path,
    known: &mut HashMap<&'a Path, (PathBuf, bool)>,
) -> Option<(PathBuf, bool)> {
    if let Some(answer) = known.get(path) {
        return Some(answer.clone());
    }
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Some((resolve_links(path)?, true));
    };
    let (folder, folder_exists) = resolve_sharing(parent, known)?;
    let real = folder.join(name);
    let entry = if folder_exists { real.symlink_metadata().ok() } else { None };
    let answer = match entry {
        Some(entry) if entry.is_symlink() => (resolve_links(&real)?, true),
        entry => (real, entry.is_some()),
    };
    known.insert(path, answer.clone());
    Some(answer)
}
