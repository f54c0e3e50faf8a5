//! Takes a shell command apart into the programs that it runs and the files that it redirects.

use tree_sitter::{Node, Parser};

/// A longer command is not parsed, and so is asked about.
const LONGEST: usize = 64 << 10;

/// The syntax whose meaning is plain from its pieces. Anything else is not understood.
const PLAIN: &[&str] = &[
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

#[derive(Debug)]
pub(super) struct Script {
    /// Found as well as may be, even where the whole is not understood.
    pub(super) pieces: Vec<Piece>,
    /// Whether the pieces are all that it can do.
    pub(super) understood: bool,
}

#[derive(Debug)]
pub(super) enum Piece {
    Run(Vec<Word>),
    ReadFrom(String),
    WriteTo(String),
}

#[derive(Debug)]
pub(super) struct Word {
    pub(super) written: String,
    /// Without its quotes.
    pub(super) value: String,
}

impl Word {
    /// Whether the shell may put something else in its place.
    pub(super) fn expands(&self) -> bool {
        let within = |quote: char| {
            self.written
                .strip_prefix(quote)?
                .strip_suffix(quote)
                .filter(|text| !text.contains(quote))
        };
        match (within('\''), within('"')) {
            (Some(_), _) => false,
            (_, Some(text)) => text.contains(['$', '`']),
            // A tilde counts only at the start of a path, and not in `HEAD~1`.
            _ => {
                self.written.split(['=', ':']).any(|part| part.starts_with('~'))
                    || !is_literal(&self.written.replace('~', ""))
            }
        }
    }
}

impl Script {
    pub(super) fn parse(source: &str) -> Self {
        let mut parser = Parser::new();
        let ready = source.len() <= LONGEST
            && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
        let Some(tree) = ready.then(|| parser.parse(source, None)).flatten() else {
            return Self { pieces: Vec::new(), understood: false };
        };
        // The grammar and bash disagree about control characters and about a backslash before a blank.
        let tricky = source
            .contains(|c: char| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c))
            || ["\\\n", "\\\t"].iter().any(|escape| source.contains(escape));
        let mut script =
            Self { pieces: Vec::new(), understood: !tricky && !tree.root_node().has_error() };
        let (mut pending, mut covered) = (vec![tree.root_node()], 0);
        while let Some(node) = pending.pop() {
            script.visit(node, source);
            if node.child_count() == 0 {
                // Text that no node accounts for could be anything.
                script.understood &=
                    source.get(covered..node.start_byte()).is_some_and(|gap| gap.trim().is_empty());
                covered = node.end_byte();
            }
            pending.extend(node.children(&mut node.walk()).collect::<Vec<_>>().into_iter().rev());
        }
        let moves = |piece: &Piece| matches!(piece, Piece::Run(words) if words.iter().any(|word| ["cd", "pushd", "popd"].contains(&word.value.as_str())));
        let redirects = script.pieces.iter().any(|piece| !matches!(piece, Piece::Run(_)));
        script.understood &= source[covered..].trim().is_empty()
            && !script.pieces.is_empty()
            && !(redirects && script.pieces.iter().any(moves));
        script
    }

    fn visit(&mut self, node: Node<'_>, source: &str) {
        let text = &source[node.byte_range()];
        self.understood &= !hides_a_line_break(node, source);
        self.understood &= match node.kind() {
            _ if !node.is_named() => true,
            "command" => self.command(node, source),
            "file_redirect" => self.redirect(node, source),
            // On its own it changes what later commands mean, as `PATH=.` does.
            "variable_assignment" => node.parent().is_some_and(|parent| parent.kind() == "command"),
            // Quoting works differently inside backticks.
            "command_substitution" => {
                !(text.starts_with('`') && text.contains(['\\', '\'', '"', '#']))
            }
            "word" | "string_content" => !text.contains(['`', '$']),
            "comment" => {
                source[..node.start_byte()].chars().next_back().is_none_or(char::is_whitespace)
            }
            kind => PLAIN.contains(&kind),
        };
    }

    fn command(&mut self, node: Node<'_>, source: &str) -> bool {
        let mut cursor = node.walk();
        let parts = node.named_children(&mut cursor).filter(|part| part.kind() != "file_redirect");
        self.pieces.push(Piece::Run(parts.map(|part| word(&source[part.byte_range()])).collect()));
        node.child_by_field_name("name").is_some_and(|name| is_literal(&source[name.byte_range()]))
    }

    fn redirect(&mut self, node: Node<'_>, source: &str) -> bool {
        let mut cursor = node.walk();
        let operator =
            node.children(&mut cursor).find(|part| !part.is_named()).map_or("", |part| part.kind());
        let targets: Vec<_> = node.children_by_field_name("destination", &mut cursor).collect();
        let Some((target, arguments)) = targets.split_first() else {
            return operator.ends_with('-');
        };
        // The grammar takes the words that follow a redirect's file for more files.
        if let Some(Piece::Run(words)) =
            self.pieces.iter_mut().rfind(|piece| matches!(piece, Piece::Run(_)))
        {
            words.extend(arguments.iter().map(|argument| word(&source[argument.byte_range()])));
        }
        let Word { written, value } = word(&source[target.byte_range()]);
        let is_descriptor = operator.ends_with('&') && value.chars().all(|c| c.is_ascii_digit());
        if !is_descriptor && !["/dev/null", "/dev/stdout", "/dev/stderr"].contains(&value.as_str())
        {
            self.pieces.push(if operator == "<" {
                Piece::ReadFrom(value.clone())
            } else {
                Piece::WriteTo(value.clone())
            });
        }
        // bash opens a socket for these.
        let is_socket = value.starts_with("/dev/tcp") || value.starts_with("/dev/udp");
        arguments.is_empty() && is_literal(&written) && !is_socket
    }
}

/// To bash, a bare line break ends a command. The grammar may read on past one, as before a backslash.
fn hides_a_line_break(node: Node<'_>, source: &str) -> bool {
    if !["command", "redirected_statement", "file_redirect", "concatenation", "word"]
        .contains(&node.kind())
    {
        return false;
    }
    let (mut cursor, mut from) = (node.walk(), node.start_byte());
    for child in node.children(&mut cursor) {
        if source[from..child.start_byte()].contains('\n') {
            return true;
        }
        from = child.end_byte();
    }
    source[from..node.end_byte()].contains('\n')
}

fn word(written: &str) -> Word {
    let value = shlex::split(written).map_or_else(|| written.to_owned(), |parts| parts.join(" "));
    Word { written: written.to_owned(), value }
}

/// Whether the shell takes it as it stands, with nothing expanded.
fn is_literal(written: &str) -> bool {
    !written.contains(['$', '`', '*', '?', '[', '{', '~', '('])
}
