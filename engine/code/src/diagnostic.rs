//! An error or a warning in a source file.

use praisonai_state::words::excerpt;

const MESSAGE_CHARS: usize = 300;

/// How bad a problem is. Hints and other remarks are not reported at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The code is wrong.
    Error,
    /// The code may be wrong.
    Warning,
}

/// A problem that a language server or tree-sitter found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Where the problem starts. It counts from 0.
    pub line: usize,
    /// How bad it is.
    pub severity: Severity,
    /// What is wrong, in the server's own words.
    pub message: String,
}

impl Diagnostic {
    /// One line as a compiler prints it, such as `main.py:4: error: "x" is not defined`.
    pub fn describe(&self, path: &str) -> String {
        let severity = match self.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        };
        format!("{path}:{}: {severity}: {}", self.line + 1, excerpt(&self.message, MESSAGE_CHARS))
    }
}
