//! The flags that set config keys, and the one that picks the workspace.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use praisonai::config::Entry;
use praisonai::state::Verdict;
use praisonai::{ConfigError, Environment, LoadedConfig};
use serde_json::{Value, json};

#[derive(Clone, Default, clap::Args)]
pub struct Flags {
    /// The model to use
    #[arg(short, long, visible_alias = "llm", value_name = "NAME")]
    pub model: Option<String>,
    /// The folder to work in [default: the current one]
    #[arg(short, long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// What runs unasked: prompt, accept-edits, auto, bypass, reject or plan [default: prompt]
    #[arg(long, value_name = "MODE", visible_alias = "permission-mode")]
    approval: Option<String>,
    /// The same as --approval prompt
    #[arg(long, conflicts_with = "approval")]
    safe: bool,
    /// The same as --approval auto
    #[arg(long, conflicts_with_all = ["approval", "safe"])]
    no_safe: bool,
    /// The same as --approval bypass
    #[arg(long, alias = "dangerously-skip-permissions", conflicts_with_all = ["approval", "safe", "no_safe"])]
    dangerously_skip_approval: bool,
    /// Offer only these tools, or groups of them
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',')]
    tools: Vec<String>,
    /// Allow these calls in this launch, in Claude Code's notation: "Edit,Bash(git log *)"
    #[arg(long, value_name = "RULES", visible_alias = "allowedTools")]
    allowed_tools: Vec<String>,
    /// Deny these calls in this launch
    #[arg(long, value_name = "RULES", visible_alias = "disallowedTools")]
    disallowed_tools: Vec<String>,
    /// Work in this folder too
    #[arg(long, value_name = "DIR")]
    add_dir: Vec<String>,
    /// Add this to the system prompt
    #[arg(long, value_name = "TEXT")]
    append_system_prompt: Option<String>,
    /// Claude Code's SDK always passes this. It adds to the system prompt too
    #[arg(long, hide = true)]
    system_prompt: Option<String>,
    /// The most requests to the model in one turn [default: 250]
    #[arg(long, value_name = "N", visible_alias = "max-turns")]
    max_steps: Option<u32>,
    /// Stop a turn once it has cost this many US dollars
    #[arg(long, value_name = "DOLLARS", alias = "max-budget-usd")]
    pub max_cost: Option<String>,
    /// How hard the model thinks: none, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "EFFORT", alias = "effort")]
    reasoning: Option<String>,
    /// Copy events to trace.jsonl in the home
    #[arg(long)]
    trace: bool,
    /// Copy events to this file, as JSON lines
    #[arg(long, value_name = "FILE", alias = "log-jsonl")]
    trace_file: Option<String>,
    /// Declared by [`debug_flag`].
    #[arg(from_global)]
    pub debug: bool,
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
    /// text, json (one result), stream-json (messages, then the result) or jsonl (events) [default: text]
    #[arg(long, value_name = "FORMAT", conflicts_with = "jsonl")]
    pub output_format: Option<String>,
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
    /// Use no colour
    #[arg(long)]
    no_color: bool,
}

/// `--debug`, which every subcommand takes. The top level declares it once for all of them.
pub fn debug_flag() -> clap::Arg {
    clap::Arg::new("debug")
        .short('d')
        .long("debug")
        .global(true)
        .action(clap::ArgAction::SetTrue)
        .help("Say why files, settings and servers are skipped, and begin with /debug on")
}

/// Claude Code lets some flags take several words. Here the flag is repeated before each further word
/// that can be nothing else, so that a prompt may still follow.
pub fn repeat_list_flags(words: &mut Vec<OsString>) {
    let is_rule = |word: &str| {
        let name =
            word.split_once('(').filter(|_| word.ends_with(')')).map_or(word, |(name, _)| name);
        name.starts_with("mcp__") && !name.contains(' ')
            || !praisonai_runtime::tools_known_as(name).is_empty()
            || name == "NotebookEdit"
    };
    let mut index = 1;
    while let [flag, _, next, ..] = &words[index.min(words.len())..] {
        let next = next.to_str().unwrap_or_default();
        let goes_on = match flag.to_str() {
            Some("--") => return,
            Some(
                "--allowedTools" | "--allowed-tools" | "--disallowedTools" | "--disallowed-tools",
            ) => is_rule(next),
            Some("--add-dir") => next.contains(['/', '.']) && Path::new(next).is_dir(),
            _ => false,
        };
        if goes_on {
            words.insert(index + 2, flag.clone());
        }
        index += 1;
    }
}

