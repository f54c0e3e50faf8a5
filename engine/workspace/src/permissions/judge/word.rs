//! One word of a command, and what the shell will make of it.

use super::heredoc;

#[derive(Clone, Debug)]
pub(in crate::permissions) struct Word {
    /// The word as it stands in the command.
    pub(in crate::permissions) written: String,
    /// The word without its quotes.
    pub(in crate::permissions) value: String,
    pub(in crate::permissions) pieces: Vec<Piece>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::permissions) enum Piece {
    /// Text that the shell leaves as it is.
    Text(String),
    /// A bare `*` or `?`, or one of a pair of square brackets.
    Wildcard(char),
    /// `$name` or `${name}`.
    Variable { name: String, is_quoted: bool },
    /// `$?`, which is a number.
    Status,
    /// Any other expansion. It stands for the rest of the word too.
    Unknown,
}

impl Word {
    pub(in crate::permissions) fn new(written: &str) -> Self {
        let pieces = Scanner { rest: written, pieces: Vec::new() }.scan();
        let value = match (pieces.as_slice(), shlex::split(written)) {
            ([Piece::Text(text)], _) => text.clone(),
            (_, Some(parts)) => parts.join(" "),
            (_, None) => written.to_owned(),
        };
        Self { written: written.to_owned(), value, pieces }
    }

    /// A here-document, with all that belongs to it.
    pub(super) fn document(written: String, expands: bool) -> Self {
        let pieces = if expands { vec![Piece::Unknown] } else { Vec::new() };
        Self { written, value: String::new(), pieces }
    }

    /// Whether the shell may put something else in its place.
    pub(in crate::permissions) fn expands(&self) -> bool {
        self.pieces.iter().any(|piece| !matches!(piece, Piece::Text(_)))
    }

    /// Whether it is text or a pattern for file names, with nothing else to expand.
    pub(super) fn is_text_or_pattern(&self) -> bool {
        self.pieces.iter().all(|piece| matches!(piece, Piece::Text(_) | Piece::Wildcard(_)))
    }

    /// What follows its last slash.
    pub(in crate::permissions) fn file_name(&self) -> &str {
        self.value.rsplit('/').next().unwrap_or_default()
    }

    /// The variable that it sets, if it has the form `name=value` or `name+=value`.
    pub(in crate::permissions) fn assigned_name(&self) -> Option<&str> {
        let (name, rest) = split_name(&self.written)?;
        if rest.starts_with('=') || rest.starts_with("+=") { Some(name) } else { None }
    }

    pub(super) fn uses(&self, variable: &str) -> bool {
        let is_use =
            |piece: &Piece| matches!(piece, Piece::Variable { name, .. } if name == variable);
        self.pieces.iter().any(is_use)
    }

    /// The word with `value` in the place of a variable. It is `None` if the result could not be
    /// written as one word.
    pub(super) fn with_value(&self, variable: &str, value: &Self) -> Option<Self> {
        if !self.uses(variable) {
            return Some(self.clone());
        }
        let mut written = String::new();
        for piece in &self.pieces {
            match piece {
                Piece::Variable { name, is_quoted } if name == variable => {
                    if !is_quoted && value.changes_unquoted() {
                        return None;
                    }
                    for piece in &value.pieces {
                        written += &piece.written()?;
                    }
                }
                _ => written += &piece.written()?,
            }
        }
        Some(Self::new(&written))
    }

    /// Whether the shell drops, splits or expands this value where a variable has no quotes.
    fn changes_unquoted(&self) -> bool {
        let changes = |piece: &Piece| match piece {
            Piece::Text(text) => text.contains([' ', '\t', '\n', '*', '?', '[', ']', '\\']),
            _ => false,
        };
        self.value.is_empty() || self.pieces.iter().any(changes)
    }
}

impl Piece {
    fn written(&self) -> Option<String> {
        match self {
            Self::Text(text) => Some(shlex::try_quote(text).ok()?.into_owned()),
            Self::Wildcard(wildcard) => Some(wildcard.to_string()),
            Self::Variable { name, is_quoted: true } => Some(format!("\"${name}\"")),
            Self::Variable { name, is_quoted: false } => Some(format!("${{{name}}}")),
            Self::Status => Some("$?".to_owned()),
            Self::Unknown => None,
        }
    }
}

/// The name of a variable that `text` starts with, and what follows it.
pub(super) fn split_name(text: &str) -> Option<(&str, &str)> {
    if !text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        return None;
    }
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    Some(text.split_at(end.unwrap_or(text.len())))
}

/// Cuts a word into pieces. Its methods give `None` at an expansion that they do not know.
struct Scanner<'a> {
    rest: &'a str,
    pieces: Vec<Piece>,
}

