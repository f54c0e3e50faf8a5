//! Turns Claude Code's permission rules, such as `Bash(git log:*)`, into ours.

use std::path::Path;

use praisonai_runtime::tools_known_as;
use praisonai_workspace::permissions::{BY_SEGMENTS, Rule, Verdict};

/// Why a rule has no counterpart. Each message follows the rule.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Untranslated {
    #[error("names a tool that praisonai does not have")]
    UnknownTool,
    #[error("grants nothing in Claude Code either")]
    GrantsNothing,
    #[error("cannot be read")]
    Malformed,
}

/// Where the paths in a rule start.
#[derive(Clone, Copy)]
pub(super) struct Anchors<'a> {
    /// What `/x` starts from.
    pub(super) settings: &'a Path,
    /// What `x` starts from.
    pub(super) current: &'a Path,
    /// What our own relative rules start from.
    pub(super) workspace: &'a Path,
}

/// The patterns that together mean what the rule does.
pub(super) fn translate(
    written: &str,
    action: Verdict,
    anchors: Anchors<'_>,
) -> Result<Vec<String>, Untranslated> {
    let (tool, argument) = match written.trim().split_once('(') {
        Some((tool, rest)) => (tool.trim(), rest.strip_suffix(')').ok_or(Untranslated::Malformed)?),
        None => (written.trim(), ""),
    };
    let is_allow = action == Verdict::Allow;
    let patterns = match (tool, argument.trim()) {
        ("*" | "mcp__*", _) if is_allow => return Err(Untranslated::GrantsNothing),
        ("*", _) => Rule::kinds().map(|kind| format!("{kind}:*")).collect(),
        (server, "" | "*") if server.starts_with("mcp__") => {
            if server.trim_end_matches('*').contains('*') {
                return Err(Untranslated::Malformed);
            }
            vec![server.to_owned()]
        }
        ("Bash", "" | "*") => every_use(tool),
        ("Bash", command) => vec![format!("command:{}", command_glob(command))],
        ("Read", "" | "*") if !is_allow => vec!["read_file:*".to_owned()],
        ("Edit", "" | "*") => vec!["write:*".to_owned()],
        (_, "" | "*") => every_use(tool),
        ("Read", path) => vec![format!("read:{}", path_glob(path, action, anchors)?)],
        ("Edit", path) => vec![format!("write:{}", path_glob(path, action, anchors)?)],
        // Claude Code never looks at these. Whoever wrote a restriction meant it all the same.
        ("Write" | "MultiEdit" | "NotebookEdit" | "Glob" | "Grep", _) if is_allow => {
            return Err(Untranslated::GrantsNothing);
        }
        ("Write" | "MultiEdit" | "NotebookEdit", path) => {
            vec![format!("write:{}", path_glob(path, action, anchors)?)]
        }
        ("Glob" | "Grep", path) => vec![format!("read:{}", path_glob(path, action, anchors)?)],
        ("WebFetch", domain) => {
            let host = domain.strip_prefix("domain:").ok_or(Untranslated::Malformed)?;
            let host = with_stars(&host.trim().trim_end_matches('.').to_lowercase());
            vec![format!("web_fetch:{{{host},{host}:*}}")]
        }
        ("Agent" | "Task", name) => vec![format!("delegate:{}: *", with_stars(name))],
        ("Skill", name) => {
            let name = name.trim_start_matches('/').trim_end_matches(" *").trim_end_matches(":*");
            vec![format!("load_skill:{}", with_stars(name))]
        }
        _ if tool.starts_with("mcp__") || !tools_known_as(tool).is_empty() => {
            return Err(Untranslated::Malformed);
        }
        _ => Vec::new(),
    };
    let is_sound = |pattern: &String| Rule::allow(pattern).check_syntax().is_ok();
    if patterns.is_empty() {
        Err(Untranslated::UnknownTool)
    } else if patterns.iter().all(is_sound) {
        Ok(patterns)
    } else {
        Err(Untranslated::Malformed)
    }
}

/// A rule for `command` would cover the tools of MCP servers too, so even `Bash` is named by its tools.
fn every_use(tool: &str) -> Vec<String> {
    tools_known_as(tool).iter().map(|own| format!("{own}:*")).collect()
}

/// A glob in which only the text's stars are special.
fn with_stars(text: &str) -> String {
    let mut parts: Vec<_> = text.split('*').map(globset::escape).collect();
    let last = parts.len() - 1;
    // Two stars in a row would mean something else to a glob.
    let mut index = 0;
    parts.retain(|part| {
        index += 1;
        !part.is_empty() || index == 1 || index - 1 == last
    });
    parts.join("*")
}

fn command_glob(command: &str) -> String {
    let command = command.replace("\\(", "(").replace("\\)", ")");
    match command.strip_suffix(":*") {
        Some(start) => format!("{} *", with_stars(start.trim_end())),
        None => with_stars(&command),
    }
}

