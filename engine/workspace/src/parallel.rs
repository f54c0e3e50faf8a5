//! Works through a walk of files on every core.
//!
//! The threads are its own. A pool that also runs simulations would start one inside another.

use std::num::NonZeroUsize;
use std::thread;

use parking_lot::Mutex;

/// How many items a thread takes at a time. No thread is started for fewer.
const BATCH: usize = 16;

/// Like `filter_map`, and in the same order. Each thread gets its own function from `worker`. Every
/// item that is taken is worked on, so `items` may end early once enough has been found.
pub fn filter_map_in_parallel<Item: Send, Found: Send, Work: FnMut(Item) -> Option<Found>>(
    items: impl Iterator<Item = Item> + Send,
    worker: impl Fn() -> Work + Sync,
) -> Vec<Found> {
    let mut items = items.fuse();
    let first: Vec<Item> = items.by_ref().take(BATCH).collect();
    if first.len() < BATCH {
        return first.into_iter().filter_map(worker()).collect();
    }
    let waiting = Mutex::new(first.into_iter().chain(items).enumerate());
    let found = Mutex::new(Vec::new());
    let work_to_the_end = || {
        let mut work = worker();
        loop {
            let batch: Vec<_> = waiting.lock().by_ref().take(BATCH).collect();
            if batch.is_empty() {
                return;
            }
            for (index, item) in batch {
                if let Some(result) = work(item) {
                    found.lock().push((index, result));
                }
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..thread::available_parallelism().map_or(1, NonZeroUsize::get) {
            scope.spawn(work_to_the_end);
        }
        work_to_the_end();
    });
    let mut found = found.into_inner();
    found.sort_unstable_by_key(|(index, _)| *index);
    found.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_the_order_of_their_items() {
        let even = |number: usize| {
            thread::yield_now();
            number.is_multiple_of(2).then_some(number)
        };
        for count in [0, 1, BATCH - 1, BATCH, BATCH + 1, 1000] {
            let expected: Vec<_> = (0..count).step_by(2).collect();
            assert_eq!(filter_map_in_parallel(0..count, || even), expected);
        }
    }
}
