//! Fills a command's arguments into its template, in one pass, so that they stay text.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use praisonai_state::Input;
use regex::{Captures, Regex};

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

/// Words as a shell would part them. Text that it would change in any other way is parted at blanks.
pub(crate) fn words(arguments: &str) -> Vec<String> {
    let quoted = shlex::split(arguments).filter(|_| !arguments.contains(['#', '\\']));
    quoted.unwrap_or_else(|| arguments.split_whitespace().map(str::to_owned).collect())
}

impl Template {
    /// Arguments that no hole takes are added at the end.
    pub(crate) fn expand(&self, arguments: &str, session: &str) -> Result<Vec<Piece>, String> {
        let mut filler = Filler {
            template: self,
            arguments,
            session,
            words: words(arguments),
            names: HashMap::new(),
            used: HashSet::new(),
            all_used: false,
        };
        let (mut pieces, mut copied, mut filled) = (Vec::new(), 0, 0);
        for hole in HOLE.as_ref().map_err(ToString::to_string)?.captures_iter(&self.text) {
            let (piece, place) = (filler.fill(&hole), hole.get_match());
            let (Piece::Text(text) | Piece::Shell(text)) = &piece;
            filled += text.len();
            Input::check_size(filled)?;
            pieces.extend([Piece::Text(self.text[copied..place.start()].to_owned()), piece]);
            copied = place.end();
        }
        pieces.push(Piece::Text(self.text[copied..].to_owned()));
        pieces.extend(filler.rest().map(|rest| Piece::Text(format!("\n\nARGUMENTS: {rest}"))));
        Ok(pieces)
    }
}

struct Filler<'a> {
    template: &'a Template,
    arguments: &'a str,
    session: &'a str,
    words: Vec<String>,
    /// Each `{{name}}`, numbered in order of first use.
    names: HashMap<&'a str, usize>,
    used: HashSet<usize>,
    all_used: bool,
}

impl<'a> Filler<'a> {
    fn fill(&mut self, hole: &Captures<'a>) -> Piece {
        let part = |name| hole.name(name).map(|found| found.as_str());
        if let Some(command) = part("shell") {
            return Piece::Shell(self.with_variables(command));
        }
        // A skill counts its arguments from 0, and a command from 1.
        let first = usize::from(self.template.folder.is_none());
        let number = |name| part(name)?.parse::<usize>().ok();
        let next = self.names.len();
        let named = part("name").map(|name| *self.names.entry(name).or_insert(next));
        let index = named.or(number("index")).or_else(|| number("number")?.checked_sub(first));
        self.used.extend(index);
        self.all_used |= part("all").is_some();
        let word = index.and_then(|index| self.words.get(index));
        Piece::Text(match (part("known"), &self.template.folder) {
            _ if part("all").is_some() => self.arguments.to_owned(),
            (Some("SESSION_ID"), _) => self.session.to_owned(),
            (Some(_), Some(folder)) => folder.display().to_string(),
            _ => word.map_or(&hole[0], String::as_str).to_owned(),
        })
    }

    /// The shell gets the arguments as variables, and never as code.
    fn with_variables(&self, command: &str) -> String {
        if !command.contains('$') {
            return command.to_owned();
        }
        let quote = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
        let words: Vec<_> = self.words.iter().map(|word| quote(word)).collect();
        format!("ARGUMENTS={}; set -- {}; {command}", quote(self.arguments), words.join(" "))
    }

    fn rest(&self) -> Option<String> {
        let unused = self.words.iter().enumerate().filter(|(index, _)| !self.used.contains(index));
        let unused: Vec<_> = unused.map(|(_, word)| word.as_str()).collect();
        match unused.len() {
            count if count == 0 || self.all_used => None,
            count if count == self.words.len() => Some(self.arguments.to_owned()),
            _ => Some(unused.join(" ")),
        }
    }
}
