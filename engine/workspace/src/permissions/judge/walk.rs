//! Goes through a command's syntax tree in the order of its text, and collects its operations.

mod redirects;

use std::path::{Path, PathBuf};

use tree_sitter::Node;

use super::folders::Folders;
use super::heredoc;
use super::syntax::{self, CONDITIONS, children, text_of};
use super::variables::{Variables, is_private};
use super::{Action, Invocation, Operation, Script, Word, may_run_variable};

const SUBSHELLS: &[&str] = &["subshell", "command_substitution", "process_substitution"];
const LOOPS: &[&str] = &["for_statement", "while_statement", "c_style_for_statement"];
/// The grammar may hang a redirect on one of these. To bash it belongs to the last command in it.
const SEQUENCES: &[&str] = &["list", "pipeline", "negated_command"];
const SEPARATORS: &[&str] = &["&&", "||", "|", "|&", "&", ";", ";;", ";&", ";;&"];
/// After one of these, a line break does not end the command.
const CONTINUING: &[&str] = &["&&", "||", "|", "|&"];
/// The operators that mean the same between `[` and `]` to bash as to the grammar.
const TEST_OPERATORS: &[&str] = &["[", "]", "=", "==", "!=", "!"];
/// Those that do so only between `[[` and `]]`.
const CONDITIONAL_OPERATORS: &[&str] = &["[[", "]]", "&&", "||", "(", ")", "<", ">", "=~"];

/// A stack of these stands in for recursion, which a deeply nested command could overflow.
enum Step<'a> {
    Enter(Node<'a>),
    Leave,
    /// The text up to this byte is that of a here-document.
    SkipTo(usize),
}

/// A command that redirects may belong to.
struct Started {
    node_id: usize,
    folders: Vec<PathBuf>,
    /// The index of its first operation.
    first_operation: usize,
}

struct Walk<'a> {
    source: &'a str,
    script: Script,
    steps: Vec<Step<'a>>,
    /// The nodes that the current one is inside, from the outermost.
    ancestors: Vec<Node<'a>>,
    /// The text before this byte is accounted for.
    parsed_to: usize,
    /// The kind of the latest token. A line break that ends a command counts as `;`.
    previous: &'a str,
    folders: Folders,
    /// The same, for each shell that the current one was started by.
    outer_folders: Vec<Folders>,
    variables: Variables,
    started: Vec<Started>,
    /// The folder that the command starts in, if it is judged as one that can change no file.
    unchanging_folder: Option<&'a Path>,
}

pub(super) fn read(source: &str, variables: Variables, unchanging_folder: Option<&Path>) -> Script {
    let Some(tree) = syntax::tree_of(source) else {
        return Script { hides_program: true, ..Script::default() };
    };
    let root = tree.root_node();
    let mut walk = Walk {
        source,
        script: Script { understood: true, ..Script::default() },
        steps: vec![Step::Enter(root)],
        ancestors: Vec::new(),
        parsed_to: 0,
        previous: ";",
        folders: Folders::new(),
        outer_folders: Vec::new(),
        variables,
        started: Vec::new(),
        unchanging_folder,
    };
    while let Some(step) = walk.steps.pop() {
        match step {
            Step::Enter(node) => walk.enter(node),
            Step::Leave => walk.leave(),
            Step::SkipTo(byte) => walk.parsed_to = byte,
        }
    }
    if root.has_error() {
        walk.require(false);
        walk.script.hides_program |= may_run_variable(source);
    }
    walk.finish()
}

impl<'a> Walk<'a> {
    /// Marks the command as not understood unless the condition holds.
    fn require(&mut self, condition: bool) {
        self.script.understood &= condition;
    }

    fn finish(mut self) -> Script {
        self.pass_gap(self.source.len());
        self.require(!syntax::has_ambiguous_whitespace(self.source));
        let is_idle = |operation: &Operation| matches!(operation.action, Action::Expand(_));
        self.require(!self.script.operations.iter().all(is_idle));
        let is_steered = self.script.invocations().any(|invocation| {
            invocation.words.iter().chain(&invocation.input).any(|word| self.variables.steer(word))
        });
        self.require(!is_steered);
        self.script
    }

