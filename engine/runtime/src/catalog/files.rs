//! A fuzzy search of the files under a folder, which can be broken off and taken up again. So a key is
//! answered at once in a tree of any size, and the matches get better over the next frames.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use nucleo_matcher::{Config, Matcher, Utf32Str};
use praisonai_tools::Workspace;

use super::{MAX_SUGGESTIONS, fuzzy};

/// More paths than this are not looked at.
const MAX_PATHS: usize = 1_000_000;
/// The clock is read after this many paths.
const BATCH: usize = 256;
/// After this long, a new search walks the folder again.
const WALK_LIFETIME: Duration = Duration::from_secs(5);

/// What orders the matches: the score, the depth or length, and the path's place in the walk.
type Rank = (Reverse<u16>, usize, usize);

pub(super) struct FileSearch {
    folder: String,
    began: Instant,
    /// Batches of paths from the thread that walks. It ends when this is dropped.
    walk: Receiver<Vec<String>>,
    paths: Vec<String>,
    query: String,
    /// How many of the paths have been matched against the query.
    matched: usize,
    best: BTreeSet<Rank>,
}

impl FileSearch {
    pub(super) fn start(workspace: Arc<Workspace>, folder: &str) -> Self {
        let (sender, walk) = channel();
        let located = workspace.locate(folder);
        std::thread::spawn(move || {
            let Ok(resolved) = located else { return };
            let mut names = workspace.names_under(&resolved).take(MAX_PATHS);
            loop {
                let batch: Vec<_> = names.by_ref().take(BATCH).collect();
                if batch.is_empty() || sender.send(batch).is_err() {
                    return;
                }
            }
        });
        Self {
            folder: folder.to_owned(),
            began: Instant::now(),
            walk,
            paths: Vec::new(),
            query: String::new(),
            matched: 0,
            best: BTreeSet::new(),
        }
    }

    /// Whether its paths can serve this query. They do while the user goes on with the same word.
    pub(super) fn is_good_for(&self, folder: &str, query: &str) -> bool {
        let is_same_word = query == self.query
            || (!query.is_empty() && query.chars().next() == self.query.chars().next());
        let is_underway = self.matched < self.paths.len() || !query.is_empty();
        self.folder == folder
            && ((is_same_word && is_underway) || self.began.elapsed() < WALK_LIFETIME)
    }

    /// Searches until the deadline, and says whether every path has been looked at.
    pub(super) fn go_on(&mut self, query: &str, deadline: Instant) -> bool {
        if query != self.query {
            query.clone_into(&mut self.query);
            self.matched = 0;
            self.best.clear();
        }
        let atom = fuzzy(query);
        let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
        let mut characters = Vec::new();
        while let Some(time_left) = deadline.checked_duration_since(Instant::now()) {
            if self.matched == self.paths.len() {
                match self.walk.recv_timeout(time_left) {
                    Ok(batch) => self.paths.extend(batch),
                    Err(error) => return error == RecvTimeoutError::Disconnected,
                }
            }
            for (index, path) in self.paths.iter().enumerate().skip(self.matched).take(BATCH) {
                if let Some(score) = atom.score(Utf32Str::new(path, &mut characters), &mut matcher)
                {
                    let depth = || path.trim_end_matches('/').matches('/').count();
                    let size = if query.is_empty() { depth() } else { path.len() };
                    self.best.insert((Reverse(score), size, index));
                    if self.best.len() > MAX_SUGGESTIONS {
                        self.best.pop_last();
                    }
                }
                self.matched += 1;
            }
        }
        false
    }

    /// The best matches so far.
    pub(super) fn best(&self) -> impl Iterator<Item = &str> {
        self.best.iter().map(|(.., index)| self.paths[*index].as_str())
    }
}
