//! Fills a command's arguments into its template, in one pass, so that they stay text.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Template;

static HOLE: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r"\B!`(?<shell>[^`\n]+)`|\$ARGUMENTS\[(?<index>\d+)\]|(?<all>\$ARGUMENTS)|\$(?<number>\d+)|\{\{\s*(?<name>[\w-]+)\s*\}\}|\$\{(?:PRAISON|CLAUDE)_(?<known>SKILL_DIR|SESSION_ID)\}",
    )
});

pub(crate) enum Piece {
    Text(String),
    /// To be replaced by its output.
    Shell(String),
}

pub(crate) struct Expansion {
    pub(crate) pieces: Vec<Piece>,
}

impl Expansion {
    /// Words as a shell would part them. Text that it would change in any other way is parted at blanks.
    pub(crate) fn words(arguments: &str) -> Vec<String> {
        let quoted = shlex::split(arguments).filter(|_| !arguments.contains(['#', '\\']));
        quoted.unwrap_or_else(|| arguments.split_whitespace().map(str::to_owned).collect())
    }

    pub(crate) fn of(template: &Template, arguments: &str, session: &str) -> Result<Self, String> {
        let (words, text) = (Self::words(arguments), &template.text);
        let (mut pieces, mut names, mut used, mut all_used, mut copied) =
            (Vec::new(), Vec::new(), HashSet::new(), false, 0);
        for hole in HOLE.as_ref().map_err(ToString::to_string)?.captures_iter(text) {
            let (part, whole) =
                (|name| hole.name(name).map(|found| found.as_str()), hole.get_match());
            pieces.push(Piece::Text(
                text[std::mem::replace(&mut copied, whole.end())..whole.start()].to_owned(),
            ));
            if let Some(command) = part("shell") {
                // The shell gets the arguments as variables, and never as code.
                let quote = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
                let set = format!(
                    "ARGUMENTS={}; set -- {}; ",
                    quote(arguments),
                    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
                );
                pieces.push(Piece::Shell(if command.contains('$') {
                    set + command
                } else {
                    command.to_owned()
                }));
                continue;
            }
            names.extend(part("name").filter(|name| !names.contains(name)));
            // A skill counts its arguments from 0, and a command from 1.
            let numbered = part("number").and_then(|number| {
                number.parse::<usize>().ok()?.checked_sub(template.folder.is_none().into())
            });
            let index = numbered
                .or(part("index").and_then(|index| index.parse().ok()))
                .or(names.iter().position(|name| Some(*name) == part("name")));
            used.extend(index);
            all_used |= part("all").is_some();
            pieces.push(Piece::Text(match (part("known"), &template.folder) {
                _ if part("all").is_some() => arguments.to_owned(),
                (Some("SESSION_ID"), _) => session.to_owned(),
                (Some(_), Some(folder)) => folder.display().to_string(),
                _ => index
                    .and_then(|index| words.get(index))
                    .map_or(whole.as_str(), String::as_str)
                    .to_owned(),
            }));
        }
        pieces.push(Piece::Text(text[copied..].to_owned()));
        let unused: Vec<_> = words
            .iter()
            .enumerate()
            .filter(|(index, _)| !all_used && !used.contains(index))
            .map(|(_, word)| word.as_str())
            .collect();
        let rest =
            if unused.len() == words.len() { arguments.to_owned() } else { unused.join(" ") };
        pieces.extend((!unused.is_empty()).then(|| Piece::Text(format!("\n\nARGUMENTS: {rest}"))));
        Ok(Self { pieces })
    }
}
