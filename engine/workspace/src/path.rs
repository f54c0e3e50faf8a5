//! Turns a path from a model or a user into the file that it really means.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::{ToolError, WorkDir};

const MAX_LINKS: u32 = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResolvedPath {
    /// Absolute, with every link resolved. It need not exist.
    pub real: PathBuf,
    /// Relative to the workspace if it is inside, and otherwise absolute.
    pub shown: String,
    pub inside: bool,
    /// As it was named, with no link resolved. A file is as sensitive as either of its names.
    pub named: PathBuf,
}

impl WorkDir {
    pub fn locate(&self, path: &str) -> Result<ResolvedPath, ToolError> {
        // A write would make it again, as if nothing had happened.
        if !self.root.is_dir() {
            return Err(format!("the workspace {} no longer exists", self.name()).into());
        }
        let given = Path::new(path);
        let absolute =
            match (given.strip_prefix("~"), given.strip_prefix(&self.shown), &self.user_home) {
                (Ok(rest), _, Some(home)) => home.join(rest),
                (_, Ok(rest), _) => self.root.join(rest),
                _ => self.root.join(given),
            };
        let real =
            resolve(&absolute, &mut 0).ok_or_else(|| format!("{path} is a loop of links"))?;
        let place = ResolvedPath { named: absolute, ..self.place_of(real) };
        if self.confined && !place.inside {
            return Err(format!("{path} is outside the workspace").into());
        }
        Ok(place)
    }

    /// Like [`locate`](Self::locate), but a link at the end of the path is itself what is meant.
    pub fn locate_entry(&self, path: &str) -> Result<ResolvedPath, ToolError> {
        match (Path::new(path).parent().and_then(Path::to_str), Path::new(path).file_name()) {
            (Some(parent), Some(name)) => {
                let folder = self.locate(parent)?;
                Ok(ResolvedPath {
                    named: folder.named.join(name),
                    ..self.place_of(folder.real.join(name))
                })
            }
            _ => self.locate(path),
        }
    }

    /// For a path whose links are already resolved.
    pub fn place_of(&self, real: PathBuf) -> ResolvedPath {
        let (shown, inside) = match real.strip_prefix(&self.root) {
            Ok(relative) if relative.as_os_str().is_empty() => (Path::new("."), true),
            Ok(relative) => (relative, true),
            Err(_) => (real.as_path(), false),
        };
        ResolvedPath { shown: shown.display().to_string(), inside, named: real.clone(), real }
    }
}

/// Like `canonicalize`, but it also follows a link whose target is missing, and accepts a path
/// that does not exist yet. Either is where a write would land.
fn resolve(path: &Path, links: &mut u32) -> Option<PathBuf> {
    let mut real = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            _ => {
                real.push(component);
                if let Ok(target) = fs::read_link(&real) {
                    *links += 1;
                    if *links > MAX_LINKS {
                        return None;
                    }
                    real.pop();
                    real = resolve(&real.join(target), links)?;
                }
            }
        }
    }
    Some(real)
}
