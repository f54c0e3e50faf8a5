//! What a call of git is about to print from its history, or to change in its working tree.

/// The options of the subcommands below whose value is the next word.
const OPTIONS_WITH_VALUE: &[&str] =
    &["-b", "-B", "-c", "-C", "-X", "-F", "--orphan", "--strategy", "--message", "--exec"];
/// With one of these, git goes on with what has been checked already, or changes no file.
const UNCHECKED_OPTIONS: &[&str] = &["--continue", "--skip", "--quit", "--patch", "-p", "--staged"];
/// These print the content of files, and with `--text` that of binary ones too.
const PRINTERS: &[&str] =
    &["diff", "diff-index", "diff-tree", "format-patch", "grep", "log", "show", "whatchanged"];

/// Whether it prints committed files whatever their attributes say.
pub(super) fn prints_binary_files(arguments: &[String]) -> bool {
    let Some((subcommand, arguments)) = arguments.split_first() else { return false };
    let has_text_option = arguments.iter().any(|word| word == "--text" || word == "-a");
    subcommand == "fast-export" || (has_text_option && PRINTERS.contains(&subcommand.as_str()))
}

/// The paths that it is told to print, as in `git show HEAD:path`.
pub(super) fn files_shown(arguments: &[String]) -> Vec<&str> {
    let Some((subcommand, arguments)) = arguments.split_first() else { return Vec::new() };
    if subcommand != "show" && subcommand != "cat-file" {
        return Vec::new();
    }
    let operands = arguments.iter().filter(|word| !word.starts_with('-'));
    operands.filter_map(|word| Some(word.rsplit_once(':')?.1)).collect()
}

/// The calls of git that list the files which this one would change. Of each group, the first that git
/// accepts holds.
pub(super) fn listings(arguments: &[String]) -> Vec<Vec<Vec<String>>> {
    let words = |line: &str| Vec::from_iter(line.split(' ').map(str::to_owned));
    let diff = |revisions| {
        [words("diff --name-only -z --no-renames --ignore-submodules"), revisions, words("--")]
            .concat()
    };
    let changes: Vec<_> = comparisons(arguments).into_iter().map(diff).collect();
    let takes_untracked = !changes.is_empty()
        && arguments[0] == "stash"
        && arguments
            .iter()
            .any(|word| ["-u", "--include-untracked", "-a", "--all"].contains(&word.as_str()));
    let mut groups = vec![changes];
    if takes_untracked {
        groups.push(vec![words("ls-files -z --others --exclude-standard")]);
    }
    groups
}

/// What to give `git diff` so that it names the tracked files that a call would change. There is
/// nothing for a call that names its files itself, or that changes none.
fn comparisons(arguments: &[String]) -> Vec<Vec<String>> {
    let Some((subcommand, arguments)) = arguments.split_first() else { return Vec::new() };
    let has = |options: &[&str]| arguments.iter().any(|word| options.contains(&word.as_str()));
    let names_files = arguments.iter().rev().skip(1).any(|word| word == "--");
    if names_files || has(UNCHECKED_OPTIONS) {
        return Vec::new();
    }
    let from_head = |target: &str| vec!["HEAD".to_owned(), target.to_owned()];
    let operands = operands(subcommand, arguments);
    let revisions = match (subcommand.as_str(), operands.as_slice()) {
        ("rebase", _) if has(&["--abort"]) => vec!["--cached".to_owned(), "ORIG_HEAD".to_owned()],
        (_, _) if has(&["--abort"]) => vec!["--cached".to_owned(), "HEAD".to_owned()],
        ("checkout" | "switch", [target]) => {
            return vec![from_head(target), from_head(&format!("origin/{target}"))];
        }
        ("rebase", [target, ..]) => from_head(target),
        ("rebase", []) => from_head("@{upstream}"),
        ("merge", [target, ..]) => vec![format!("HEAD...{target}")],
        ("merge", []) => vec!["HEAD...@{upstream}".to_owned()],
        ("cherry-pick" | "revert", [range]) if range.contains("..") => vec![(*range).to_owned()],
        ("cherry-pick" | "revert", [commit, ..]) => vec![format!("{commit}^!")],
        ("reset", _) if has(&["--hard", "--keep", "--merge"]) => {
            vec![operands.first().unwrap_or(&"HEAD").to_string()]
        }
        ("stash", [] | ["push"] | ["save", ..]) => vec!["HEAD".to_owned()],
        ("stash", ["pop" | "apply", entry @ ..]) => {
            let entry = match entry.first() {
                Some(number) if number.parse::<u32>().is_ok() => format!("stash@{{{number}}}"),
                entry => entry.unwrap_or(&"stash").to_string(),
            };
            vec![format!("{entry}^"), entry]
        }
        _ => return Vec::new(),
    };
    vec![revisions]
}

fn operands<'a>(subcommand: &str, arguments: &'a [String]) -> Vec<&'a str> {
    let mut operands = Vec::new();
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let takes_value = OPTIONS_WITH_VALUE.contains(&word)
            // Several short options may stand together, as in `-qb`.
            || (subcommand == "checkout" && word.starts_with('-') && word.ends_with(['b', 'B']))
            || (word == "-m" && !["checkout", "switch", "rebase"].contains(&subcommand));
        if takes_value {
            words.next();
        } else if word == "-" {
            operands.push("@{-1}");
        } else if !word.starts_with('-') {
            operands.push(word);
        }
    }
    operands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_is_compared_with_where_it_leads() {
        for (line, expected) in [
            ("checkout -q side", "HEAD side"),
            ("checkout -qb new side", "HEAD side"),
            ("switch -", "HEAD @{-1}"),
            ("merge -m text side", "HEAD...side"),
            ("rebase --onto new old", "HEAD new"),
            ("cherry-pick abc", "abc^!"),
            ("reset --hard", "HEAD"),
            ("stash push -m text", "HEAD"),
            ("stash pop 1", "stash@{1}^ stash@{1}"),
            ("checkout -b new", ""),
            ("checkout side -- file", ""),
            ("checkout side file", ""),
            ("reset side", ""),
            ("rebase --abort", "--cached ORIG_HEAD"),
            ("rebase --continue", ""),
            ("commit -m side", ""),
        ] {
            let arguments: Vec<String> = line.split(' ').map(str::to_owned).collect();
            let first = comparisons(&arguments).into_iter().next().unwrap_or_default();
            assert_eq!(first.join(" "), expected, "{line}");
        }
    }
}
