//! Builds regular expressions in the plain dialect that Seatbelt reads. It has no flags, no
//! non-capturing groups and no named classes.

use std::path::Path;

/// Any number of folders.
pub(super) const AT_ANY_DEPTH: &str = "(.*/)?";
/// The end of a name, and whatever is below it.
pub(super) const AND_BELOW: &str = "(/.*)?$";

/// Matches exactly this text.
pub(super) fn text(text: &str) -> String {
    text.chars().map(character).collect()
}

fn character(character: char) -> String {
    if r"\.+*?()|[]{}^$".contains(character) { format!("\\{character}") } else { character.into() }
}

/// Matches the start of every path inside a folder.
pub(super) fn inside(folder: &Path) -> String {
    format!("^{}/", text(folder.to_string_lossy().trim_end_matches('/')))
}

/// Matches any of these lower-case names, in either case, as the usual file system does.
pub(super) fn names(names: &[&str]) -> String {
    let either_case = |letter: char| {
        if letter.is_ascii_lowercase() {
            format!("[{letter}{}]", letter.to_ascii_uppercase())
        } else {
            character(letter)
        }
    };
    let names: Vec<String> =
        names.iter().map(|name| name.chars().map(either_case).collect()).collect();
    format!("({})", names.join("|"))
}

/// Matches what a rule's glob does, where a `*` also matches a slash and a backslash is no escape.
/// It gives `None` if a bracket or a brace is left open.
pub(super) fn glob(glob: &str) -> Option<String> {
    let mut pattern = String::new();
    let mut open_braces = 0;
    let mut rest = glob;
    while let Some(first) = rest.chars().next() {
        let starts_name = pattern.is_empty() || pattern.ends_with(['/', '(', '|']);
        if starts_name && let Some(after) = rest.strip_prefix("**/") {
            pattern += AT_ANY_DEPTH;
            rest = after.trim_start_matches("**/");
            continue;
        }
        rest = &rest[first.len_utf8()..];
        match first {
            '*' => {
                pattern += ".*";
                rest = rest.trim_start_matches('*');
            }
            '?' => pattern.push('.'),
            '[' => pattern += &class(&mut rest)?,
            '{' => {
                open_braces += 1;
                pattern.push('(');
            }
            ',' if open_braces > 0 => {
                // A glob ignores an alternative that is empty.
                if !pattern.ends_with(['(', '|']) && !rest.starts_with([',', '}']) {
                    pattern.push('|');
                }
            }
            '}' if open_braces > 0 => {
                open_braces -= 1;
                pattern.push(')');
            }
            other => pattern += &character(other),
        }
    }
    if open_braces == 0 { Some(pattern) } else { None }
}

/// Takes a class off the start of `rest`, which follows its `[`.
fn class(rest: &mut &str) -> Option<String> {
    let is_negated = rest.starts_with(['!', '^']);
    let text = &rest[usize::from(is_negated)..];
    // The first member may be a closing bracket.
    let (end, _) = text.char_indices().skip(1).find(|(_, member)| *member == ']')?;
    let members = &text[..end];
    *rest = &text[end + 1..];

    let is_plain = |member: char| member.is_ascii_alphanumeric() || "-_.".contains(member);
    if members.chars().all(is_plain) {
        return Some(format!("[{}{members}]", if is_negated { "^" } else { "" }));
    }
    // Dialects differ on what is special in a class, so such members are written as alternatives.
    if !is_negated && !members.contains('-') {
        let members: Vec<String> = members.chars().map(character).collect();
        return Some(format!("({})", members.join("|")));
    }
    Some(format!("[{}{}]", if is_negated { "^" } else { "" }, members.replace('\\', r"\\")))
}
