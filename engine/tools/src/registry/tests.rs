use std::sync::Arc;

use praisonai_state::{ApprovalMode, ToolSpec};
use praisonai_workspace::permissions::{Rule, Rules, Verdict};
use praisonai_workspace::shell::SystemShell;
use praisonai_workspace::{Access, Decision, Effect, Policy, ToolError};
use serde_json::{Map, Value};

use super::*;
use crate::{McpOrigin, Plan, Planning, Workspace};

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Stands in for a tool that a server has listed.
struct Listed {
    name: String,
    origin: McpOrigin,
}

impl Tool for Listed {
    fn name(&self) -> &str {
        &self.name
    }

    fn spec(&self) -> ToolSpec {
        unreachable!("no model is asked")
    }

    fn effect(&self) -> Effect {
        Effect::Execute
    }

    fn plan(&self, _: &Map<String, Value>, _: &Planning) -> Result<Plan, ToolError> {
        unreachable!("no call is planned")
    }

    fn mcp_origin(&self) -> Option<&McpOrigin> {
        Some(&self.origin)
    }
}

/// The built-in tools, a server `db` with two tools, and a server `github` that has listed none.
fn toolbox() -> Toolbox {
    let mut tools = Toolbox::builtin().with_server_names(["db", "github"]);
    tools.servers[0].has_listed = true;
    for tool in ["query", "wipe"] {
        let origin = McpOrigin { server: "db".to_owned(), tool: tool.to_owned() };
        tools.add(Arc::new(Listed { name: format!("mcp__db__{tool}"), origin }));
    }
    tools
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

fn joined<'a>(tools: impl IntoIterator<Item = &'a Arc<dyn Tool>>) -> String {
    tools.into_iter().map(|tool| tool.name()).collect::<Vec<_>>().join(" ")
}

const EVERYTHING: TurnFacts = TurnFacts {
    autonomy: true,
    has_skills: true,
    has_memory: true,
    read_only: false,
    runs_reads: false,
    knows_patches: false,
    is_attended: true,
    sub_agent: false,
};

/// The names of the known tools that are not on offer.
fn withheld(tools: &Toolbox, facts: TurnFacts) -> String {
    let offered = tools.offer(facts);
    joined(tools.iter().filter(|tool| offered.get(tool.name()).is_err()))
}

#[test]
fn a_name_is_a_tool_a_group_or_a_server() -> Outcome {
    for (name, expected) in [
        ("todo", "todo"),
        ("acp_create_file", "acp_create_file"),
        ("acp", "acp_edit_file acp_delete_file acp_create_file acp_execute_command"),
        ("basic", "read_file list_files write_file execute_command internet_search"),
        ("edit", "acp_edit_file"),
        ("lsp", "lsp_list_symbols lsp_find_definition lsp_find_references lsp_get_diagnostics"),
        ("search", "grep internet_search"),
        ("mcp__db", "mcp__db__query mcp__db__wipe"),
        ("mcp__db__*", "mcp__db__query mcp__db__wipe"),
        ("mcp__db__w*", "mcp__db__wipe"),
        ("mcp__github", ""),
        ("mcp__github__anything", ""),
    ] {
        assert_eq!(joined(toolbox().resolve(name)?), expected, "{name}");
    }
    Ok(())
}

#[test]
fn a_name_that_matches_nothing_is_an_error_with_a_suggestion() {
    for (name, expected, is_absent_server) in [
        ("tood", "unknown tool `tood`. Did you mean `todo`?", false),
        ("mcp_db", "unknown tool `mcp_db`. Did you mean `mcp__db`?", false),
        (
            "mcp__db__wip",
            "the MCP server db has no such tool: unknown tool `mcp__db__wip`. Did you mean `mcp__db__wipe`?",
            false,
        ),
        ("mcp__db_wipe", "the MCP server db has no such tool", false),
        ("mcp__db__x*", "the MCP server db has no such tool", false),
        (
            "mcp__bd__wipe",
            "`mcp__bd__wipe` names no configured MCP server. Did you mean `mcp__db`?",
            false,
        ),
        (
            "mcp__GitHub",
            "`mcp__GitHub` names no configured MCP server. Did you mean `mcp__github`?",
            false,
        ),
        (
            "mcp__gitlab",
            "`mcp__gitlab` names no configured MCP server. (configured: db, github)",
            true,
        ),
    ] {
        let error = toolbox().resolve(name).err().expect(name);
        assert!(error.to_string().starts_with(expected), "{error}");
        assert_eq!(error.is_absent_server(), is_absent_server, "{name}");
    }
}

