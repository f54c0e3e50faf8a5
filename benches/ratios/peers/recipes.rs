//! How each agent is set up and started, with its telemetry and its updates off.

/// How to run one agent. In its config and variables, `URL` and `WORK` stand for the provider and the workspace.
pub struct Recipe {
    pub one_shot: &'static [&'static str],
    /// The arguments that open its terminal, and what shows that it is ready.
    pub interactive: Option<(&'static [&'static str], &'static str)>,
    pub config: (&'static str, &'static str),
    pub variables: &'static [(&'static str, &'static str)],
    /// Its tool for commands, and the flags with which that runs unasked.
    pub shell: Option<(&'static str, &'static [&'static str])>,
}

pub const OURS: Recipe = Recipe {
    one_shot: &[],
    interactive: Some((&[], "❯")),
    config: (".praisonai/config.yaml", "agent: {base_url: 'URL/v1', model: gpt-4o-mini}"),
    variables: &[],
    shell: Some(("execute_command", &["--approval", "auto"])),
};

pub const AICHAT: Recipe = Recipe {
    one_shot: &[],
    interactive: Some((&[], ">")),
    config: (
        ".config/aichat/config.yaml",
        "model: local:gpt-4o-mini
clients: [{type: openai-compatible, name: local, api_base: 'URL/v1', models: [{name: gpt-4o-mini}]}]",
    ),
    variables: &[],
    shell: None,
};

pub const CODEX: Recipe = Recipe {
    one_shot: &["exec"],
    interactive: Some((&["--no-daemon"], "Ask Codex")),
    config: (
        ".codex/config.toml",
        "model = 'gpt-6-sol'
model_provider = 'local'
model_providers.local = { name = 'local', base_url = 'URL/v1', wire_api = 'responses' }
projects.'WORK'.trust_level = 'trusted'
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { apps = false, plugins = false, daemon_updates = false }",
    ),
    variables: &[],
    shell: None,
};

pub const CLAUDE: Recipe = Recipe {
    one_shot: &["-p"],
    interactive: Some((&[], "❯")),
    config: (
        ".claude.json",
        r#"{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["sk-none"]},
"projects": {"WORK": {"hasTrustDialogAccepted": true}}}"#,
    ),
    variables: &[
        ("ANTHROPIC_API_KEY", "sk-none"),
        ("ANTHROPIC_BASE_URL", "URL"),
        ("DISABLE_AUTOUPDATER", "1"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ],
    shell: Some(("Bash", &["--allowedTools", "Bash", "--permission-mode", "acceptEdits"])),
};

pub const JCODE: Recipe = Recipe {
    one_shot: &["--no-update", "--provider-profile", "local", "run"],
    // Its terminal would leave a server running.
    interactive: None,
    config: (
        ".jcode/config.toml",
        "provider = { default_provider = 'local', default_model = 'gpt-4o-mini' }
features.memory = false
[providers.local]
type = 'openai-compatible'
base_url = 'URL/v1'
api_key_env = 'OPENAI_API_KEY'
default_model = 'gpt-4o-mini'
models = [{ id = 'gpt-4o-mini', context_window = 128000 }]",
    ),
    variables: &[
        ("JCODE_NO_TELEMETRY", "1"),
        ("JCODE_NO_AUTO_UPDATE", "1"),
        ("JCODE_DISABLE_PRICING_REFRESH", "1"),
    ],
    shell: Some(("bash", &[])),
};
