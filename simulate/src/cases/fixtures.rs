//! The workspaces that a case can start in.

use std::path::Path;
use std::time::Duration;

use praisonai_workspace::shell::{Console, Ending, Job, Shell, Streams, SystemShell};
use praisonai_workspace::{Running, ToolError};

use crate::files::{WriteError, set_file};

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
const GIT_INIT: &str = "git init -q -b main && git config user.name praisonai && git config user.email praisonai@localhost \
    && git add -A && git commit -q --no-gpg-sign --no-verify -m 'Start'";

/// The values of the column `workspace_fixture`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Fixture {
    #[default]
    Empty,
    /// A few sample files.
    Seeded,
    /// The same files, committed to a new repository.
    Git,
    /// A small calculator with a test.
    PythonProject,
    /// The same calculator, pushed to a new private repository on GitHub.
    Github,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum FixtureError {
    #[error(transparent)]
    File(#[from] WriteError),
    #[error(transparent)]
    Shell(#[from] ToolError),
    #[error("`{command}` failed: {}", output.trim())]
    CommandFailed { command: String, output: String },
}

impl Fixture {
    /// Fills the empty folder `root`.
    pub(super) async fn create(self, root: &Path, shell: &SystemShell) -> Result<(), FixtureError> {
        let files = match self {
            Self::Empty => &[],
            Self::Seeded | Self::Git => SEEDED,
            Self::PythonProject | Self::Github => PYTHON,
        };
        for (path, content) in files {
            set_file(root, path, Some(content))?;
        }
        if matches!(self, Self::Git | Self::Github) {
            set_file(root, ".gitignore", Some("__pycache__/\n"))?;
            run_command(shell, root, GIT_INIT).await?;
        }
        if self == Self::Github {
            let name = format!("praisonai-test-{:08x}", fastrand::u32(..));
            let command = format!("gh repo create {name} --private --source . --push");
            run_command(shell, root, &command).await?;
        }
        Ok(())
    }
}

/// Runs one of our own commands, outside the sandbox, and gives its output.
pub(super) async fn run_command(
    shell: &SystemShell,
    root: &Path,
    command: &str,
) -> Result<String, FixtureError> {
    let job =
        Job::new(command, root, Duration::from_secs(120), Console::new(Streams::Output, 1 << 20));
    let running = Running::default();
    let finished = shell.run(job, running).await?;
    if finished.ending != Ending::Exit(0) {
        let command = command.to_owned();
        return Err(FixtureError::CommandFailed { command, output: finished.output });
    }
    Ok(finished.output)
}
