//! Starts a program from a forked child, without a second copy of the engine's memory.
//!
//! A fork costs as much as a short command does. The new process here borrows its parent's memory
//! until its program starts, and the parent waits meanwhile.

use std::ffi::{CString, OsString, c_char, c_int, c_void};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::process::Command;

use nix::errno::Errno;
use nix::libc;
use nix::unistd::Pid;

/// The stack that the new process has until its program starts, in units that keep it aligned.
const STACK_UNITS: usize = (64 << 10) / size_of::<u128>();

/// A program with its arguments and environment, in the form that the system takes.
pub(super) struct Program {
    arguments: TextList,
    environment: TextList,
    stack: Vec<u128>,
}

/// Texts, and the address of each followed by a null one.
struct TextList {
    _texts: Vec<CString>,
    addresses: Vec<usize>,
}

/// What the new process is given, and where it says why it has failed.
struct Start<'a> {
    program: &'a Program,
    prepare: &'a dyn Fn() -> io::Result<()>,
    error: Option<io::Error>,
}

impl TextList {
    fn new(texts: impl Iterator<Item = OsString>) -> io::Result<Self> {
        let texts: Vec<_> =
            texts.map(|text| CString::new(text.into_vec())).collect::<Result<_, _>>()?;
        let addresses =
            texts.iter().map(|text| text.as_ptr().expose_provenance()).chain([0]).collect();
        Ok(Self { _texts: texts, addresses })
    }

    fn as_ptr(&self) -> *const *const c_char {
        self.addresses.as_ptr().cast()
    }
}

impl Program {
    /// `command` names its program by an absolute path, and inherits no variable.
    pub(super) fn of(command: &Command) -> io::Result<Self> {
        let arguments = std::iter::once(command.get_program()).chain(command.get_args());
        let variables =
            command.get_envs().filter_map(|(name, value)| Some([name, value?].join("=".as_ref())));
        Ok(Self {
            arguments: TextList::new(arguments.map(OsString::from))?,
            environment: TextList::new(variables)?,
            stack: Vec::with_capacity(STACK_UNITS),
        })
    }

    /// Starts it in a new process, which runs `prepare` first. Neither allocates.
    #[expect(unsafe_code, reason = "std cannot start a process between fork and exec")]
    pub(super) fn start(&mut self, prepare: &dyn Fn() -> io::Result<()>) -> io::Result<Pid> {
        let stack_top = self.stack.spare_capacity_mut().as_mut_ptr_range().end;
        let mut start = Start { program: self, prepare, error: None };
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: this thread is stopped until the new process has started its program or ended, so
        // `start` and the stack outlive their use, and nothing else touches them meanwhile.
        let process = unsafe { libc::clone(run, stack_top.cast(), flags, (&raw mut start).cast()) };
        let process = Pid::from_raw(Errno::result(process)?);
        start.error.map_or(Ok(process), Err)
    }
}

/// The new process. It returns only if its program could not be started.
#[expect(unsafe_code, reason = "it is called by the C library, with a plain pointer")]
extern "C" fn run(start: *mut c_void) -> c_int {
    // SAFETY: `Program::start` passes its own `Start`, and does not use it meanwhile.
    let start = unsafe { &mut *start.cast::<Start<'_>>() };
    let Program { arguments, environment, .. } = start.program;
    start.error = Some((start.prepare)().err().unwrap_or_else(|| {
        // SAFETY: both lists end in a null pointer, and the first has the program's path first.
        unsafe { libc::execve(*arguments.as_ptr(), arguments.as_ptr(), environment.as_ptr()) };
        io::Error::last_os_error()
    }));
    1
}
