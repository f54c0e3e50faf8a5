//! The attributes that keep git from printing what a command may not read.
//!
//! A file that was once committed is in git's objects, which every use of git must be able to read.
//! With `-diff`, git takes such a file for binary, so `git log -p`, `git show` and `git grep` only name it.
//! With `export-ignore`, `git archive` leaves it out.

use std::path::Path;

use super::profile::{PathGlobs, Profile};
use crate::sensitive::secrets;

const HIDDEN: &str = "-diff export-ignore";
/// One rule gives no more patterns than this.
const MAX_PATTERNS: usize = 256;

impl Profile {
    /// The lines to add to a repository's `info/attributes`. Of those that match, git obeys the last.
    pub(super) fn git_attributes(&self) -> String {
        let mut secret: Vec<String> = secrets::NAMES.iter().map(|name| any_case(name)).collect();
        secret.extend(secrets::EXTENSIONS.iter().map(|it| format!("*{}", any_case(it))));
        secret.extend(secrets::FOLDERS.iter().map(|it| format!("**/{}/**", any_case(it))));
        let env_file = any_case(secrets::ENV_FILE);
        secret.push(format!("{env_file}[![:alnum:]]*"));

        let templates = secrets::TEMPLATE_EXTENSIONS.iter();
        let mut open: Vec<String> = templates.map(|it| format!("{env_file}*{it}")).collect();
        open.extend(self.patterns_from_top(&self.rules.opened));

        let hidden = self.patterns_from_top(&self.rules.hidden);
        let mut lines = String::new();
        for (patterns, attribute) in
            [(secret, HIDDEN), (open, "!diff !export-ignore"), (hidden, HIDDEN)]
        {
            for pattern in patterns {
                let quoted = pattern.replace('\\', r"\\\\").replace('"', "\\\"");
                lines += &format!("\"{quoted}\" {attribute}\n");
            }
        }
        lines
    }

    fn patterns_from_top(&self, rules: &[PathGlobs]) -> Vec<String> {
        let escaped = |path: &Path| globset::escape(&path.to_string_lossy());
        let (root, top) = (escaped(&self.places.root), escaped(&self.places.top));
        let mut patterns = Vec::new();
        for glob in rules.iter().flat_map(|rule| rule.globs()) {
            let absolute = Path::new(&root).join(glob);
            if let Ok(inner) = absolute.strip_prefix(&top) {
                patterns.extend(in_gits_syntax(&format!("/{}", inner.display())));
            }
        }
        patterns
    }
}

fn any_case(name: &str) -> String {
    let either = |letter: char| match letter.to_ascii_uppercase() {
        upper if upper != letter => format!("[{letter}{upper}]"),
        _ => letter.to_string(),
    };
    name.chars().map(either).collect()
}

/// git has no braces, and its `*` stops at a slash, so one glob becomes several patterns.
fn in_gits_syntax(mut glob: &str) -> Vec<String> {
    let mut patterns = vec![String::new()];
    while let Some(first) = glob.chars().next() {
        let closing = |bracket| Some(glob.get(2..)?.find(bracket)? + 2);
        let (choices, length) = match (first, closing(']'), closing('}')) {
            ('*', ..) if glob.starts_with("**/") => (vec!["**/"], 3),
            ('*', ..) => (vec!["*", "*/**/*"], glob.len() - glob.trim_start_matches('*').len()),
            ('[', Some(end), _) => (vec![&glob[..=end]], end + 1),
            ('{', _, Some(end)) => (glob[1..end].split(',').collect(), end + 1),
            _ => (vec![&glob[..first.len_utf8()]], first.len_utf8()),
        };
        let longer = |start: &String| Vec::from_iter(choices.iter().map(|it| start.clone() + it));
        patterns = patterns.iter().flat_map(longer).take(MAX_PATTERNS).collect();
        glob = &glob[length..];
    }
    patterns
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_becomes_the_patterns_that_match_the_same_paths() {
        for (glob, expected) in [
            ("/pay/é", "/pay/é"),
            ("/pay/*", "/pay/* /pay/*/**/*"),
            ("/**/x.{a,b}", "/**/x.a /**/x.b"),
            ("/a[*]b[]]", "/a[*]b[]]"),
        ] {
            assert_eq!(in_gits_syntax(glob).join(" "), expected);
        }
    }
}
