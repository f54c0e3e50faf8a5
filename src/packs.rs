//! Packs: folders of commands and skills that are copied into the home.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};
use praisonai_state::words::counted;
use walkdir::WalkDir;

use crate::console;

pub fn install(source: &str, packs: &Path) -> anyhow::Result<String> {
    let is_bare_repository = |folder: &Path| folder.join("HEAD").is_file();
    let local = Path::new(source).canonicalize().ok().filter(|folder| !is_bare_repository(folder));
    let named = local.as_deref().unwrap_or(source.trim_end_matches(".git").as_ref());
    let name = named.file_name().context("The pack has no name")?;
    ensure!(
        !packs.join(name).exists(),
        "The pack {0} is installed. To replace it, first run: praisonai command uninstall {0}",
        name.display()
    );
    // The pack appears whole or not at all.
    let home = packs.parent().context("The home has no folder for packs")?;
    praisonai_workspace::create_private_dir(packs)?;
    let scratch = tempfile::tempdir_in(home)?;
    let (cloned, copied) = (scratch.path().join("cloned"), scratch.path().join("copied"));
    if local.is_none() {
        clone(source, &cloned)?;
    }
    let files = copy(local.as_ref().unwrap_or(&cloned), &copied)?;
    ensure!(files > 0, "{source} has no files under commands/ or skills/");
    fs::rename(copied, packs.join(name))?;
    Ok(format!("Installed {} ({})", name.display(), counted(files, "file")))
}

pub fn uninstall(name: &str, packs: &Path) -> anyhow::Result<String> {
    let is_one_name = Path::new(name).file_name() == Some(name.as_ref());
    ensure!(is_one_name && packs.join(name).is_dir(), "There is no pack {name}");
    fs::remove_dir_all(packs.join(name))?;
    Ok(format!("Removed {name}"))
}

fn clone(source: &str, into: &Path) -> anyhow::Result<()> {
    let cloned = Command::new("git")
        .args(["-c", "protocol.ext.allow=never", "clone", "--quiet", "--depth=1", "--", source])
        .arg(into)
        .output()
        .context("git did not start")?;
    ensure!(
        cloned.status.success(),
        "{source} is no folder, and git cannot clone it: {}",
        String::from_utf8_lossy(&cloned.stderr).trim()
    );
    Ok(())
}

/// Copies `commands/` and `skills/`, and counts the files. A link could lead to any of the user's.
fn copy(from: &Path, to: &Path) -> anyhow::Result<usize> {
    let parts = ["commands", "skills"].map(|part| from.join(part));
    let present = parts.iter().filter(|part| part.symlink_metadata().is_ok());
    let mut files = 0;
    for entry in present.flat_map(|part| WalkDir::new(part).follow_root_links(false)) {
        let entry = entry?;
        let name = entry.path().strip_prefix(from)?;
        if entry.file_type().is_dir() {
            fs::create_dir_all(to.join(name))?;
        } else if entry.file_type().is_file() {
            fs::create_dir_all(to)?;
            fs::copy(entry.path(), to.join(name))
                .with_context(|| format!("Cannot copy {}", entry.path().display()))?;
            files += 1;
        } else {
            console::note(&format!("Skipped {}: a pack holds no links.", name.display()));
        }
    }
    Ok(files)
}
