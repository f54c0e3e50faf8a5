//! Packs: folders of commands and skills that are copied into the home.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use walkdir::WalkDir;

use crate::{ConfigError, Environment};

/// Why a pack cannot be installed or removed.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum PackError {
    #[error(transparent)]
    Home(#[from] ConfigError),
    #[error("The pack has no name")]
    Unnamed,
    #[error(
        "The pack {name} is installed. To replace it, first run: praisonai command uninstall {name}"
    )]
    AlreadyInstalled { name: String },
    #[error("There is no pack {name}")]
    NotInstalled { name: String },
    #[error("{location} has no files under commands/ or skills/")]
    Empty { location: String },
    #[error("git did not start: {0}")]
    NoGit(#[source] io::Error),
    #[error("{location} is no folder, and git cannot clone it: {stderr}")]
    Clone { location: String, stderr: String },
    #[error("Cannot copy {}: {source}", path.display())]
    Copy { path: PathBuf, source: io::Error },
    #[error("Cannot change the packs in {}: {source}", folder.display())]
    Write { folder: PathBuf, source: io::Error },
}

/// What an installation did.
#[derive(Debug)]
pub struct Installed {
    /// The pack's name, which is that of its folder or repository.
    pub name: String,
    /// How many files were copied.
    pub files: usize,
    /// The links that were left out, because they could lead to any of the user's files.
    pub skipped_links: Vec<PathBuf>,
}

/// Where the home keeps its packs.
pub(crate) fn folder(home: &Path) -> PathBuf {
    home.join("packs")
}

/// Copies `commands/` and `skills/` into the home, from a folder or a git repository.
pub fn install(location: &str, environment: &Environment) -> Result<Installed, PackError> {
    let home = environment.home()?;
    let packs = folder(&home);
    let is_bare_repository = |folder: &Path| folder.join("HEAD").is_file();
    let local =
        Path::new(location).canonicalize().ok().filter(|folder| !is_bare_repository(folder));
    let named = local.as_deref().unwrap_or(location.trim_end_matches(".git").as_ref());
    let file_name = named.file_name().ok_or(PackError::Unnamed)?;
    let target = packs.join(file_name);
    let name = file_name.display().to_string();
    if target.exists() {
        return Err(PackError::AlreadyInstalled { name });
    }

    // The pack is put together beside its place, so that it appears whole or not at all.
    let cannot_write = |source| PackError::Write { folder: packs.clone(), source };
    praisonai_workspace::create_private_dir(&packs).map_err(cannot_write)?;
    let scratch = tempfile::tempdir_in(&home).map_err(cannot_write)?;
    let original = match local {
        Some(folder) => folder,
        None => clone(location, scratch.path().join("cloned"), environment)?,
    };
    let copy = scratch.path().join("copied");
    let mut installed = Installed { name, files: 0, skipped_links: Vec::new() };
    for part in ["commands", "skills"] {
        copy_part(&original, part, &copy, &mut installed)?;
    }
    if installed.files == 0 {
        return Err(PackError::Empty { location: location.to_owned() });
    }
    fs::rename(copy, target).map_err(cannot_write)?;
    Ok(installed)
}

/// Removes a pack from the home.
pub fn uninstall(name: &str, environment: &Environment) -> Result<(), PackError> {
    let packs = folder(&environment.home()?);
    let is_plain_name = Path::new(name).file_name() == Some(name.as_ref());
    if !is_plain_name || !packs.join(name).is_dir() {
        return Err(PackError::NotInstalled { name: name.to_owned() });
    }
    fs::remove_dir_all(packs.join(name))
        .map_err(|source| PackError::Write { folder: packs, source })
}

fn clone(location: &str, into: PathBuf, environment: &Environment) -> Result<PathBuf, PackError> {
    let output = Command::new("git")
        .env_clear()
        .envs(environment.variables())
        .args(["-c", "protocol.ext.allow=never", "clone", "--quiet", "--depth=1", "--", location])
        .arg(&into)
        .output()
        .map_err(PackError::NoGit)?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        return Err(PackError::Clone { location: location.to_owned(), stderr });
    }
    Ok(into)
}

/// Copies one folder of a pack, if the pack has it.
fn copy_part(
    from: &Path,
    part: &str,
    to: &Path,
    installed: &mut Installed,
) -> Result<(), PackError> {
    let top = from.join(part);
    if top.symlink_metadata().is_err() {
        return Ok(());
    }
    for entry in WalkDir::new(&top).follow_root_links(false) {
        let entry = entry.map_err(|error| {
            let path = error.path().unwrap_or(&top).to_owned();
            PackError::Copy { path, source: error.into() }
        })?;
        let cannot_copy = |source| PackError::Copy { path: entry.path().to_owned(), source };
        let relative = entry.path().strip_prefix(from).unwrap_or(Path::new(part));
        if entry.file_type().is_dir() {
            fs::create_dir_all(to.join(relative)).map_err(cannot_copy)?;
        } else if entry.file_type().is_file() {
            fs::create_dir_all(to).map_err(cannot_copy)?;
            fs::copy(entry.path(), to.join(relative)).map_err(cannot_copy)?;
            installed.files += 1;
        } else {
            installed.skipped_links.push(relative.to_owned());
        }
    }
    Ok(())
}