    fn enter(&mut self, node: Node<'a>) {
        if node.kind() == "heredoc_redirect" {
            self.recover_dash(node);
        }
        self.pass_gap(node.start_byte());
        let parent = self.ancestors.last().map_or("", Node::kind);
        let text = text_of(node, self.source);
        let is_quoted_text = node.kind() == "string"
            && heredoc::quoted_text(text).is_some_and(|(_, rest)| rest.is_empty());
        let is_plain = is_quoted_text || syntax::is_plain(node, parent, self.source);
        self.require(is_plain);
        if node.child_count() == 0 || is_quoted_text || (is_plain && node.kind() == "expansion") {
            return self.pass_token(node, parent);
        }

        if parent == "redirected_statement"
            || SEQUENCES.contains(&parent)
            || node.kind() == "command"
        {
            self.started.push(Started {
                node_id: node.id(),
                folders: self.folders.current.clone(),
                first_operation: self.script.operations.len(),
            });
        }
        self.steps.push(Step::Leave);
        let mut parts: Vec<Step<'a>> = children(node).into_iter().map(Step::Enter).collect();
        match node.kind() {
            "command" | "declaration_command" => self.visit_command(node),
            "test_command" => self.visit_test(node),
            "variable_assignment" if !parent.ends_with("command") => self.visit_assignment(node),
            "do_group" if parent == "for_statement" => self.set_loop_variable(),
            "for_statement" | "case_statement" | "case_item" => self.visit_values(node),
            "file_redirect" => self.visit_redirect(node),
            "herestring_redirect" => self.visit_herestring(node),
            "heredoc_redirect" => self.visit_heredoc(node, &mut parts),
            kind if SUBSHELLS.contains(&kind) => {
                let inner = self.folders.for_subshell();
                self.outer_folders.push(std::mem::replace(&mut self.folders, inner));
            }
            _ => {}
        }
        self.ancestors.push(node);
        self.steps.extend(parts.into_iter().rev());
    }

    fn leave(&mut self) {
        let Some(node) = self.ancestors.pop() else { return };
        if SUBSHELLS.contains(&node.kind())
            && let Some(outer) = self.outer_folders.pop()
        {
            self.folders = outer;
        }
        if node.kind() == "for_statement" {
            self.variables.set(self.field(node, "variable"), Vec::new());
        }
    }

    /// Checks the text before `end` that no node accounts for, which could otherwise be anything.
    fn pass_gap(&mut self, end: usize) {
        let Some(gap) = self.source.get(self.parsed_to..end) else { return self.require(false) };
        self.parsed_to = end;
        let after_operator = CONTINUING.contains(&self.previous);
        let is_continued =
            after_operator && gap == "\\\n" && !self.source[end..].starts_with(['&', '|']);
        self.require(syntax::is_spacing(gap) || is_continued);
        let in_string = self.ancestors.last().is_some_and(|parent| parent.kind() == "string");
        if syntax::has_line_break(gap) && !after_operator && !in_string {
            self.pass_separator(";");
        }
    }

    fn pass_token(&mut self, token: Node<'a>, parent: &str) {
        self.parsed_to = token.end_byte();
        match token.kind() {
            "comment" => {}
            kind if SEPARATORS.contains(&kind) && !CONDITIONS.contains(&parent) => {
                self.pass_separator(kind);
            }
            kind => self.previous = kind,
        }
    }

    fn pass_separator(&mut self, separator: &'a str) {
        self.previous = separator;
        self.folders.pass(separator);
        // The assignments before it may have been made in a subshell.
        if separator == "&" && self.ancestors.len() == 1 {
            self.variables.forget_all();
        }
    }

    fn visit_command(&mut self, node: Node<'a>) {
        let mut parts = children(node);
        parts.retain(|part| !part.kind().ends_with("_redirect") && part.kind() != "comment");
        self.require(are_apart(&parts));
        if let Some(program) = node.child_by_field_name("name") {
            let program = self.word(program);
            self.require(!program.expands() && program.assigned_name().is_none());
        }
        let mut words = Vec::new();
        for word in parts.iter().map(|part| self.word(*part)) {
            if self.unchanging_folder.is_some() && word.assigned_name().is_none() {
                words.extend(word.without_braces());
            } else {
                words.push(word);
            }
        }
        self.run(words);
        // A redirect that fails would keep the command from running.
        if let Some(start) = self.unchanging_folder
            && parts.len() == children(node).len()
            && self.is_sure_to_run()
        {
            self.folders.confirm(start);
        }
    }

