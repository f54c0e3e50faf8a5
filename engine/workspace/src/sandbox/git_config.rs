//! Reads git's config far enough to hide its credentials, and to tell a harmless change to it.
//!
//! Ordinary work writes this file: `git init`, `git clone`, and a branch that tracks another. Most
//! other keys can make git run a program later, outside the sandbox.

/// What `git init` and `git clone` write, and who is committing.
const FIRST_KEYS: &[(&str, &[&str])] = &[
    (
        "core",
        &[
            "repositoryformatversion",
            "filemode",
            "bare",
            "logallrefupdates",
            "ignorecase",
            "symlinks",
            "precomposeunicode",
        ],
    ),
    ("extensions", &["objectformat", "refstorage"]),
    ("remote", &["url", "fetch", "tagopt", "promisor", "partialclonefilter"]),
    ("user", &["name", "email"]),
];

/// One `key = value` line. The section and the key are in lower case, and the rest is as written.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Entry {
    section: String,
    subsection: String,
    key: String,
    pub(super) value: String,
}

impl Entry {
    pub(super) fn is(&self, section: &str, key: &str) -> bool {
        self.section == section && self.key == key
    }

    /// Whether it only says which branch follows which. A remote's address in place of its name
    /// would send the user's next push elsewhere.
    fn is_tracking(&self) -> bool {
        let names_remote = self.value.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        self.is("branch", "merge")
            || self.is("branch", "rebase")
            || (self.is("branch", "remote") && (names_remote || self.value == "."))
    }

    fn is_first_key(&self) -> bool {
        let is_listed = FIRST_KEYS
            .iter()
            .any(|(section, keys)| *section == self.section && keys.contains(&self.key.as_str()));
        // An address such as `ext::sh` names a program.
        is_listed && !self.value.contains("::") && !self.value.contains(['"', '\\'])
    }
}

/// The entries in order, and whether git is sure to read exactly these.
pub(super) fn entries(text: &str) -> (Vec<Entry>, bool) {
    let mut entries = Vec::new();
    let mut is_plain = !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t');
    let (mut section, mut subsection) = (String::new(), String::new());
    for line in text.lines() {
        let line = line.trim_matches([' ', '\t']);
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        is_plain &= !line.ends_with('\\');
        if let Some(header) = line.strip_prefix('[') {
            // An entry may follow a header on the same line.
            let (header, rest) = header.split_once(']').unwrap_or((header, "unclosed"));
            is_plain &= rest.is_empty() && !header.contains('\\');
            let (name, sub) = header.split_once(' ').unwrap_or((header, ""));
            (section, subsection) = (name.to_ascii_lowercase(), sub.to_owned());
            continue;
        }
        let (key, value) = line.split_once('=').unwrap_or((line, ""));
        entries.push(Entry {
            section: section.clone(),
            subsection: subsection.clone(),
            key: key.trim_ascii().to_ascii_lowercase(),
            value: value.trim_ascii().to_owned(),
        });
    }
    (entries, is_plain)
}

/// Whether `new` differs from `old` only in which branches track which. A repository that `is_new`
/// may also gain its first keys, and a remote if it has none.
pub(super) fn is_harmless_change(old: &str, new: &str, is_new: bool) -> bool {
    let (mut old, old_is_plain) = entries(old);
    let (mut new, new_is_plain) = entries(new);
    if !old_is_plain || !new_is_plain {
        return false;
    }
    old.retain(|entry| !entry.is_tracking());
    new.retain(|entry| !entry.is_tracking());
    if is_new {
        let has_remote = old.iter().any(|entry| entry.is("remote", "url"));
        let may_differ =
            |entry: &Entry| entry.is_first_key() && !(has_remote && entry.is("remote", "url"));
        old.retain(|entry| !may_differ(entry));
        new.retain(|entry| !may_differ(entry));
    }
    old == new
}

/// The config without the passwords and tokens in it, or `None` if it has none.
pub(super) fn without_credentials(text: &str) -> Option<String> {
    let mut kept = Vec::new();
    for line in text.split('\n') {
        let key = line.split_once('=').map_or("", |(key, _)| key).to_ascii_lowercase();
        let key = key.trim_end();
        if !["extraheader", "token", "password", "pass"].iter().any(|word| key.ends_with(word)) {
            kept.push(without_user(line));
        }
    }
    let kept = kept.join("\n");
    if kept == text { None } else { Some(kept) }
}

/// Takes `user:token@` out of a line's web addresses.
fn without_user(line: &str) -> String {
    let mut parts: Vec<&str> = line.split("://").collect();
    for index in 1..parts.len() {
        let is_web = parts[index - 1].ends_with("http") || parts[index - 1].ends_with("https");
        let host = parts[index].split(['/', ' ', '"']).next().unwrap_or_default();
        if is_web && let Some(at) = host.rfind('@') {
            parts[index] = &parts[index][at + 1..];
        }
    }
    parts.join("://")
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = https://a.example/r\n";

    #[test]
    fn only_tracking_changes_in_a_repository_that_is_in_use() {
        for (added, expected) in [
            ("[branch \"b\"]\n\tremote = origin\n\tmerge = refs/heads/b\n", true),
            ("# a comment\n", true),
            ("[branch \"b\"]\n\tremote = /tmp/other\n", false),
            ("[user]\n\tname = Other\n", false),
            ("[core]\n\tfsmonitor = ./run\n", false),
            ("[branch \"b\"] [core] pager = run\n", false),
            ("[branch \"b\"]\n\tmerge = x\r[core]\n", false),
            ("[include]\n\tpath = ../more\n", false),
        ] {
            assert_eq!(
                is_harmless_change(OLD, &format!("{OLD}{added}"), false),
                expected,
                "{added}"
            );
        }
        assert!(!is_harmless_change(OLD, "", false));
    }

    #[test]
    fn a_new_repository_gains_its_first_keys_and_one_remote() {
        assert!(is_harmless_change("", OLD, true));
        assert!(is_harmless_change(OLD, &format!("{OLD}[user]\n\temail = a@b.example\n"), true));
        assert!(!is_harmless_change(OLD, &OLD.replace("a.example", "b.example"), true));
        assert!(!is_harmless_change("", "[remote \"o\"]\n\turl = ext::sh\n", true));
        assert!(!is_harmless_change("", "[core]\n\thooksPath = h\n", true));
    }

    #[test]
    fn tokens_are_taken_out_and_all_else_stays() {
        assert_eq!(without_credentials(OLD), None);
        assert_eq!(without_credentials("\turl = ssh://git@a.example/r\n"), None);
        let with_token = OLD.replace("https://", "https://me:s3cret@");
        assert_eq!(without_credentials(&with_token).as_deref(), Some(OLD));
        let with_header = format!("{OLD}[http]\n\textraHeader = AUTHORIZATION: basic abc=\n");
        assert_eq!(without_credentials(&with_header), Some(format!("{OLD}[http]\n")));
    }
}
