//! Reads the text of a patch, and finds one in a shell command.

pub(super) const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const END_OF_FILE: &str = "*** End of File";

/// What a patch does to one file.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Section {
    Add { path: String, content: String },
    Delete { path: String },
    Update { path: String, move_to: Option<String>, chunks: Vec<Chunk> },
}

/// Some lines, and what replaces them.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Chunk {
    /// Lines that come before it, in order, such as the head of its class and of its function.
    pub(super) headings: Vec<String>,
    /// The line that a unified diff's heading names. It is seldom exact.
    pub(super) near_line: Option<usize>,
    pub(super) old: Vec<String>,
    pub(super) new: Vec<String>,
    pub(super) is_at_end: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum SyntaxError {
    #[error(
        "a patch begins with the line `{BEGIN}`, and names each file with `*** Add File: PATH`, `*** Update File: PATH` or `*** Delete File: PATH`"
    )]
    NoFiles,
    #[error("the patch does not end with the line `{END}`, so it may have been cut off")]
    NoEnd,
    #[error("line {number} of the patch must begin with {expected}: {line}")]
    Line { number: usize, expected: &'static str, line: String },
}

pub(super) fn parse(patch: &str) -> Result<Vec<Section>, SyntaxError> {
    let mut sections = Vec::new();
    let mut has_ended = true;
    for (index, line) in patch.lines().enumerate() {
        // A line of context begins with a space, so only one in the first column is a marker.
        let marker = if has_ended { line.trim() } else { line.trim_end() };
        let named = |lead: &str| marker.strip_prefix(lead).map(|path| path.trim().to_owned());
        if marker == BEGIN || marker == END {
            has_ended = marker == END;
        } else if has_ended {
            // What stands around a patch, such as a here-document's delimiter, is no part of it.
        } else if let Some(path) = named("*** Add File:") {
            sections.push(Section::Add { path, content: String::new() });
        } else if let Some(path) = named("*** Delete File:") {
            sections.push(Section::Delete { path });
        } else if let Some(path) = named("*** Update File:") {
            sections.push(Section::Update { path, move_to: None, chunks: Vec::new() });
        } else if let Err(expected) = extend(sections.last_mut(), line) {
            return Err(SyntaxError::Line { number: index + 1, expected, line: line.to_owned() });
        }
    }
    match (sections.is_empty(), has_ended) {
        (true, _) => Err(SyntaxError::NoFiles),
        (_, false) => Err(SyntaxError::NoEnd),
        _ => Ok(sections),
    }
}

/// Adds a line to the section that it stands in, or says what it should have begun with.
fn extend(section: Option<&mut Section>, line: &str) -> Result<(), &'static str> {
    match section {
        Some(Section::Add { content, .. }) if line.starts_with('+') || line.is_empty() => {
            content.extend([line.get(1..).unwrap_or(""), "\n"]);
        }
        Some(Section::Add { .. }) if line.trim_end() == END_OF_FILE => {}
        Some(Section::Add { .. }) => return Err("`+`"),
        Some(Section::Update { move_to, chunks, .. }) => match line.strip_prefix("*** Move to:") {
            Some(path) => *move_to = Some(path.trim().to_owned()),
            None => extend_chunks(chunks, line)?,
        },
        _ if line.trim().is_empty() => {}
        _ => return Err("`*** Add File:`, `*** Update File:` or `*** Delete File:`"),
    }
    Ok(())
}