impl Scanner<'_> {
    fn scan(mut self) -> Vec<Piece> {
        if self.unquoted().is_none() {
            self.pieces.push(Piece::Unknown);
        }
        self.pieces
    }

    fn unquoted(&mut self) -> Option<()> {
        let (mut previous, mut in_brackets) = (None, false);
        loop {
            if let Some((text, rest)) = heredoc::quoted_text(self.rest) {
                self.push_text(text);
                self.rest = rest;
            }
            let Some(c) = self.next() else { return Some(()) };
            match c {
                '\'' => {
                    let (text, rest) = self.rest.split_once('\'')?;
                    self.push_text(text);
                    self.rest = rest;
                }
                '"' => self.double_quoted()?,
                '\\' => match self.next()? {
                    '\n' => return None,
                    escaped => self.push_char(escaped),
                },
                '$' => self.dollar(false)?,
                '`' | '(' => return None,
                // A tilde counts only at the start of a path, and not in `HEAD~1`.
                '~' if matches!(previous, None | Some('=' | ':')) => return None,
                '{' if self.closes_brace_list() => return None,
                '*' | '?' => self.pieces.push(Piece::Wildcard(c)),
                '[' if self.rest.contains(']') => {
                    in_brackets = true;
                    self.pieces.push(Piece::Wildcard(c));
                }
                ']' if in_brackets => self.pieces.push(Piece::Wildcard(c)),
                _ => self.push_char(c),
            }
            previous = Some(c);
        }
    }

    fn double_quoted(&mut self) -> Option<()> {
        loop {
            match self.next()? {
                '"' if self.pieces.is_empty() => break self.push_text(""),
                '"' => break,
                '\\' => match self.next()? {
                    '\n' => {}
                    escaped @ ('$' | '`' | '"' | '\\') => self.push_char(escaped),
                    other => self.push_text(&format!("\\{other}")),
                },
                '$' => self.dollar(true)?,
                '`' => return None,
                c => self.push_char(c),
            }
        }
        Some(())
    }

    fn dollar(&mut self, is_quoted: bool) -> Option<()> {
        let ends_string = is_quoted && self.rest.starts_with('"');
        if self.rest.is_empty() || ends_string || self.rest.starts_with([' ', '|', ')', '/']) {
            self.push_char('$');
            return Some(());
        }
        if let Some(rest) = self.rest.strip_prefix('?') {
            self.pieces.push(Piece::Status);
            self.rest = rest;
            return Some(());
        }
        let (name, rest) = match self.rest.strip_prefix('{') {
            Some(braced) => {
                let (name, rest) = split_name(braced)?;
                (name, rest.strip_prefix('}')?)
            }
            None => split_name(self.rest)?,
        };
        // The name would go on in the next line.
        if rest.starts_with("\\\n") {
            return None;
        }
        self.pieces.push(Piece::Variable { name: name.to_owned(), is_quoted });
        self.rest = rest;
        Some(())
    }

    /// Whether the brace just read may start `{a,b}` or `{1..3}`, and not `{}` or `@{1}`.
    fn closes_brace_list(&self) -> bool {
        let inside = self.rest.rsplit_once('}');
        inside.is_some_and(|(inside, _)| inside.contains(',') || inside.contains(".."))
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn push_char(&mut self, c: char) {
        self.push_text(c.encode_utf8(&mut [0; 4]));
    }

    fn push_text(&mut self, text: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Text(last)) => last.push_str(text),
            _ => self.pieces.push(Piece::Text(text.to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_expands_unless_it_is_plain_or_quoted() {
        for word in
            ["$X", "\"$X\"", "*.rs", "{a,b}", "~/a", "--out=~/a", "'a'*'b'", "$'a'", "a[bc]"]
        {
            assert!(Word::new(word).expands(), "{word}");
        }
        for (word, value) in [
            ("'$X'", "$X"),
            ("\"*.rs\"", "*.rs"),
            ("HEAD~1", "HEAD~1"),
            ("HEAD@{1}", "HEAD@{1}"),
            ("--include='*.txt'", "--include=*.txt"),
            ("\"\\$a\\.b$\"", "$a\\.b$"),
            ("-m\"$(cat <<'END'\nIt's $5\n\n`a`\nEND\n)\"", "-mIt's $5\n\n`a`"),
        ] {
            let word = Word::new(word);
            assert_eq!((word.expands(), word.value.as_str()), (false, value));
        }
    }

    #[test]
    fn a_value_takes_the_place_of_a_variable_only_if_it_stays_one_word() {
        for (word, value, expected) in [
            ("src/$f.rs", "a", Some("src/a.rs")),
            ("\"$f\"", "'a b'", Some("'a b'")),
            ("\"${f}\"", "*.rs", Some("*.rs")),
            ("$f", "'a b'", None),
            ("$f", "'*'", None),
            ("$f", "''", None),
        ] {
            let result = Word::new(word).with_value("f", &Word::new(value));
            assert_eq!(result.map(|word| word.written).as_deref(), expected, "{word}, {value}");
        }
    }
}
