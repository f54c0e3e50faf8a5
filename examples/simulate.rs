//! Runs a script against the mock model.

use praisonai::{Options, Script, simulate};

const SCRIPT: &str = "
mock: {replies: [{fault: 429}, {content: Hi}]}
steps:
  - {action: submit, args: {content: hello}}
  - {action: wait, expected: {reply: Hi, events: [retry_scheduled]}}
";

fn main() -> anyhow::Result<()> {
    let outcome = simulate(&Script::parse("inline", SCRIPT)?, &Options::default(), &mut |_| {})?;
    anyhow::ensure!(outcome.is_success(), "{:?}", outcome.failures);
    Ok(())
}
