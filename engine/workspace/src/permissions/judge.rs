//! Takes a shell command apart into the programs that it runs and the files that it redirects.
//!
//! tree-sitter's grammar and bash do not always read a command alike, and it is bash that runs it.
//! So a command counts as understood only if it keeps to syntax on which they are known to agree.

use tree_sitter::{Node, Parser, Tree};

/// A longer command is not parsed, and so is not understood.
const MAX_COMMAND_BYTES: usize = 64 << 10;

/// The kinds of node whose meaning is plain from their parts. Any other is not understood.
const PLAIN_NODES: &[&str] = &[
    "program",
    "list",
    "pipeline",
    "subshell",
    "compound_statement",
    "negated_command",
    "redirected_statement",
    "command",
    "command_name",
    "command_substitution",
    "process_substitution",
    "file_redirect",
    "file_descriptor",
    "word",
    "number",
    "string",
    "string_content",
    "raw_string",
    "concatenation",
    "simple_expansion",
    "variable_name",
    "special_variable_name",
    "variable_assignment",
    "comment",
];
/// The kinds of node that bash ends at a line break.
const SINGLE_LINE_NODES: &[&str] =
    &["command", "redirected_statement", "file_redirect", "concatenation", "word"];
/// A redirect to or from one of these touches no file.
const STANDARD_DEVICES: &[&str] = &["/dev/null", "/dev/stdout", "/dev/stderr"];
const FOLDER_CHANGERS: &[&str] = &["cd", "pushd", "popd"];

/// What a shell command does, as far as its text tells.
#[derive(Debug)]
pub(super) struct Script {
    /// Every operation that was found. Deny rules apply to them even if the whole is not
    /// understood.
    pub(super) operations: Vec<Operation>,
    /// Whether the operations are all that the command can do.
    pub(super) understood: bool,
}

#[derive(Debug)]
pub(super) enum Operation {
    /// Runs a program. The words include the variables that are set for it.
    Run(Vec<Word>),
    ReadFrom(String),
    WriteTo(String),
}

#[derive(Debug)]
pub(super) struct Word {
    /// The word as it stands in the command.
    pub(super) written: String,
    /// The word without its quotes.
    pub(super) value: String,
}

impl Word {
    pub(super) fn new(written: &str) -> Self {
        let value = match shlex::split(written) {
            Some(parts) => parts.join(" "),
            None => written.to_owned(),
        };
        Self { written: written.to_owned(), value }
    }

    /// Whether the shell may put something else in its place.
    pub(super) fn expands(&self) -> bool {
        if self.wholly_quoted_by('\'').is_some() {
            return false;
        }
        if let Some(text) = self.wholly_quoted_by('"') {
            return text.contains(['$', '`']);
        }
        // A tilde counts only at the start of a path, and not in `HEAD~1`.
        let names_home = self.written.split(['=', ':']).any(|part| part.starts_with('~'));
        names_home || !is_literal(&self.written.replace('~', ""))
    }

    /// The text between the quotes, if one pair of them encloses the whole word.
    fn wholly_quoted_by(&self, quote: char) -> Option<&str> {
        let text = self.written.strip_prefix(quote)?.strip_suffix(quote)?;
        if text.contains(quote) { None } else { Some(text) }
    }
}

impl Script {
    pub(super) fn parse(source: &str) -> Self {
        let Some(tree) = syntax_tree(source) else {
            return Self { operations: Vec::new(), understood: false };
        };
        let root = tree.root_node();
        let mut script = Self { operations: Vec::new(), understood: true };
        script.require(!root.has_error());
        script.require(!has_ambiguous_whitespace(source));

        // The nodes are visited in the order of the text. A stack stands in for recursion, which a
        // deeply nested command could overflow.
        let mut stack = vec![root];
        let mut parsed_to = 0;
        while let Some(node) = stack.pop() {
            script.visit(node, source);
            if node.child_count() == 0 {
                // Text that no node accounts for could be anything.
                script.require(source.get(parsed_to..node.start_byte()).is_some_and(is_blank));
                parsed_to = node.end_byte();
            }
            let children: Vec<Node<'_>> = node.children(&mut node.walk()).collect();
            stack.extend(children.into_iter().rev());
        }
        script.require(is_blank(&source[parsed_to..]));
        script.require(!script.operations.is_empty());
        // After a change of folder, it is not known which file a redirect names.
        script.require(!(script.redirects() && script.may_change_folder()));
        script
    }

