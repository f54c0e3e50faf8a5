//! What the process does before it reads its arguments.

use praisonai::{Condition, Toolbox};
use praisonai_frontends::PANIC_EXIT_CODE;

pub use self::system::grow_heaps_in_large_steps;

/// An abort could leave a core dump, with the user's keys in it.
pub fn exit_on_panic() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(PANIC_EXIT_CODE);
    }));
}

/// Has another core prepare for the first request, while this one reads the arguments and the config.
pub fn prepare_for_request() {
    let preparing = std::thread::Builder::new().spawn(|| {
        praisonai_net::prepare_handshake();
        // A tool keeps the schema that it derives for its first spec.
        let tools = Toolbox::builtin();
        for tool in tools.iter().filter(|tool| tool.traits().condition == Condition::Always) {
            tool.spec();
        }
    });
    if let Ok(preparing) = preparing {
        system::move_to_another_core(&preparing);
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "no library wraps these calls")]
mod system {
    use std::os::unix::thread::JoinHandleExt;
    use std::thread::JoinHandle;

    use nix::libc;

    const HEAP_STEP_BYTES: libc::c_int = 1 << 20;

    /// By default glibc makes a system call for each page that a thread's heap grows by.
    pub fn grow_heaps_in_large_steps() {
        // SAFETY: It takes no pointers, and is called before any other thread has begun.
        unsafe {
            libc::mallopt(libc::M_TOP_PAD, HEAP_STEP_BYTES);
            // Setting the one keeps glibc from raising the other by itself.
            libc::mallopt(libc::M_MMAP_THRESHOLD, HEAP_STEP_BYTES);
        }
    }

    /// Linux often queues a new thread behind its maker, for longer than a whole start takes. This
    /// moves it once, and leaves it free to run anywhere. With one core, nothing happens.
    pub fn move_to_another_core(thread: &JoinHandle<()>) {
        let (thread, size) = (thread.as_pthread_t(), size_of::<libc::cpu_set_t>());
        // SAFETY: The handle keeps the id valid. A set is plain bits, and the core is one of its own.
        unsafe {
            let mut allowed = std::mem::zeroed();
            let own = libc::sched_getcpu();
            if libc::sched_getaffinity(0, size, &mut allowed) == 0
                && (0..libc::CPU_SETSIZE).contains(&own)
            {
                let mut others = allowed;
                libc::CPU_CLR(own as usize, &mut others);
                libc::pthread_setaffinity_np(thread, size, &others);
                libc::pthread_setaffinity_np(thread, size, &allowed);
            }
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
mod system {
    pub fn grow_heaps_in_large_steps() {}

    pub fn move_to_another_core(_: &std::thread::JoinHandle<()>) {}
}