#[test]
fn the_facts_of_a_turn_withhold_the_tools_that_do_not_apply() {
    for (facts, expected) in [
        (EVERYTHING, ""),
        (TurnFacts::default(), "ask_user load_skill remember delegate"),
        (TurnFacts { sub_agent: true, ..EVERYTHING }, "todo ask_user load_skill remember delegate"),
        (
            TurnFacts { read_only: true, autonomy: false, ..EVERYTHING },
            "write_file acp_edit_file acp_delete_file apply_patch execute_command task_output acp_create_file acp_execute_command \
             run_in_background delegate mcp__db__query mcp__db__wipe",
        ),
        (
            TurnFacts { read_only: true, runs_reads: true, autonomy: false, ..EVERYTHING },
            "write_file acp_edit_file acp_delete_file apply_patch acp_create_file run_in_background \
             delegate mcp__db__query mcp__db__wipe",
        ),
    ] {
        assert_eq!(withheld(&toolbox(), facts), expected);
    }
}

#[test]
fn disabling_a_tool_disables_what_works_in_its_name() {
    for (disabled, expected) in [
        ("write_file", "write_file apply_patch acp_create_file"),
        ("acp_create_file", "acp_create_file"),
        ("execute_command", "execute_command acp_execute_command run_in_background"),
        (
            "execute_command delegate",
            "execute_command task_output acp_execute_command run_in_background delegate",
        ),
        (
            "basic",
            "read_file list_files write_file apply_patch execute_command internet_search run_in_background",
        ),
        ("mcp__db", "mcp__db__query mcp__db__wipe"),
    ] {
        let mut tools = toolbox();
        tools.select(Selection { only: None, disabled: words(disabled) });
        assert_eq!(withheld(&tools, EVERYTHING), expected, "{disabled}");
    }
}

#[test]
fn a_selection_offers_only_what_it_names_in_the_usual_order() {
    for (only, expected) in [
        ("execute_command", "execute_command"),
        ("mcp__db todo grep", "grep todo mcp__db__query mcp__db__wipe"),
        ("task_output run_in_background", "task_output run_in_background"),
        (
            "acp execute_command",
            "acp_edit_file acp_delete_file execute_command acp_create_file acp_execute_command",
        ),
        ("", ""),
    ] {
        let mut tools = toolbox();
        tools.select(Selection { only: Some(words(only)), disabled: Vec::new() });
        assert_eq!(joined(tools.offer(EVERYTHING).iter()), expected, "{only}");
    }
}

fn rule(action: Verdict, pattern: &str) -> Rule {
    Rule { pattern: pattern.to_owned(), action }
}

/// What one rule makes of one call in `prompt` mode, with no tool on offer at all.
fn decide(rule: Rule, tool: &str, target: &str) -> Result<Decision, Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let mut workspace =
        Workspace::open(folder.path(), Arc::new(SystemShell::new(std::env::vars_os())))?;
    workspace.rules.configured = vec![rule];
    let mut tools = toolbox();
    tools.select(Selection { only: Some(Vec::new()), disabled: Vec::new() });
    let access = match tool {
        "execute_command" | "acp_execute_command" | "run_in_background" => Access::Command {
            command: target.to_owned(),
            cwd: workspace.locate("")?,
            unsandboxed: false,
        },
        "read_file" | "grep" => Access::Read(workspace.locate(target)?),
        "write_file" | "acp_create_file" => Access::Write(workspace.locate(target)?),
        _ => Access::Other(target.to_owned()),
    };
    let policy = Policy::new(ApprovalMode::Prompt, Arc::new(workspace), &tools)?;
    Ok(policy.decide(tools.get(tool)?.as_ref(), &access))
}

