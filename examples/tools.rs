//! Plans and applies a change, and looks up symbols, with no model and no engine.
#![allow(clippy::print_stdout)]

use std::sync::Arc;

use praisonai::*;
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let (folder, tools) = (tempfile::tempdir()?, Toolbox::builtin());
    let workspace =
        Arc::new(Workspace::open(folder.path(), Arc::new(SystemShell::new(std::env::vars_os())))?);

    // A plan changes nothing until its action is run.
    let policy = Arc::new(
        Policy::new(ApprovalMode::Auto, workspace.clone(), &tools).map_err(anyhow::Error::msg)?,
    );
    let planning = Planning { workspace: workspace.clone(), seen: Arc::default(), policy };
    let mut last = String::new();
    for (tool, arguments) in [
        ("write_file", json!({"path": "a.py", "content": "def main(): pass\n"})),
        ("lsp_list_symbols", json!({"path": "a.py"})),
    ] {
        let plan = tools.get(tool)?.plan(&serde_json::from_value(arguments)?, &planning)?;
        println!("{:?}", plan.preview);
        last = (plan.action)(Running::default()).await?.content;
    }
    anyhow::ensure!(last.contains("main"));
    Ok(())
}
