//! Tells a command from a message, and takes it apart.

/// The name of the one command that is written without a slash.
pub(super) const SHELL: &str = "!";

/// A line that is a command.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct CommandLine<'a> {
    /// All of it, without the blanks around it.
    pub(crate) typed: &'a str,
    /// Without the slash.
    pub(crate) name: &'a str,
    pub(crate) arguments: &'a str,
}

impl<'a> CommandLine<'a> {
    /// `None` for a message. A line that begins with a path or a Markdown image is one.
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let typed = text.trim();
        if let Some(command) = typed.strip_prefix(SHELL)
            && !command.starts_with('[')
        {
            return Some(Self { typed, name: SHELL, arguments: command });
        }
        let rest = typed.strip_prefix('/')?;
        if rest.is_empty() {
            return Some(Self { typed, name: "help", arguments: "" });
        }
        let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let is_name = name.chars().all(|c| c.is_alphanumeric() || "-_:?".contains(c));
        if name.is_empty() || !is_name {
            return None;
        }
        Some(Self { typed, name, arguments: arguments.trim() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_split_into_its_name_and_arguments() {
        let table = [
            (" /model  gpt-4o ", "model", "gpt-4o"),
            ("/git:fix\ta\nb", "git:fix", "a\nb"),
            ("/", "help", ""),
            ("/?", "?", ""),
            ("!!ls -l", "!", "!ls -l"),
        ];
        for (text, name, arguments) in table {
            let line = CommandLine::parse(text).unwrap();
            assert_eq!((line.name, line.arguments), (name, arguments), "{text}");
        }
    }

    #[test]
    fn paths_images_and_plain_words_are_messages() {
        for text in ["/etc/hosts is wrong", "/ 2", "![shot](a.png)", "undo", "/a.txt"] {
            assert_eq!(CommandLine::parse(text), None, "{text}");
        }
    }
}
