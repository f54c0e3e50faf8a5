//! The glob of a search or a listing, in the ways that models write one.

use std::path::Path;

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

/// One pattern, or several between commas. One that begins with `!` leaves files out.
pub(crate) struct FileGlob {
    /// `None` if there are only patterns that leave out.
    wanted: Option<GlobSet>,
    unwanted: GlobSet,
}

impl FileGlob {
    pub(crate) fn new(text: &str) -> Result<Self, globset::Error> {
        let (mut wanted, mut unwanted) = (GlobSetBuilder::new(), GlobSetBuilder::new());
        for pattern in patterns(text) {
            if let Some(excluded) = pattern.strip_prefix('!') {
                let excluded = excluded.trim_end_matches('/');
                unwanted.add(compile(excluded, "")?).add(compile(excluded, "/**")?);
                continue;
            }
            wanted.add(compile(pattern, "")?);
            // Web frameworks have folders such as `[id]`.
            if pattern.contains('[') {
                wanted.add(compile(&pattern.replace('[', "[[]"), "")?);
            }
        }
        // A file's own name may have a comma.
        if !is_plain(text)
            && !text.trim_start().starts_with('!')
            && let Ok(whole) = compile(text, "")
        {
            wanted.add(whole);
        }
        let wanted = wanted.build()?;
        let wanted = if wanted.is_empty() { None } else { Some(wanted) };
        Ok(Self { wanted, unwanted: unwanted.build()? })
    }

    pub(crate) fn is_match(&self, relative: &Path) -> bool {
        self.wanted.as_ref().is_none_or(|wanted| wanted.is_match(relative))
            && !self.unwanted.is_match(relative)
    }
}

/// Whether it is one pattern, which says what is wanted.
pub(crate) fn is_plain(text: &str) -> bool {
    !text.starts_with('!') && patterns(text).len() <= 1
}

/// A comma between braces or brackets belongs to its pattern.
fn patterns(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let parts = text.split(|letter: char| {
        depth += i32::from("{[".contains(letter)) - i32::from("}]".contains(letter));
        depth <= 0 && letter == ','
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

/// As in an ignore file, a pattern without a slash matches a name at any depth.
fn compile(pattern: &str, ending: &str) -> Result<Glob, globset::Error> {
    let depth = if pattern.contains('/') { "" } else { "**/" };
    let pattern = format!("{depth}{}{ending}", pattern.trim_start_matches("./"));
    GlobBuilder::new(&pattern).literal_separator(true).build()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_is_read_as_it_is_meant() {
        for (text, matching, other) in [
            ("*.rs", "src/deep/a.rs", "a.py"),
            ("src/*.rs", "src/a.rs", "src/deep/a.rs"),
            ("./*.rs", "a.rs", "src/a.rs"),
            ("*.{py,ts}", "a.ts", "a.rs"),
            ("*.py, *.ts", "src/a.ts", "a.rs"),
            ("a,b.txt", "src/a,b.txt", "a,c.txt"),
            ("!*.md,!*.txt", "a.rs", "a.txt"),
            ("!*.txt", "a.rs", "src/a.txt"),
            ("*.rs,!tests/", "src/a.rs", "src/tests/a.rs"),
            ("app/[id]/*.tsx", "app/[id]/page.tsx", "app/x/page.tsx"),
            ("*.[ch]", "a.h", "a.o"),
        ] {
            let glob = FileGlob::new(text).unwrap();
            let outcomes = [matching, other].map(|path| glob.is_match(Path::new(path)));
            assert_eq!(outcomes, [true, false], "{text}");
        }
    }
}
