//! Paths as URIs, and back.

use std::path::{Path, PathBuf};

use ls_types::Uri;
use url::Url;

use super::LspError;

pub(super) fn from_path(path: &Path) -> Result<Uri, LspError> {
    let bad_path = || LspError::BadPath(path.to_owned());
    // `Url` keeps bytes that are not UTF-8, but leaves a few characters unescaped that `Uri`
    // refuses, such as brackets.
    let url = Url::from_file_path(path).map_err(|()| bad_path())?;
    url.as_str().parse().ok().or_else(|| Uri::from_file_path(path)).ok_or_else(bad_path)
}

/// `None` unless it names a local file. It takes text, because servers send spaces and other
/// characters unescaped, which a `Uri` cannot hold.
pub(super) fn to_path(uri: &str) -> Option<PathBuf> {
    let url = Url::parse(uri).ok()?;
    if url.scheme() != "file" {
        return None;
    }
    url.to_file_path().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_escaped_and_comes_back_the_same() {
        for (path, expected) in [
            ("/a/b.py", "file:///a/b.py"),
            ("/a b/é#1%.py", "file:///a%20b/%C3%A9%231%25.py"),
            ("/app/[id].tsx", "file:///app/%5Bid%5D.tsx"),
        ] {
            let uri = from_path(Path::new(path)).unwrap();
            assert_eq!(uri.as_str(), expected);
            assert_eq!(to_path(uri.as_str()), Some(path.into()));
        }
    }

    #[test]
    fn only_a_local_file_has_a_path_however_it_is_spelt() {
        for (uri, path) in [
            ("file:/a/b.py", Some("/a/b.py")),
            ("file://localhost/a/b.py", Some("/a/b.py")),
            ("file:///a b/[é].py", Some("/a b/[é].py")),
            ("file://elsewhere/a.py", None),
            ("deno:/asset/lib.d.ts", None),
            ("", None),
        ] {
            assert_eq!(to_path(uri), path.map(PathBuf::from), "{uri}");
        }
    }
}
