//! The workspaces that a case can start in.

use std::path::Path;
use std::time::Duration;

use praisonai_workspace::Running;
use praisonai_workspace::shell::{Ending, Job, Shell, SystemShell};

use crate::stage::put;

pub(super) const FIXTURES: &[&str] = &["empty", "seeded", "git", "python_project", "github"];

const SEEDED: &[(&str, &str)] = &[
    ("README.md", "# Sample project\n\nA small project to test an agent on.\n"),
    (
        "main.py",
        "DEBUG = False\n\n\ndef main():\n    greeting = \"Hello\"\n    print(greeting)\n\n\nif __name__ == \"__main__\":\n    main()\n",
    ),
    ("config.json", "{\"name\": \"sample\", \"version\": \"1.0.0\"}\n"),
    ("src/__init__.py", ""),
    ("tests/__init__.py", ""),
];
const PYTHON: &[(&str, &str)] = &[
    ("README.md", "# Calculator\n\nAdds and multiplies. See [the guide](docs/gide.md).\n"),
    (
        "main.py",
        "from utils import add, multiply\n\nif __name__ == \"__main__\":\n    print(add(2, 3), multiply(2, 3))\n",
    ),
    (
        "utils.py",
        "def add(a, b):\n    return a + b\n\n\ndef multiply(a, b):\n    return a * b\n\n\nclass Calculator:\n    def total(self, numbers):\n        result = 0\n        for number in numbers:\n            result = add(result, number)\n        return result\n",
    ),
    ("requirements.txt", "pytest\n"),
    (
        "tests/test_utils.py",
        "from utils import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n",
    ),
];
const INIT: &str = "git init -q -b main && git config user.name praisonai && git config user.email praisonai@localhost \
    && git add -A && git commit -q --no-gpg-sign --no-verify -m 'Start'";

/// Runs one of our own commands, and gives its output.
pub(super) async fn run(shell: &SystemShell, root: &Path, command: &str) -> Result<String, String> {
    let job = Job {
        command: command.to_owned(),
        cwd: root.to_owned(),
        timeout: Duration::from_secs(120),
        sandbox: None,
        keep: 1 << 20,
    };
    let finished = shell
        .run(job, Running { cancel: Default::default(), show: std::sync::Arc::new(drop) })
        .await?;
    if finished.ending == Ending::Exit(0) {
        Ok(finished.output)
    } else {
        Err(format!("`{command}` failed: {}", finished.output.trim()))
    }
}

pub(super) async fn furnish(fixture: &str, root: &Path, shell: &SystemShell) -> Result<(), String> {
    let files = match fixture {
        "seeded" | "git" => SEEDED,
        "python_project" | "github" => PYTHON,
        _ => &[],
    };
    files.iter().try_for_each(|(path, content)| put(root, path, Some(content)))?;
    if ["git", "github"].contains(&fixture) {
        put(root, ".gitignore", Some("__pycache__/\n"))?;
        run(shell, root, INIT).await?;
    }
    if fixture == "github" {
        let name = format!("praisonai-test-{:08x}", fastrand::u32(..));
        run(shell, root, &format!("gh repo create {name} --private --source . --push")).await?;
    }
    Ok(())
}
