//! Joins the `PATH` that the engine inherited with the one that the user's start-up files make.

const SYSTEM_FOLDERS: &[&str] =
    &["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

/// The inherited folders keep their order, so that an environment which the user has activated still
/// wins. A new folder goes before the system's if the start-up files put it there, and else at the end.
pub(super) fn merge(inherited: &str, configured: &str) -> String {
    let is_system = |folder: &&str| SYSTEM_FOLDERS.contains(folder);
    let mut merged: Vec<&str> = inherited.split(':').filter(|_| !inherited.is_empty()).collect();
    let mut position = merged.iter().position(is_system).unwrap_or(merged.len());
    let mut is_past_system = false;
    for folder in configured.split(':') {
        is_past_system |= is_system(&folder);
        // A relative folder would let a project supply any program.
        if merged.contains(&folder) || !folder.starts_with('/') {
            continue;
        }
        merged.insert(if is_past_system { merged.len() } else { position }, folder);
        position += 1;
    }
    merged.join(":")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_folders_join_without_overtaking_an_activated_environment() {
        for (inherited, configured, expected) in [
            ("/usr/bin:/bin", "/nvm:/go:/usr/bin:/bin:/late", "/nvm:/go:/usr/bin:/bin:/late"),
            ("/venv:/usr/bin", "/conda:/venv:/usr/bin", "/venv:/conda:/usr/bin"),
            ("/usr/bin", ".:bin:/usr/bin", "/usr/bin"),
            ("", "/own:/usr/bin", "/own:/usr/bin"),
        ] {
            assert_eq!(merge(inherited, configured), expected);
        }
    }
}
