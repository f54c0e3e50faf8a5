//! Macros for a redb backend that wraps another, which it keeps in its field `file`.

/// Implements each of these methods by calling the same one on the file.
macro_rules! delegate {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($argument: $kind),*) -> Result<$result, BackendError> {
            self.file.$name($($argument),*)
        })*
    };
}

/// Implements all the methods that lock.
macro_rules! delegate_locks {
    () => {
        delegate! {
            try_lock_range(start: std::ops::Bound<u64>, end: std::ops::Bound<u64>) -> bool;
            try_lock_shared_range(start: std::ops::Bound<u64>, end: std::ops::Bound<u64>) -> bool;
            lock_range(start: std::ops::Bound<u64>, end: std::ops::Bound<u64>) -> ();
            lock_shared_range(start: std::ops::Bound<u64>, end: std::ops::Bound<u64>) -> ();
            unlock_range(start: std::ops::Bound<u64>, end: std::ops::Bound<u64>) -> ();
            query_lock_range(start: std::ops::Bound<u64>, end: std::ops::Bound<u64>) -> bool;
        }
    };
}
