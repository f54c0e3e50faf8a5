//! Tells a `sed` that only prints from one that may read, write or run what its script names.

use crate::permissions::judge::Word;

const PLAIN_OPTIONS: &[&str] = &["-n", "-E", "-r", "-nE", "-En", "-nr", "-rn", "--quiet"];
/// A script follows each of these.
const SCRIPT_OPTIONS: &[&str] = &["-e", "-ne"];

pub(super) fn only_prints(arguments: &[Word]) -> bool {
    let scripts = scripts(arguments);
    let is_plain = |(index, word): (usize, &Word)| {
        let value = word.value.as_str();
        if scripts.contains(&index) {
            return !word.expands() && is_printing_script(value);
        }
        !value.starts_with('-') || PLAIN_OPTIONS.contains(&value) || SCRIPT_OPTIONS.contains(&value)
    };
    arguments.iter().enumerate().all(is_plain)
}

/// The indexes of the arguments that are scripts.
pub(super) fn scripts(arguments: &[Word]) -> Vec<usize> {
    let follows_option =
        |index: &usize| SCRIPT_OPTIONS.contains(&arguments[index - 1].value.as_str());
    let mut scripts: Vec<usize> = (1..arguments.len()).filter(follows_option).collect();
    if scripts.is_empty() {
        scripts.extend(arguments.iter().position(|word| !word.value.starts_with('-')));
    }
    scripts
}

fn is_printing_script(script: &str) -> bool {
    let mut rest = script;
    while !rest.is_empty() {
        let Some(after) = after_step(rest) else { return false };
        rest = after;
    }
    true
}

/// Passes over one part of an address, or one command that only prints, skips or replaces.
fn after_step(script: &str) -> Option<&str> {
    let mut chars = script.chars();
    match chars.next()? {
        c if c.is_ascii_digit() || ",$+~!{}; pdq=".contains(c) => Some(chars.as_str()),
        '/' => after_delimiter(chars.as_str(), '/'),
        's' => {
            let delimiter = chars.next().filter(|c| "/|#,@:".contains(*c))?;
            let flags = after_delimiter(after_delimiter(chars.as_str(), delimiter)?, delimiter)?;
            Some(flags.trim_start_matches(['g', 'I']))
        }
        _ => None,
    }
}

fn after_delimiter(text: &str, delimiter: char) -> Option<&str> {
    let mut chars = text.chars();
    let mut open_brackets = 0_usize;
    loop {
        match chars.next()? {
            // Versions of sed disagree about a delimiter or a backslash between brackets.
            c if open_brackets > 0 && (c == delimiter || c == '\\') => return None,
            c if c == delimiter => return Some(chars.as_str()),
            '\\' => drop(chars.next()?),
            '[' if chars.as_str().trim_start_matches('^').starts_with(']') => return None,
            '[' => open_brackets += 1,
            ']' => open_brackets = open_brackets.saturating_sub(1),
            '\n' => return None,
            _ => {}
        }
    }
}