#[test]
fn a_deny_rule_holds_for_all_that_its_name_stands_for_and_no_more() -> Outcome {
    for (pattern, tool, target, is_denied) in [
        ("execute_command:rm *", "acp_execute_command", "rm a", true),
        ("execute_command:rm *", "execute_command", "ls", false),
        ("acp_execute_command", "execute_command", "ls", true),
        ("write_file", "acp_create_file", "a", true),
        ("execute_command", "run_in_background", "ls", true),
        ("run_in_background", "run_in_background", "ls", true),
        ("run_in_background", "execute_command", "ls", false),
        ("run_in_background:rm *", "execute_command", "rm a", true),
        ("read_file:private", "grep", "private/a", true),
        ("search", "internet_search", "a", true),
        ("search", "read_file", "a", false),
        ("todo", "todo", "", true),
        ("delegate:code*", "delegate", "code: write a", true),
        ("delegate:code*", "read_file", "code.py", false),
        ("mcp__db", "mcp__db__wipe", "{}", true),
        ("mcp__db:*drop*", "mcp__db__query", "drop table", true),
        ("mcp__db:*drop*", "execute_command", "git stash drop", false),
        ("mcp__db__wipe", "mcp__db__query", "{}", false),
    ] {
        let decision = decide(rule(Verdict::Deny, pattern), tool, target)?;
        assert_eq!(matches!(decision, Decision::Deny(_)), is_denied, "{pattern} for {tool}");
    }
    Ok(())
}

#[test]
fn an_allow_rule_for_one_tool_allows_only_it_and_its_twin() -> Outcome {
    for (pattern, tool, is_allowed) in [
        ("acp_execute_command:make *", "execute_command", true),
        ("run_in_background:make *", "run_in_background", true),
        ("run_in_background:make *", "execute_command", false),
        ("mcp__db", "execute_command", false),
    ] {
        let decision = decide(rule(Verdict::Allow, pattern), tool, "make all")?;
        assert_eq!(decision == Decision::Allow, is_allowed, "{pattern} for {tool}");
    }
    Ok(())
}

#[test]
fn a_turn_fails_for_a_name_that_its_server_turns_out_not_to_have() -> Outcome {
    let mut tools = toolbox();
    let mut rules = Rules::default();
    rules.configured =
        vec![rule(Verdict::Deny, "mcp__elsewhere"), rule(Verdict::Deny, "mcp__github__x")];
    rules.add(rule(Verdict::Allow, "mcp__db__gone:*"))?;
    tools.check_names(&rules)?;

    rules.add(rule(Verdict::Deny, "mcp__db__wip"))?;
    tools.check_names(&rules)?;
    assert_eq!(tools.saved_rule_warnings(&rules).len(), 1);
    rules.configured.push(rule(Verdict::Ask, "mcp__db__wip"));
    assert!(matches!(tools.check_names(&rules), Err(UnmatchedName::ConfiguredRule(_))));
    tools.select(Selection { only: None, disabled: words("mcp__db__wip") });
    assert!(matches!(tools.check_names(&rules), Err(UnmatchedName::Disabled(_))));
    Ok(())
}

#[test]
fn every_name_that_a_built_in_tool_declares_is_a_tool() -> Outcome {
    let tools = Toolbox::builtin();
    for tool in tools.iter() {
        tools.get(tool.rule_name())?;
        if let crate::Condition::Beside(companions) = tool.traits().condition {
            for name in companions {
                tools.get(name)?;
            }
        }
        assert_eq!(tools.resolve(tool.name())?.len(), 1, "{} names another tool too", tool.name());
    }
    Ok(())
}
