//! The search for faults. It runs random scripts with the invariants on, and shrinks one that
//! fails.

mod generate;

use std::panic::catch_unwind;

use serde_json::Value;

use crate::runner::{Options, simulate};
use crate::script::Script;

/// The lists of a script from which items are removed, as JSON pointers.
const SHRINKABLE: [&str; 3] = ["/steps", "/mock/replies", "/hooks"];
/// How many neighbouring items each pass removes at once. The last size comes twice, because one
/// removal often makes another possible.
const CHUNK_SIZES: [usize; 7] = [32, 16, 8, 4, 2, 1, 1];

/// A seed whose script breaks an invariant.
pub struct Finding {
    /// What went wrong, and at which step.
    pub failure: String,
    /// The smallest script that was found to fail in the same way, as YAML.
    pub script: String,
}

/// A script that fails.
struct Failing {
    script: Value,
    /// What scripts that fail in the same way have in common, such as the invariant's name.
    kind: Option<&'static str>,
    message: String,
}

/// Runs the script of one seed, and gives `None` if every invariant holds.
pub fn explore(seed: u64) -> Option<Finding> {
    let mut failing = run(generate::script(seed))?;
    for size in CHUNK_SIZES {
        for list in SHRINKABLE {
            failing = shrink(failing, list, size);
        }
    }
    let Failing { script, message, .. } = failing;
    // JSON is YAML too, if less pleasant to read.
    let script = serde_saphyr::to_string(&script).unwrap_or_else(|_| script.to_string());
    Some(Finding { failure: message, script })
}

/// Removes each chunk of a list, from the last to the first, unless the failure needs it.
fn shrink(mut failing: Failing, list: &str, size: usize) -> Failing {
    let length = failing.script.pointer(list).and_then(Value::as_array).map_or(0, Vec::len);
    for start in (0..length).step_by(size).rev() {
        let mut smaller = failing.script.clone();
        if let Some(Value::Array(items)) = smaller.pointer_mut(list) {
            items.drain(start..items.len().min(start + size));
        }
        if let Some(smaller) = run(smaller)
            && smaller.kind == failing.kind
        {
            failing = smaller;
        }
    }
    failing
}

fn run(script: Value) -> Option<Failing> {
    let text = script.to_string();
    let attempt = || -> Result<_, Box<dyn std::error::Error>> {
        Ok(simulate(&Script::parse("script", &text)?, &Options::default(), &mut |_| {})?)
    };
    let (kind, message) = match catch_unwind(attempt) {
        Ok(Ok(outcome)) => {
            let message = outcome.failures.into_iter().chain(outcome.errors).next()?;
            (outcome.halted_by, message)
        }
        Ok(Err(error)) => (Some("start"), error.to_string()),
        Err(_) => (Some("panic"), "The run: panic: see stderr".to_owned()),
    };
    Some(Failing { script, kind, message })
}
