//! Fills a command's arguments into its template, in one pass, so that they stay text.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::LazyLock;

use praisonai_state::{Input, MessageTooLarge};
use regex::{Captures, Regex};

use super::arguments::words;

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\B!`(?<shell>[^`\n]+)`",
        r"\$ARGUMENTS\[(?<index>\d+)\]",
        r"(?<all>\$ARGUMENTS)",
        r"\$(?<number>\d+)",
        r"\{\{\s*(?<name>[\w-]+)\s*\}\}",
        r"\$\{(?:PRAISON|CLAUDE)_(?:(?<folder>SKILL_DIR)|(?<session>SESSION_ID))\}",
        r"\$(?<declared>[A-Za-z_]\w*)",
    ];
    Regex::new(&forms.join("|")).expect("the pattern is valid")
});

/// The body of a command or a skill, with what its front matter says.
#[derive(Clone, Debug, Default)]
pub struct Template {
    /// The text, with its placeholders.
    pub text: String,
    /// The names that its front matter gives its arguments, in order. `$NAME` stands for each.
    pub argument_names: Vec<String>,
    /// Whether its first argument is `$0`, and not `$1`.
    pub counts_from_zero: bool,
    /// The path of its file.
    pub file: String,
    /// For a skill, the `name` in its front matter, by which it can be called too.
    pub other_name: Option<String>,
    /// The model for the turn that it starts, in place of the session's.
    pub model: Option<String>,
    /// A skill's folder, under the name that the model may see. The workspace can locate it.
    pub folder: Option<PathBuf>,
    /// Whether the user may call it as `/NAME`.
    pub for_user: bool,
    /// Whether the model may load it with `load_skill`.
    pub for_model: bool,
    /// Whether it is a file of the project.
    pub in_project: bool,
    /// The name of its file, unless that is the user's own. It then needs trust to use the shell, or
    /// another provider's model.
    pub foreign_file: Option<String>,
    /// Whether its shell commands run even when `commands.allow_shell` is off.
    pub allows_shell: bool,
}

/// What someone else's template asks the user to agree to.
#[derive(Clone, Debug)]
pub struct TrustRequest {
    /// The name of its file.
    pub file: String,
    /// Its shell commands, as they are written.
    pub commands: Vec<String>,
    /// The project's scripts that those run.
    pub scripts: Vec<String>,
    /// The model that it names.
    pub model: Option<String>,
    /// Names the exact text of the template and the scripts.
    pub digest: String,
    /// Whether the user has agreed to that text already.
    pub is_granted: bool,
}

/// A part of an expanded template.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    Text(String),
    /// A shell command, to be replaced by its output.
    Shell(String),
}

impl Template {
    /// Its shell commands, as they are written.
    pub fn shell_commands(&self) -> Vec<String> {
        let commands =
            PLACEHOLDER.captures_iter(&self.text).filter_map(|found| found.name("shell"));
        commands.map(|command| command.as_str().to_owned()).collect()
    }

    /// Each shell command that a call with these arguments runs, with the output that it must have had
    /// for the call to give `message`. That is empty if the template cannot have given it.
    pub fn shell_outputs(
        &self,
        arguments: &str,
        session: &str,
        message: &str,
    ) -> Vec<(String, String)> {
        let mut commands = Vec::new();
        let mut pattern = "(?s)^".to_owned();
        for piece in self.expand(arguments, session).unwrap_or_default() {
            match piece {
                Piece::Text(text) => pattern += &regex::escape(&text),
                Piece::Shell(command) => {
                    commands.push(command);
                    pattern += "(.*?)";
                }
            }
        }
        let found = Regex::new(&(pattern + "$")).ok().and_then(|it| it.captures(message));
        let output = |index: usize| found.as_ref().map_or("", |found| &found[index + 1]).to_owned();
        commands.into_iter().enumerate().map(|(index, command)| (command, output(index))).collect()
    }

    /// Fills in the placeholders. Arguments that none of them takes are added at the end.
    pub(crate) fn expand(
        &self,
        arguments: &str,
        session: &str,
    ) -> Result<Vec<Piece>, MessageTooLarge> {
        let mut filler = Filler {
            template: self,
            arguments,
            session,
            words: words(arguments),
            names: HashMap::new(),
            used: HashSet::new(),
            all_used: false,
        };
        let mut pieces = Vec::new();
        let mut copied = 0;
        let mut filled_bytes = 0;
        for placeholder in PLACEHOLDER.captures_iter(&self.text) {
            let piece = filler.fill(&placeholder);
            let (Piece::Text(text) | Piece::Shell(text)) = &piece;
            // Many placeholders and long arguments could otherwise fill the memory.
            filled_bytes += text.len();
            Input::check_size(filled_bytes)?;
            let span = placeholder.get_match();
            pieces.push(Piece::Text(self.text[copied..span.start()].to_owned()));
            pieces.push(piece);
            copied = span.end();
        }
        pieces.push(Piece::Text(self.text[copied..].to_owned()));
        if let Some(unused) = filler.unused_arguments() {
            pieces.push(Piece::Text(format!("\n\nARGUMENTS: {unused}")));
        }
        Ok(pieces)
    }
}

/// Gives each placeholder its value, and keeps track of the arguments that were used.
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
    /// A placeholder that has no value stays as it was written.
    fn fill(&mut self, placeholder: &Captures<'a>) -> Piece {
        if let Some(command) = placeholder.name("shell") {
            return Piece::Shell(self.with_variables(command.as_str()));
        }
        Piece::Text(self.value(placeholder).unwrap_or_else(|| placeholder[0].to_owned()))
    }

    fn value(&mut self, placeholder: &Captures<'a>) -> Option<String> {
        if placeholder.name("all").is_some() {
            self.all_used = true;
            return Some(self.arguments.to_owned());
        }
        if placeholder.name("session").is_some() {
            return Some(self.session.to_owned());
        }
        if placeholder.name("folder").is_some() {
            return Some(self.template.folder.as_ref()?.display().to_string());
        }
        let index = self.word_index(placeholder)?;
        self.used.insert(index);
        if placeholder.name("declared").is_some() {
            return Some(self.words.get(index).cloned().unwrap_or_default());
        }
        self.words.get(index).cloned()
    }

    /// Which word `{{name}}`, `$ARGUMENTS[N]` or `$N` stands for.
    fn word_index(&mut self, placeholder: &Captures<'a>) -> Option<usize> {
        if let Some(name) = placeholder.name("name") {
            let next = self.names.len();
            return Some(*self.names.entry(name.as_str()).or_insert(next));
        }
        if let Some(name) = placeholder.name("declared") {
            return self.template.argument_names.iter().position(|own| own == name.as_str());
        }
        if let Some(index) = placeholder.name("index") {
            return index.as_str().parse().ok();
        }
        let number: usize = placeholder.name("number")?.as_str().parse().ok()?;
        if self.template.counts_from_zero { Some(number) } else { number.checked_sub(1) }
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

    fn unused_arguments(&self) -> Option<String> {
        let mut unused = Vec::new();
        for (index, word) in self.words.iter().enumerate() {
            if !self.used.contains(&index) {
                unused.push(word.as_str());
            }
        }
        if self.all_used || unused.is_empty() {
            None
        } else if unused.len() == self.words.len() {
            // With none of them used, they can stay exactly as they were typed.
            Some(self.arguments.to_owned())
        } else {
            Some(unused.join(" "))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(text: &str) -> Template {
        Template { text: text.to_owned(), ..Template::default() }
    }

    /// The expansion, with each shell command in angle brackets.
    fn expanded(template: &Template, arguments: &str) -> String {
        let show = |piece| match piece {
            Piece::Text(text) => text,
            Piece::Shell(command) => format!("<{command}>"),
        };
        template.expand(arguments, "s1").unwrap().into_iter().map(show).collect()
    }

    #[test]
    fn each_placeholder_takes_its_argument_or_stays() {
        for (text, arguments, expected) in [
            ("[$ARGUMENTS]", "'a b'  c", "['a b'  c]"),
            ("$2 $1", "'a b' c", "c a b"),
            ("$ARGUMENTS[0] $0 $3", "a", "a $0 $3"),
            ("{{x}} {{ y }} {{x}}", "a b", "a b a"),
            ("${CLAUDE_SESSION_ID} ${PRAISON_SKILL_DIR}", "", "s1 ${PRAISON_SKILL_DIR}"),
            ("$1 $2", "$2 !`ls`", "$2 !`ls`"),
        ] {
            assert_eq!(expanded(&command(text), arguments), expected, "{text}");
        }
    }

    #[test]
    fn unused_arguments_are_added_at_the_end() {
        for (text, arguments, expected) in [
            ("Go", "", "Go"),
            ("Go", "'a b' c", "Go\n\nARGUMENTS: 'a b' c"),
            ("Go $2", "a b c", "Go b\n\nARGUMENTS: a c"),
        ] {
            assert_eq!(expanded(&command(text), arguments), expected, "{text}");
        }
    }

    #[test]
    fn a_skill_counts_from_zero_and_knows_its_folder() {
        let skill = Template {
            folder: Some("/s".into()),
            counts_from_zero: true,
            ..command("$0 $1 ${CLAUDE_SKILL_DIR}")
        };
        assert_eq!(expanded(&skill, "a b"), "a b /s");
    }

    #[test]
    fn a_shell_command_gets_arguments_only_as_quoted_variables() {
        for (text, expected) in [
            ("!`ls`", "<ls>"),
            ("wow!`ls`", "wow!`ls`"),
            ("!`echo $1`", r"<ARGUMENTS='it'\''s;'; set -- 'it'\''s;'; echo $1>"),
        ] {
            assert_eq!(
                expanded(&command(text), "it's;"),
                format!("{expected}\n\nARGUMENTS: it's;")
            );
        }
    }
}
