//! The flags that set config keys, and the one that picks the workspace.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::Value;

use crate::config::Entry;
use crate::environment::Environment;

#[derive(Clone, Default, clap::Args)]
pub struct Flags {
    /// The model to use
    #[arg(short, long, visible_alias = "llm", value_name = "NAME")]
    pub model: Option<String>,
    /// The folder to work in [default: the current one]
    #[arg(short, long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// What runs unasked: prompt, accept-edits, auto, bypass, reject or plan [default: prompt]
    #[arg(long, value_name = "MODE")]
    approval: Option<String>,
    /// The same as --approval prompt
    #[arg(long, conflicts_with = "approval")]
    safe: bool,
    /// The same as --approval auto
    #[arg(long, conflicts_with_all = ["approval", "safe"])]
    no_safe: bool,
    /// The same as --approval bypass
    #[arg(long, conflicts_with_all = ["approval", "safe", "no_safe"])]
    dangerously_skip_approval: bool,
    /// Offer only these tools, or groups of them
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',')]
    tools: Vec<String>,
    /// Add this to the system prompt
    #[arg(long, value_name = "TEXT")]
    append_system_prompt: Option<String>,
    /// The most requests to the model in one turn [default: 250]
    #[arg(long, value_name = "N")]
    max_steps: Option<u32>,
    /// Stop a turn once it has cost this many US dollars
    #[arg(long, value_name = "DOLLARS")]
    max_cost: Option<String>,
    /// How hard the model thinks: low, medium or high
    #[arg(long, value_name = "EFFORT")]
    reasoning: Option<String>,
    /// Copy events to trace.jsonl in the home
    #[arg(long)]
    trace: bool,
    /// Copy events to this file, as JSON lines
    #[arg(long, value_name = "FILE", alias = "log-jsonl")]
    trace_file: Option<String>,
    /// Begin with /debug on
    #[arg(short, long)]
    debug: bool,
    /// Use language servers (the default)
    #[arg(long, overrides_with = "no_lsp")]
    lsp: bool,
    /// Start no language server
    #[arg(long, overrides_with = "lsp")]
    no_lsp: bool,
    /// Offer the tools that change things (the default)
    #[arg(long, overrides_with = "no_acp")]
    acp: bool,
    /// Read-only: offer no tool that changes anything
    #[arg(long, overrides_with = "acp")]
    no_acp: bool,
    /// Write events to stdout, one JSON object a line
    #[arg(long)]
    jsonl: bool,
    /// text, or jsonl (also: json, stream-json) [default: text]
    #[arg(long, value_name = "FORMAT", conflicts_with = "jsonl")]
    output_format: Option<String>,
    /// In a pipe, print only answers, warnings and errors
    #[arg(short, long)]
    quiet: bool,
    /// Begin with /compact-display on
    #[arg(long)]
    compact: bool,
    /// Keep no checkpoints, so that /undo leaves files alone
    #[arg(long)]
    no_checkpoints: bool,
    /// Head each answer with its question, and end it with its time
    #[arg(short, long)]
    verbose: bool,
    /// Begin with /profile on
    #[arg(long)]
    pub profile: bool,
    /// Keep the facts that you ask it to, for this project
    #[arg(long)]
    memory: bool,
    /// A skill's folder, or a folder of skills
    #[arg(long, value_name = "DIR")]
    skills: Vec<String>,
    /// Read no AGENTS.md or other rule file
    #[arg(long)]
    no_rules: bool,
    /// Settings from elsewhere, such as a team's file.
    #[arg(skip)]
    pub more: Vec<Entry>,
    /// Use no colour
    #[arg(long)]
    no_color: bool,
}

impl Flags {
    /// The workspace, with its links resolved.
    pub fn root(&self, environment: &Environment) -> anyhow::Result<PathBuf> {
        let root = self
            .workspace
            .as_deref()
            .or(environment.get("PRAISONAI_WORKSPACE").map(Path::new))
            .unwrap_or(Path::new("."));
        root.canonicalize()
            .with_context(|| format!("Cannot use {} as the workspace", root.display()))
    }

    pub fn entries(&self) -> Vec<Entry> {
        fn given(value: &Option<impl Clone + Into<Value>>) -> Option<Value> {
            value.clone().map(Into::into)
        }
        fn when(on: bool, value: impl Into<Value>) -> Option<Value> {
            on.then(|| value.into())
        }
        let all = [
            ("--model", "agent.model", given(&self.model)),
            ("--approval", "approval_mode", given(&self.approval)),
            (
                "--dangerously-skip-approval",
                "approval_mode",
                when(self.dangerously_skip_approval, "bypass"),
            ),
            ("--safe", "approval_mode", when(self.safe, "prompt")),
            ("--no-safe", "approval_mode", when(self.no_safe, "auto")),
            ("--tools", "agent.tools", when(!self.tools.is_empty(), self.tools.clone())),
            ("--append-system-prompt", "agent.instructions", given(&self.append_system_prompt)),
            ("--max-steps", "agent.max_steps", given(&self.max_steps)),
            ("--max-cost", "agent.max_cost", given(&self.max_cost)),
            ("--reasoning", "agent.reasoning", given(&self.reasoning)),
            ("--trace", "trace_enabled", when(self.trace, true)),
            ("--trace-file", "trace_file", given(&self.trace_file)),
            ("--debug", "debug", when(self.debug, true)),
            ("--lsp", "lsp_enabled", when(self.lsp, true)),
            ("--no-lsp", "lsp_enabled", when(self.no_lsp, false)),
            ("--acp", "acp_enabled", when(self.acp, true)),
            ("--no-acp", "acp_enabled", when(self.no_acp, false)),
            ("--jsonl", "output.format", when(self.jsonl, "jsonl")),
            ("--output-format", "output.format", given(&self.output_format)),
            ("--quiet", "output.quiet", when(self.quiet, true)),
            ("--compact", "output.compact", when(self.compact, true)),
            ("--no-checkpoints", "checkpoints.auto", when(self.no_checkpoints, false)),
            ("--verbose", "output.verbose", when(self.verbose, true)),
            ("--memory", "memory", when(self.memory, true)),
            ("--skills", "skills", when(!self.skills.is_empty(), self.skills.clone())),
            ("--no-rules", "rules.auto", when(self.no_rules, false)),
            ("--no-color", "output.color", when(self.no_color, false)),
        ];
        all.into_iter()
            .filter_map(|(flag, key, value)| Some(Entry::new(key, value?, flag)))
            .chain(self.more.iter().cloned())
            .collect()
    }
}