impl Flags {
    /// Loads the config with these flags on top.
    pub fn load(&self, environment: &Environment) -> Result<LoadedConfig, ConfigError> {
        LoadedConfig::load(environment, self.workspace.as_deref(), &self.overrides())
    }

    /// The settings that the given flags make.
    pub fn overrides(&self) -> Vec<Entry> {
        let mut overrides = Vec::new();
        for (flag, key, value) in self.with_values() {
            if !value.is_null() && value != json!([]) {
                overrides.push(Entry::new(key, value, flag));
            }
        }
        for (is_given, flag, key, value) in self.switches() {
            if is_given {
                overrides.push(Entry::new(key, value, flag));
            }
        }
        let for_launch = [
            Entry::launch_rules(Verdict::Allow, &self.allowed_tools, "--allowedTools"),
            Entry::launch_rules(Verdict::Deny, &self.disallowed_tools, "--disallowedTools"),
            Entry::launch_folders(&self.add_dir, "--add-dir"),
        ];
        overrides.extend(for_launch.into_iter().filter(|entry| entry.value != json!([])));
        overrides
    }

    /// Claude Code's names for tools stand for ours.
    fn tool_names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for name in &self.tools {
            match praisonai_runtime::tools_known_as(name) {
                [] => names.push(name.as_str()),
                own => names.extend(own),
            }
        }
        names
    }

    /// Each flag that takes a value, with the key that it sets and that value.
    fn with_values(&self) -> [(&'static str, &'static str, Value); 10] {
        let texts = [&self.system_prompt, &self.append_system_prompt].into_iter().flatten();
        let instructions = texts
            .filter(|text| !text.is_empty())
            .cloned()
            .reduce(|all, text| format!("{all}\n\n{text}"));
        [
            ("--model", "agent.model", json!(self.model)),
            ("--approval", "approval_mode", json!(self.approval)),
            ("--tools", "agent.tools", json!(self.tool_names())),
            ("--append-system-prompt", "agent.instructions", json!(instructions)),
            ("--max-steps", "agent.max_steps", json!(self.max_steps)),
            ("--max-cost", "agent.max_cost", json!(self.max_cost)),
            ("--reasoning", "agent.reasoning", json!(self.reasoning)),
            ("--trace-file", "trace_file", json!(self.trace_file)),
            ("--output-format", "output.format", json!(self.output_format)),
            ("--skills", "skills", json!(self.skills)),
        ]
    }

    /// Each flag that takes none: whether it is given, its name, its key and what it sets that to.
    fn switches(&self) -> [(bool, &'static str, &'static str, Value); 17] {
        let bypass = self.dangerously_skip_approval;
        [
            (bypass, "--dangerously-skip-approval", "approval_mode", json!("bypass")),
            (self.safe, "--safe", "approval_mode", json!("prompt")),
            (self.no_safe, "--no-safe", "approval_mode", json!("auto")),
            (self.trace, "--trace", "trace_enabled", json!(true)),
            (self.debug, "--debug", "debug", json!(true)),
            (self.lsp, "--lsp", "lsp_enabled", json!(true)),
            (self.no_lsp, "--no-lsp", "lsp_enabled", json!(false)),
            (self.acp, "--acp", "acp_enabled", json!(true)),
            (self.no_acp, "--no-acp", "acp_enabled", json!(false)),
            (self.jsonl, "--jsonl", "output.format", json!("jsonl")),
            (self.quiet, "--quiet", "output.quiet", json!(true)),
            (self.compact, "--compact", "output.compact", json!(true)),
            (self.no_checkpoints, "--no-checkpoints", "checkpoints.auto", json!(false)),
            (self.verbose, "--verbose", "output.verbose", json!(true)),
            (self.memory, "--memory", "memory", json!(true)),
            (self.no_rules, "--no-rules", "rules.auto", json!(false)),
            (self.no_color, "--no-color", "output.color", json!(false)),
        ]
    }
}