fn extend_chunks(chunks: &mut Vec<Chunk>, line: &str) -> Result<(), &'static str> {
    let heading = line.strip_prefix("@@");
    let has_lines = |chunk: &Chunk| !chunk.old.is_empty() || !chunk.new.is_empty();
    if chunks.last().is_none_or(|chunk| heading.is_some() && has_lines(chunk)) {
        chunks.push(Chunk::default());
    }
    let Some(chunk) = chunks.last_mut() else { return Ok(()) };
    if let Some(heading) = heading {
        let number = heading.strip_prefix(" -").and_then(|rest| rest.split([',', ' ']).next());
        chunk.near_line = number.and_then(|number| number.parse().ok()).or(chunk.near_line);
        let heading = heading.rsplit("@@").next().unwrap_or_default().trim();
        chunk.headings.extend(Some(heading.to_owned()).filter(|text| !text.is_empty()));
        return Ok(());
    }
    let text = line.get(1..).unwrap_or("").to_owned();
    match line.chars().next() {
        Some('+') => chunk.new.push(text),
        Some('-') => chunk.old.push(text),
        Some(' ') | None => {
            chunk.old.push(text.clone());
            chunk.new.push(text);
        }
        _ if line.trim_end() == END_OF_FILE => chunk.is_at_end = true,
        _ if line.starts_with("\\ No newline") => {}
        _ => return Err("a space, `+`, `-` or `@@`"),
    }
    Ok(())
}

/// The folder and the patch, if all that a command does is `apply_patch`, perhaps after one `cd`.
pub(crate) fn in_command(command: &str) -> Option<(String, String)> {
    let mut rest = command.trim();
    let mut folder = String::new();
    if rest.starts_with("cd ") {
        let (change, after) = rest.split_once("&&")?;
        let [_, target] = <[String; 2]>::try_from(shlex::split(change)?).ok()?;
        if change.contains(['$', '`', ';', '|', '&', '<', '>', '*', '\n']) {
            return None;
        }
        (folder, rest) = (target, after.trim_start());
    }
    let rest = rest.strip_prefix("apply_patch").or(rest.strip_prefix("applypatch"))?;
    let Some(document) = rest.trim_start().strip_prefix("<<") else {
        let [patch] = <[String; 1]>::try_from(shlex::split(rest)?).ok()?;
        return if patch.trim_start().starts_with(BEGIN) { Some((folder, patch)) } else { None };
    };
    // Even under a bare delimiter, a `$` in a patch is meant as it stands.
    let (opening, body) = document.split_once('\n')?;
    let [delimiter] =
        <[String; 1]>::try_from(shlex::split(opening.trim_start_matches('-'))?).ok()?;
    let mut lines = body.lines();
    let patch: Vec<_> = lines.by_ref().take_while(|line| line.trim_end() != delimiter).collect();
    if lines.next().is_none() { Some((folder, patch.join("\n"))) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_a_patch_only_if_it_does_nothing_else() {
        let patch = format!("{BEGIN}\n+$a\n{END}");
        for (command, folder) in [
            (format!("apply_patch <<'E'\n{patch}\nE\n"), Some("")),
            (format!("cd 'a b' && apply_patch <<E\n{patch}\nE"), Some("a b")),
            (format!("applypatch '{patch}'"), Some("")),
            (format!("apply_patch <<E && ls\n{patch}\nE"), None),
            (format!("apply_patch <<E\n{patch}\nE\nls"), None),
            (format!("cd $X && apply_patch <<E\n{patch}\nE"), None),
            (format!("apply_patch '{patch}'; ls"), None),
            ("apply_patch.sh".to_owned(), None),
        ] {
            assert_eq!(
                in_command(&command),
                folder.map(|folder| (folder.to_owned(), patch.clone())),
                "{command}"
            );
        }
    }

    #[test]
    fn a_patch_that_is_cut_off_or_misspelt_is_refused() {
        assert_eq!(parse("--- a\n+++ b"), Err(SyntaxError::NoFiles));
        assert_eq!(parse(&format!("{BEGIN}\n*** Add File: a\n+b")), Err(SyntaxError::NoEnd));
        let error = parse(&format!("{BEGIN}\n*** Update File: a\nb\n{END}")).unwrap_err();
        assert_eq!(
            error.to_string(),
            "line 3 of the patch must begin with a space, `+`, `-` or `@@`: b"
        );
    }
}