    /// Marks the command as not understood unless the condition holds.
    fn require(&mut self, condition: bool) {
        self.understood &= condition;
    }

    fn visit(&mut self, node: Node<'_>, source: &str) {
        self.require(!hides_line_break(node, source));
        if !node.is_named() {
            return;
        }
        match node.kind() {
            "command" => self.visit_command(node, source),
            "file_redirect" => self.visit_redirect(node, source),
            _ => self.require(is_plain(node, source)),
        }
    }

    fn visit_command(&mut self, node: Node<'_>, source: &str) {
        let mut words = Vec::new();
        for part in node.named_children(&mut node.walk()) {
            if part.kind() != "file_redirect" {
                words.push(Word::new(text_of(part, source)));
            }
        }
        self.operations.push(Operation::Run(words));
        let program = node.child_by_field_name("name");
        self.require(program.is_some_and(|program| is_literal(text_of(program, source))));
    }

    fn visit_redirect(&mut self, node: Node<'_>, source: &str) {
        let mut cursor = node.walk();
        let operator = node.children(&mut cursor).find(|part| !part.is_named());
        let operator = operator.map_or("", |operator| operator.kind());
        let mut destinations = node
            .children_by_field_name("destination", &mut cursor)
            .map(|destination| Word::new(text_of(destination, source)));
        let Some(target) = destinations.next() else {
            // Only `>&-` and `<&-`, which close a descriptor, have no destination.
            self.require(operator.ends_with('-'));
            return;
        };

        // The grammar takes the words after a redirect's file for more files. To bash they are
        // arguments of the command.
        let arguments: Vec<Word> = destinations.collect();
        self.require(arguments.is_empty());
        if let Some(words) = self.last_program() {
            words.extend(arguments);
        }

        self.require(is_literal(&target.written));
        let path = target.value;
        // bash opens a socket for these.
        self.require(!path.starts_with("/dev/tcp") && !path.starts_with("/dev/udp"));
        let is_descriptor = operator.ends_with('&') && path.chars().all(|c| c.is_ascii_digit());
        if is_descriptor || STANDARD_DEVICES.contains(&path.as_str()) {
            return;
        }
        if operator == "<" {
            self.operations.push(Operation::ReadFrom(path));
        } else {
            self.operations.push(Operation::WriteTo(path));
        }
    }

    fn last_program(&mut self) -> Option<&mut Vec<Word>> {
        self.operations.iter_mut().rev().find_map(|operation| match operation {
            Operation::Run(words) => Some(words),
            Operation::ReadFrom(_) | Operation::WriteTo(_) => None,
        })
    }

    fn redirects(&self) -> bool {
        self.operations.iter().any(|operation| !matches!(operation, Operation::Run(_)))
    }

    /// Every word counts, and not only a program's name, because of `builtin cd` and its like.
    fn may_change_folder(&self) -> bool {
        self.operations.iter().any(|operation| {
            let Operation::Run(words) = operation else { return false };
            words.iter().any(|word| FOLDER_CHANGERS.contains(&word.value.as_str()))
        })
    }
}

fn syntax_tree(source: &str) -> Option<Tree> {
    if source.len() > MAX_COMMAND_BYTES {
        tracing::debug!(bytes = source.len(), "a command is too long to be judged by its parts");
        return None;
    }
    let mut parser = Parser::new();
    if let Err(error) = parser.set_language(&tree_sitter_bash::LANGUAGE.into()) {
        tracing::debug!(%error, "the shell's grammar cannot be loaded");
        return None;
    }
    parser.parse(source, None)
}

/// The grammar and bash disagree about control characters, unusual spaces, and a backslash before
/// a tab or a line break.
fn has_ambiguous_whitespace(source: &str) -> bool {
    let is_unusual = |c: char| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c);
    source.contains(is_unusual) || source.contains("\\\n") || source.contains("\\\t")
}

