//! Redirects, here-documents and here-strings, and the commands that they belong to.

use tree_sitter::Node;

use super::{SEQUENCES, Started, Step, Walk};
use crate::permissions::judge::heredoc::Heredoc;
use crate::permissions::judge::syntax::children;
use crate::permissions::judge::{Action, Invocation, Operation, Word, may_run_variable};

/// A redirect to or from one of these touches no file.
const STANDARD_DEVICES: &[&str] = &["/dev/null", "/dev/stdout", "/dev/stderr"];

impl<'a> Walk<'a> {
    pub(super) fn visit_redirect(&mut self, node: Node<'a>) {
        let operator = children(node).into_iter().find(|part| !part.is_named());
        let operator = operator.map_or("", |operator| operator.kind());
        let destinations: Vec<_> =
            node.children_by_field_name("destination", &mut node.walk()).collect();
        let Some((target, arguments)) = destinations.split_first() else {
            // Only `>&-` and `<&-`, which close a descriptor, have no destination.
            return self.require(operator.ends_with('-'));
        };
        self.require(!operator.ends_with('-'));
        self.add_late_arguments(arguments);
        // It is a pipe, and no file.
        if target.kind() == "process_substitution" {
            return;
        }

        let folders = self.owner().map_or(&self.folders.current, |owner| &owner.folders).clone();
        for target in self.meanings(self.word(*target)) {
            let path = target.value.as_str();
            // bash opens a socket for these.
            self.require(!path.starts_with("/dev/tcp") && !path.starts_with("/dev/udp"));
            let is_descriptor = operator.ends_with('&') && path.chars().all(|c| c.is_ascii_digit());
            if is_descriptor || STANDARD_DEVICES.contains(&path) {
                continue;
            }
            let action =
                if operator == "<" { Action::ReadFrom(target) } else { Action::WriteTo(target) };
            self.script.operations.push(Operation { action, folders: folders.clone() });
        }
    }

    /// The grammar takes the words after a redirect for part of it. To bash they are arguments.
    fn add_late_arguments(&mut self, arguments: &[Node<'a>]) {
        self.require(arguments.is_empty());
        let words: Vec<Word> = arguments.iter().map(|argument| self.word(*argument)).collect();
        if let Some(invocation) = self.redirected().next() {
            invocation.words.extend(words);
        }
    }

    /// The grammar drops the dash of `git commit -F - <<END`, which to bash is an argument.
    pub(super) fn recover_dash(&mut self, heredoc: Node<'a>) {
        let gap = self.source.get(self.parsed_to..heredoc.start_byte());
        if gap != Some(" - ") || self.redirected().count() != 1 {
            return;
        }
        if let Some(invocation) = self.redirected().next() {
            invocation.words.push(Word::new("-"));
        }
        self.parsed_to = heredoc.start_byte();
    }

    pub(super) fn visit_herestring(&mut self, node: Node<'a>) {
        let Some(text) = children(node).pop() else { return };
        for text in self.meanings(self.word(text)) {
            self.add_input(&Word { written: format!("<<< {}", text.written), ..text });
        }
    }

    /// Replaces the grammar's steps through the body with those for the expansions in it.
    pub(super) fn visit_heredoc(&mut self, node: Node<'a>, steps: &mut Vec<Step<'a>>) {
        let arguments: Vec<_> = node.children_by_field_name("argument", &mut node.walk()).collect();
        self.add_late_arguments(&arguments);
        let Some(heredoc) = Heredoc::of(node, self.source) else { return self.require(false) };
        let written = format!("<<\n{}", &self.source[heredoc.body.start..heredoc.end]);
        self.add_input(&Word::document(written, heredoc.expands(self.source)));

        steps.pop();
        let Some(Step::Enter(body)) = steps.pop() else { return };
        if !heredoc.is_quoted {
            let mut expansions = children(body);
            expansions
                .retain(|part| !matches!(part.kind(), "heredoc_content" | "simple_expansion"));
            if heredoc.has_other_expansion(&expansions, self.source) {
                self.require(false);
                self.script.hides_program |= may_run_variable(&heredoc.substitutions(self.source));
            }
            for expansion in expansions {
                steps.extend([Step::SkipTo(expansion.start_byte()), Step::Enter(expansion)]);
            }
        }
        steps.push(Step::SkipTo(heredoc.end));
    }

    fn add_input(&mut self, input: &Word) {
        for invocation in self.redirected() {
            invocation.input.push(input.clone());
        }
    }

    /// The command that the redirect being entered belongs to.
    fn owner(&self) -> Option<&Started> {
        let mut owner = *self.ancestors.iter().rfind(|outer| outer.kind() != "heredoc_redirect")?;
        loop {
            owner = match owner.kind() {
                "redirected_statement" => owner.child_by_field_name("body")?,
                kind if SEQUENCES.contains(&kind) => children(owner).pop()?,
                _ => return self.started.iter().rfind(|started| started.node_id == owner.id()),
            };
        }
    }

    /// The invocations inside that command.
    fn redirected(&mut self) -> impl Iterator<Item = &mut Invocation> {
        let first = self.owner().map_or(0, |owner| owner.first_operation);
        let operations = self.script.operations[first..].iter_mut();
        operations.filter_map(|operation| match &mut operation.action {
            Action::Run(invocation) => Some(invocation),
            _ => None,
        })
    }
}