/// A gitignore pattern as a glob.
fn path_glob(written: &str, action: Verdict, anchors: Anchors<'_>) -> Result<String, Untranslated> {
    if written.starts_with('!') {
        return Err(Untranslated::Malformed);
    }
    let glob = written.replace("\\ ", " ").replace("\\(", "(").replace("\\)", ")");
    let under = |folder: &Path, rest: &str| {
        let folder = folder.strip_prefix(anchors.workspace).unwrap_or(folder);
        Path::new(&globset::escape(&folder.to_string_lossy())).join(rest).display().to_string()
    };
    let glob = if let Some(rest) = glob.strip_prefix("//") {
        format!("/{rest}")
    } else if glob.starts_with("~/") {
        glob
    } else if let Some(rest) = glob.strip_prefix('/') {
        under(anchors.settings, rest)
    } else {
        let rest = glob.trim_start_matches("./");
        let name = rest.strip_suffix("/**").filter(|_| action != Verdict::Allow).unwrap_or(rest);
        if name.trim_end_matches('/').contains('/') || name == "**" {
            under(anchors.current, rest)
        } else {
            under(anchors.current, &format!("**/{name}"))
        }
    };
    // A folder covers what is in it. Named by itself, it cannot be listed or moved either.
    let folder = glob.strip_suffix("/**").filter(|folder| !folder.is_empty() && *folder != "~");
    Ok(format!("{BY_SEGMENTS}{}", folder.unwrap_or(&glob)))
}

#[cfg(test)]
mod tests {
    use praisonai_fuzz::{babble, rounds};

    use super::*;

    fn translated(written: &str, action: Verdict) -> Result<String, Untranslated> {
        let (top, workspace) = (Path::new("/top"), Path::new("/top/app"));
        let anchors = Anchors { settings: top, current: workspace, workspace };
        translate(written, action, anchors).map(|patterns| patterns.join(" | "))
    }

    #[test]
    fn each_kind_of_rule_has_its_meaning() {
        for (written, expected) in [
            ("Bash(git log:*)", "command:git log *"),
            ("Bash(git * main)", "command:git * main"),
            ("Bash(ls [a]?)", "command:ls [[]a[]][?]"),
            ("Bash(a:*b**)", "command:a:*b*"),
            ("Read(.env)", "read:(glob)**/.env"),
            ("Read(./payroll/**)", "read:(glob)**/payroll"),
            ("Read(src/*.ts)", "read:(glob)src/*.ts"),
            ("Edit(/docs/**)", "write:(glob)/top/docs"),
            ("Edit(/app/a)", "write:(glob)/top/app/a"),
            ("Read(//etc/**)", "read:(glob)/etc"),
            ("Read(~/.ssh/*)", "read:(glob)~/.ssh/*"),
            ("Write(a/b)", "write:(glob)a/b"),
            ("WebFetch(domain:*.X.test)", "web_fetch:{*.x.test,*.x.test:*}"),
            ("WebSearch", "internet_search:*"),
            ("Agent(review)", "delegate:review: *"),
            ("mcp__shop__*", "mcp__shop__*"),
        ] {
            assert_eq!(translated(written, Verdict::Deny).as_deref(), Ok(expected), "{written}");
        }
        assert_eq!(translated("Edit(src/**)", Verdict::Allow).as_deref(), Ok("write:(glob)src"));
    }

    #[test]
    fn what_has_no_counterpart_says_why() {
        for (written, action, expected) in [
            ("PowerShell(rm *)", Verdict::Deny, Untranslated::UnknownTool),
            ("Bash(rm", Verdict::Deny, Untranslated::Malformed),
            ("Read([a)", Verdict::Deny, Untranslated::Malformed),
            ("WebFetch(x.test)", Verdict::Deny, Untranslated::Malformed),
            ("Write(src/**)", Verdict::Allow, Untranslated::GrantsNothing),
            ("*", Verdict::Allow, Untranslated::GrantsNothing),
        ] {
            assert_eq!(translated(written, action), Err(expected), "{written}");
        }
    }

    #[test]
    fn fuzz_a_rule_for_one_tool_never_grants_another() {
        for mut random in rounds(5000) {
            let inside =
                babble(&mut random, "*¦**¦/¦//¦./¦../¦~¦:¦:*¦(¦)¦[¦]¦{¦,¦\\¦!¦ ¦é¦a¦domain:", 6);
            for (tool, ours) in [
                ("Bash", "command:"),
                ("Read", "read:"),
                ("Edit", "write:"),
                ("WebFetch", "web_fetch:"),
            ] {
                let written = format!("{tool}(x{inside})");
                let patterns = translated(&written, Verdict::Allow).unwrap_or(ours.to_owned());
                assert!(
                    patterns.split(" | ").all(|it| it.starts_with(ours)),
                    "{written}: {patterns}"
                );
            }
        }
    }
}