/// Whether a node that is neither a command nor a redirect does nothing but what its parts do.
fn is_plain(node: Node<'_>, source: &str) -> bool {
    let text = text_of(node, source);
    match node.kind() {
        // On its own it changes what later commands mean, as `PATH=.` does.
        "variable_assignment" => node.parent().is_some_and(|parent| parent.kind() == "command"),
        // Quoting works differently inside backticks.
        "command_substitution" if text.starts_with('`') => !text.contains(['\\', '\'', '"', '#']),
        // These would be an expansion that the grammar has missed.
        "word" | "string_content" => !text.contains(['`', '$']),
        // To bash, a `#` starts a comment only at the start of a word.
        "comment" => {
            source[..node.start_byte()].chars().next_back().is_none_or(char::is_whitespace)
        }
        kind => PLAIN_NODES.contains(&kind),
    }
}

/// To bash, a bare line break ends a command. The grammar may read on past one, as it does before
/// a backslash.
fn hides_line_break(node: Node<'_>, source: &str) -> bool {
    if !SINGLE_LINE_NODES.contains(&node.kind()) {
        return false;
    }
    let mut gap_start = node.start_byte();
    for child in node.children(&mut node.walk()) {
        if source[gap_start..child.start_byte()].contains('\n') {
            return true;
        }
        gap_start = child.end_byte();
    }
    source[gap_start..node.end_byte()].contains('\n')
}

fn text_of<'a>(node: Node<'_>, source: &'a str) -> &'a str {
    &source[node.byte_range()]
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// Whether the shell takes a word as it stands, with nothing expanded.
fn is_literal(written: &str) -> bool {
    !written.contains(['$', '`', '*', '?', '[', '{', '~', '('])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn operations(script: &Script) -> Vec<String> {
        let describe = |operation: &Operation| match operation {
            Operation::Run(words) => {
                words.iter().map(|word| word.written.as_str()).collect::<Vec<_>>().join(" ")
            }
            Operation::ReadFrom(path) => format!("< {path}"),
            Operation::WriteTo(path) => format!("> {path}"),
        };
        script.operations.iter().map(describe).collect()
    }

    #[test]
    fn every_program_and_redirect_is_found() {
        let cases: &[(&str, &[&str])] = &[
            ("ls -l # all", &["ls -l"]),
            ("a && b | c; (d)\n! e", &["a", "b", "c", "d", "e"]),
            ("echo \"$(date)\" <(ls)", &["echo \"$(date)\" <(ls)", "date", "ls"]),
            ("CI=1 make", &["CI=1 make"]),
            ("sort < in >> 'my out'", &["sort", "< in", "> my out"]),
            ("a && b > out", &["a", "b", "> out"]),
            ("make > /dev/null 2>&1", &["make"]),
        ];
        for (command, expected) in cases {
            let script = Script::parse(command);
            assert_eq!(operations(&script), *expected, "{command}");
            assert!(script.understood, "{command}");
        }
    }

    #[test]
    fn a_command_that_could_do_more_than_its_parts_is_not_understood() {
        for command in [
            "",
            "echo 'open",
            "for f in a; do ls; done",
            "cat <<END\nx\nEND",
            "PATH=.; ls",
            "$PROGRAM a",
            "ls > $OUT",
            "cd sub && ls > out",
            "ls \\\n -l",
            "ls\u{a0}-l",
            "echo `echo 'a'`",
            &"a ".repeat(40_000),
        ] {
            assert!(!Script::parse(command).understood, "{command:.40}");
        }
    }

    #[test]
    fn programs_are_found_even_where_the_whole_is_not_understood() {
        let cases: &[(&str, &[&str])] = &[
            ("while true; do rm a; done", &["true", "rm a"]),
            ("git > out push", &["git push", "> out"]),
        ];
        for (command, expected) in cases {
            let script = Script::parse(command);
            assert_eq!(operations(&script), *expected);
            assert!(!script.understood, "{command}");
        }
    }

    #[test]
    fn a_word_expands_unless_it_is_plain_or_quoted() {
        for word in ["$X", "\"$X\"", "*.rs", "{a,b}", "~/a", "--out=~/a", "'a'*'b'"] {
            assert!(Word::new(word).expands(), "{word}");
        }
        for word in ["main.rs", "'$X'", "\"*.rs\"", "HEAD~1"] {
            assert!(!Word::new(word).expands(), "{word}");
        }
    }
}