    /// Whether the command being entered runs whatever came before it, and in the outermost shell.
    fn is_sure_to_run(&self) -> bool {
        let is_plain_list = |outer: &Node<'_>| {
            matches!(outer.kind(), "program" | "list")
                && children(*outer).iter().all(|part| part.kind() != "&")
        };
        self.previous == ";"
            && self.folders.is_entering()
            && self.ancestors.iter().all(is_plain_list)
    }

    fn visit_test(&mut self, node: Node<'a>) {
        let is_conditional = text_of(node, self.source).starts_with("[[");
        let mut parts = Vec::new();
        let mut stack = vec![node];
        while let Some(part) = stack.pop() {
            let kind = part.kind();
            if part == node || CONDITIONS.contains(&kind) {
                stack.extend(children(part).into_iter().rev());
                continue;
            }
            let is_operand = part.is_named() && kind != "comment" && kind != "redirected_statement";
            let is_operator = TEST_OPERATORS.contains(&kind)
                || (is_conditional && CONDITIONAL_OPERATORS.contains(&kind));
            self.require(is_operand || is_operator);
            self.require(kind != "regex" || is_conditional);
            parts.push(part);
        }
        self.require(are_apart(&parts));
        let word = |part: Node<'_>| match part.kind() {
            // These are never taken for the names of files.
            "(" | "regex" | "extglob_pattern" if is_conditional => {
                Word::new(&format!("'{}'", text_of(part, self.source)))
            }
            _ => self.word(part),
        };
        self.run(parts.into_iter().map(word).collect());
    }

    fn run(&mut self, words: Vec<Word>) {
        for words in self.variables.substitute(words) {
            let invocation = Invocation { words, input: Vec::new() };
            self.follow_effects(&invocation);
            self.record(Action::Run(invocation));
        }
    }

    /// Notes what an invocation changes for those that come after it.
    fn follow_effects(&mut self, invocation: &Invocation) {
        self.require(!invocation.evaluates_argument());
        self.script.hides_program |= invocation.command_line().first().is_some_and(hides_name);
        for name in invocation.variables_set() {
            self.set_variable(name, Vec::new());
        }
        if invocation.may_set_any_variable() && self.variables.forget_all() {
            self.require(!self.is_in_loop());
        }
        if invocation.may_change_folder() {
            let mut in_this_shell =
                self.ancestors.iter().rev().take_while(|outer| !SUBSHELLS.contains(&outer.kind()));
            let is_repeated = in_this_shell.any(|outer| LOOPS.contains(&outer.kind()));
            let target = invocation.folder_entered();
            let is_followed =
                target.is_some_and(|target| self.folders.enter(target, self.previous));
            self.script.is_lost |= is_repeated || !is_followed;
        }
    }

    fn visit_assignment(&mut self, node: Node<'a>) {
        let (name, assignment) = (self.field(node, "name"), self.word(node));
        let mut values = self.meanings(Word::new(self.field(node, "value")));
        if is_private(name) {
            self.record_expansions(&values);
            self.set_variable(name, Vec::new());
        } else {
            self.run(vec![assignment.clone()]);
        }
        let is_unconditional = self.previous == ";"
            && self.ancestors.iter().all(|outer| matches!(outer.kind(), "program" | "list"));
        let is_appended = assignment.written[name.len()..].starts_with('+');
        if !is_unconditional || is_appended || values.iter().any(Word::expands) {
            values.clear();
        }
        self.variables.set(name, values);
    }

    fn set_loop_variable(&mut self) {
        let Some(&statement) = self.ancestors.last() else { return };
        let name = self.field(statement, "variable");
        self.require(is_private(name));
        let values = self.values_of(statement);
        // The loop's own rounds do not come back to an earlier value.
        self.ancestors.pop();
        self.set_variable(name, values);
        self.ancestors.push(statement);
    }

    fn set_variable(&mut self, name: &str, values: Vec<Word>) {
        // The next round would run earlier commands with a value that they were not judged with.
        self.require(!(self.is_in_loop() && self.variables.is_known(name)));
        self.variables.set(name, values);
    }

    fn visit_values(&mut self, node: Node<'a>) {
        let values = self.values_of(node);
        self.record_expansions(&values);
    }

    /// The words that `for` goes through, or that `case` compares.
    fn values_of(&self, node: Node<'a>) -> Vec<Word> {
        let mut cursor = node.walk();
        let values = node.children_by_field_name("value", &mut cursor);
        let values = values.filter(|value| value.kind() != "extglob_pattern");
        values.flat_map(|value| self.meanings(self.word(value))).collect()
    }

    fn record(&mut self, action: Action) {
        self.script.operations.push(Operation { action, folders: self.folders.current.clone() });
    }

    fn record_expansions(&mut self, words: &[Word]) {
        for word in words.iter().filter(|word| word.expands()) {
            self.record(Action::Expand(word.clone()));
        }
    }

    fn is_in_loop(&self) -> bool {
        self.ancestors.iter().any(|outer| LOOPS.contains(&outer.kind()))
    }

    /// The word once for each value that its variables are known to have.
    fn meanings(&self, word: Word) -> Vec<Word> {
        self.variables.substitute(vec![word]).into_iter().flatten().collect()
    }

    fn word(&self, node: Node<'_>) -> Word {
        Word::new(text_of(node, self.source))
    }

    fn field(&self, node: Node<'_>, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| text_of(child, self.source))
    }
}

/// Whether no two nodes touch, and so are one word to bash.
fn are_apart(nodes: &[Node<'_>]) -> bool {
    nodes.windows(2).all(|pair| pair[0].end_byte() < pair[1].start_byte())
}

/// Whether a program's name comes from an expansion. That of `$HOME/bin/tool` does not.
fn hides_name(program: &Word) -> bool {
    program.expands() && program.file_name().contains(['$', '`', '*', '?', '[', ']', '}', ')'])
}
