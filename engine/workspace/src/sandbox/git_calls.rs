//! Which files a call of git is about to change in its working tree.

/// The options of the subcommands below whose value is the next word.
const OPTIONS_WITH_VALUE: &[&str] =
    &["-b", "-B", "-c", "-C", "-X", "-F", "--orphan", "--strategy", "--message", "--exec"];
/// With one of these, git goes on with what has been checked already, or changes no file.
const UNCHECKED_OPTIONS: &[&str] =
    &["--abort", "--continue", "--skip", "--quit", "--patch", "-p", "--staged"];

/// What to give `git diff` so that it names those files. The first that git accepts holds. There is
/// none for a call that names its files itself, or that changes none.
pub(super) fn comparisons(arguments: &[String]) -> Vec<Vec<String>> {
    let Some((subcommand, arguments)) = arguments.split_first() else { return Vec::new() };
    let has = |options: &[&str]| arguments.iter().any(|word| options.contains(&word.as_str()));
    let names_files = arguments.iter().rev().skip(1).any(|word| word == "--");
    if names_files || has(UNCHECKED_OPTIONS) {
        return Vec::new();
    }
    let from_head = |target: &str| vec!["HEAD".to_owned(), target.to_owned()];
    let operands = operands(subcommand, arguments);
    let revisions = match (subcommand.as_str(), operands.as_slice()) {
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
            ("rebase --abort", ""),
            ("commit -m side", ""),
        ] {
            let arguments: Vec<String> = line.split(' ').map(str::to_owned).collect();
            let first = comparisons(&arguments).into_iter().next().unwrap_or_default();
            assert_eq!(first.join(" "), expected, "{line}");
        }
    }
}
