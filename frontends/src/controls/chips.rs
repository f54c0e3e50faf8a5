//! Short labels that stand in the draft for a long paste or a dropped image.

use percent_encoding::percent_decode_str;
use praisonai_state::Catalog;
use praisonai_state::words::{counted, excerpt};

/// A paste with more lines or bytes than these becomes a chip.
const MAX_LINES: usize = 10;
const MAX_BYTES: usize = 1000;
const IMAGE_EXTENSIONS: [&str; 5] = [".png", ".jpg", ".jpeg", ".gif", ".webp"];
/// macOS puts this before the AM or PM in a screenshot's name. On its way it may become a plain space.
const NARROW_SPACE: char = '\u{202f}';

/// The chips of this launch. They are kept, so that a label that is yanked or undone back still works.
#[derive(Default)]
pub(super) struct Chips(Vec<Chip>);

struct Chip {
    label: String,
    text: String,
}

/// Whether a text, by its form alone, is the path of an image as a terminal drops it.
pub(crate) fn looks_like_image(text: &str) -> bool {
    let path = text.trim().trim_matches(['\'', '"']);
    let is_absolute = path.starts_with("~/")
        || path.starts_with("file://")
        || (path.starts_with('/') && path[1..].contains('/'))
        || text.starts_with("'/");
    is_absolute && has_image_extension(path)
}

fn has_image_extension(path: &str) -> bool {
    let path = path.to_lowercase();
    IMAGE_EXTENSIONS.iter().any(|extension| path.ends_with(extension))
}

impl Chips {
    /// What goes into the draft for a paste.
    pub(super) fn for_paste(&mut self, text: &str, catalog: &dyn Catalog) -> String {
        if let Some(paths) = image_paths(text, catalog) {
            return paths.iter().map(|path| self.add_image(path) + " ").collect();
        }
        let lines = text.lines().count();
        if lines <= MAX_LINES && text.len() <= MAX_BYTES {
            return text.to_owned();
        }
        let size = if lines > 1 {
            counted(lines, "line")
        } else {
            counted(text.chars().count(), "character")
        };
        self.add("Pasted", &size, text.to_owned())
    }

    fn add_image(&mut self, path: &str) -> String {
        let name = excerpt(path.rsplit('/').next().unwrap_or(path), 40);
        let quote = if path.contains('"') { '\'' } else { '"' };
        self.add("Image", &name, format!("@{quote}{path}{quote}"))
    }

    fn add(&mut self, kind: &str, about: &str, text: String) -> String {
        let label = format!("[{kind} #{}: {about}]", self.0.len() + 1);
        self.0.push(Chip { label: label.clone(), text });
        label
    }

    /// The draft with each chip's text in the place of its label.
    pub(super) fn expand(&self, draft: &str) -> String {
        let mut expanded = String::new();
        let mut rest = draft;
        while let Some(start) = rest.find('[') {
            expanded += &rest[..start];
            let chip = self.0.iter().find(|chip| rest[start..].starts_with(&chip.label));
            let (label, text) = chip.map_or(("[", "["), |chip| (&chip.label, &chip.text));
            // A mention counts only at the start of a word.
            if label.starts_with("[Image")
                && !expanded.is_empty()
                && !expanded.ends_with(char::is_whitespace)
            {
                expanded.push(' ');
            }
            expanded += text;
            rest = &rest[start + label.len()..];
        }
        expanded + rest
    }

    /// A message that comes back to the draft, with its chips again.
    pub(super) fn collapse(&self, message: &str) -> String {
        self.0.iter().fold(message.to_owned(), |text, chip| text.replace(&chip.text, &chip.label))
    }

    /// The text without the label that it ends in, if it ends in one.
    pub(super) fn without_last<'a>(&self, text: &'a str) -> Option<&'a str> {
        self.0.iter().find_map(|chip| text.strip_suffix(&chip.label))
    }
}

/// The images that a paste names, if it is nothing else. Each path may be bare, quoted, escaped or a URL.
fn image_paths(text: &str, catalog: &dyn Catalog) -> Option<Vec<String>> {
    let text = text.trim();
    if text.len() > 8 * MAX_BYTES || !has_image_extension(text.trim_end_matches(['\'', '"'])) {
        return None;
    }
    let find = |written: &str| {
        let path = match written.strip_prefix("file://") {
            Some(url) => percent_decode_str(url.trim_start_matches("localhost"))
                .decode_utf8()
                .ok()?
                .into_owned(),
            None => written.to_owned(),
        };
        let narrow = ["AM", "PM"].iter().fold(path.clone(), |path, half| {
            path.replace(&format!(" {half}"), &format!("{NARROW_SPACE}{half}"))
        });
        let plain = path.replace(NARROW_SPACE, " ");
        [path, narrow, plain]
            .into_iter()
            .find(|path| has_image_extension(path) && catalog.has_file(path))
    };
    match find(text) {
        Some(path) => Some(vec![path]),
        None => shlex::split(text)?.iter().map(|word| find(word)).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::controls::menu::tests::FixedCatalog;

    #[test]
    fn a_long_paste_is_one_label_that_expands_once() {
        let mut chips = Chips::default();
        let text = "[Pasted #1: 11 lines]\n".repeat(11);
        assert_eq!(chips.for_paste("a\nb", &FixedCatalog), "a\nb");
        assert_eq!(chips.for_paste(&text, &FixedCatalog), "[Pasted #1: 11 lines]");
        let message = chips.expand("[x] [Pasted #1: 11 lines]!");
        assert_eq!(message, format!("[x] {text}!"));
        assert_eq!(chips.collapse(&message), "[x] [Pasted #1: 11 lines]!");
    }

    #[test]
    fn an_image_is_found_however_its_path_is_written() {
        for written in [
            "/s/Shot 1\u{202f}PM.png",
            "/s/Shot\\ 1\u{202f}PM.png ",
            "'/s/Shot 1 PM.png'",
            "\"/s/Shot 1\u{202f}PM.png\"\n",
            "file:///s/Shot%201%E2%80%AFPM.png",
        ] {
            let mut chips = Chips::default();
            let draft = format!("see{}", chips.for_paste(written, &FixedCatalog));
            assert_eq!(chips.expand(&draft), "see @\"/s/Shot 1\u{202f}PM.png\" ", "{written}");
        }
        assert_eq!(Chips::default().for_paste("/s/other.png", &FixedCatalog), "/s/other.png");
    }
}
