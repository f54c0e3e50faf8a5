//! The seccomp filter, which says which calls wait for the broker and which are refused outright.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};

use nix::errno::Errno;
use nix::libc::{self, c_long, sock_filter};

use super::request;

/// The kernel's name for this kind of machine. Programs for another kind number their calls
/// differently, and are refused.
const ARCHITECTURE: u32 = if cfg!(target_arch = "aarch64") {
    0xC000_00B7
} else if cfg!(target_arch = "riscv64") {
    0xC000_00F3
} else {
    0xC000_003E
};

/// Calls after this one are newer than the filter, and programs are ready for them to be missing.
const LAST_KNOWN: c_long = 462;

/// Ways round the broker, and the kernel's store of keys. Programs fall back on older calls.
const MISSING: &[c_long] = &[
    libc::SYS_openat2,
    libc::SYS_io_uring_setup,
    libc::SYS_open_by_handle_at,
    libc::SYS_open_tree,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_mount_setattr,
    libc::SYS_chroot,
    libc::SYS_pidfd_send_signal,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
];
/// An extended attribute can change a file's mode. Programs are ready for a file system without.
const UNSUPPORTED: &[c_long] = &[
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];
/// These have the system signal any process when a file is ready: `F_SETOWN_EX`, and for `ioctl`,
/// `FIOSETOWN` and `SIOCSPGRP`.
const SET_OWNER_EX: u32 = 15;
const SET_OWNER_IOCTLS: [u32; 2] = [0x8901, 0x8902];

/// Where the fields lie in what the filter is shown of a call.
const NUMBER_AT: u32 = 0;
const ARCHITECTURE_AT: u32 = 4;
const ARGUMENTS_AT: u32 = 16;

const RESTART_BEFORE_RECV: libc::c_ulong = 1 << 6;

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const ASK: u32 = libc::SECCOMP_RET_USER_NOTIF;

/// A filter that is ready to be installed.
pub(super) struct Filter(Vec<sock_filter>);

impl Filter {
    pub(super) fn new(network: bool) -> Self {
        let mut rules: Vec<(c_long, Vec<sock_filter>)> = Vec::new();
        rules.extend(
            request::ALWAYS_ASKED
                .iter()
                .chain(request::OLDER_ASKED)
                .map(|call| (*call, vec![answer(ASK)])),
        );
        rules.extend(MISSING.iter().map(|call| (*call, vec![fail(libc::ENOSYS)])));
        rules.extend(UNSUPPORTED.iter().map(|call| (*call, vec![fail(libc::EOPNOTSUPP)])));
        rules.push((libc::SYS_openat, open_rule(2)));
        #[cfg(target_arch = "x86_64")]
        rules.push((libc::SYS_open, open_rule(1)));
        if !network {
            rules.push((libc::SYS_socket, vec![answer(ASK)]));
        }
        let refused = fail(libc::EPERM);
        let owners = [(libc::F_SETOWN as u32, answer(ASK)), (SET_OWNER_EX, refused)];
        rules.push((libc::SYS_fcntl, by_argument(1, &owners, ALLOW)));
        rules.push((
            libc::SYS_ioctl,
            by_argument(1, &SET_OWNER_IOCTLS.map(|code| (code, refused)), ALLOW),
        ));
        rules.push((libc::SYS_prlimit64, by_argument(0, &[(0, answer(ALLOW))], ASK)));
        // The broker could not read the calls of a process that hides its memory.
        rules.push((
            libc::SYS_prctl,
            by_argument(0, &[(libc::PR_SET_DUMPABLE as u32, fail(0))], ALLOW),
        ));
        rules.sort_by_key(|(call, _)| *call);

        let mut program = vec![
            load(ARCHITECTURE_AT),
            jump(libc::BPF_JEQ, ARCHITECTURE, 1, 0),
            fail(libc::ENOSYS),
            load(NUMBER_AT),
            jump(libc::BPF_JGT, LAST_KNOWN as u32, 0, 1),
            fail(libc::ENOSYS),
        ];
        program.extend(search(&rules));
        Self(program)
    }

    /// Binds the calling process to the filter, and gives its listener. It does not allocate.
    #[expect(unsafe_code, reason = "no library installs a filter with a listener")]
    pub(super) fn install(&self) -> io::Result<OwnedFd> {
        let program =
            libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        let install = |flags: libc::c_ulong| {
            let flags = flags
                | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
                | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
            // SAFETY: the kernel only reads the program, which outlives the call.
            Errno::result(unsafe {
                libc::syscall(
                    libc::SYS_seccomp,
                    libc::SECCOMP_SET_MODE_FILTER,
                    flags,
                    &raw const program,
                )
            })
        };
        // With the first of these flags, no signal interrupts a call that the broker is making. With the
        // second, none interrupts a call that waits for the broker. An older kernel lacks one or both.
        let while_made = libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        let mut listener = Err(Errno::EINVAL);
        for flags in [while_made | RESTART_BEFORE_RECV, while_made, 0] {
            if listener == Err(Errno::EINVAL) {
                listener = install(flags);
            }
        }
        let listener = listener?;
        // SAFETY: the descriptor is new, and nothing else owns it.
        Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
    }
}

/// A binary search among rules that are sorted by call. The kernel runs the filter for every call
/// number as it installs it, so a plain list would slow each command's start.
fn search(rules: &[(c_long, Vec<sock_filter>)]) -> Vec<sock_filter> {
    const FEW: usize = 4;
    let mut program = Vec::new();
    if rules.len() <= FEW {
        for (call, rule) in rules {
            program.push(jump(libc::BPF_JEQ, *call as u32, 0, rule.len()));
            program.extend(rule);
        }
        program.push(answer(ALLOW));
    } else {
        let (low, high) = rules.split_at(rules.len() / 2);
        let low = search(low);
        program.push(jump(libc::BPF_JGE, high[0].0 as u32, low.len(), 0));
        program.extend(low);
        program.extend(search(high));
    }
    program
}

/// Opening a folder, or only a path, gives no content and changes nothing.
fn open_rule(flags_argument: u32) -> Vec<sock_filter> {
    let creates = libc::O_CREAT | (libc::O_TMPFILE & !libc::O_DIRECTORY);
    vec![
        load(ARGUMENTS_AT + 8 * flags_argument),
        jump(libc::BPF_JSET, libc::O_PATH as u32, 3, 0),
        jump(libc::BPF_JSET, creates as u32, 1, 0),
        jump(libc::BPF_JSET, libc::O_DIRECTORY as u32, 1, 0),
        answer(ASK),
        answer(ALLOW),
    ]
}

/// Answers by the low half of one argument, which is all that the kernel reads of it.
fn by_argument(index: u32, cases: &[(u32, sock_filter)], otherwise: u32) -> Vec<sock_filter> {
    let mut rule = vec![load(ARGUMENTS_AT + 8 * index)];
    for (value, outcome) in cases {
        rule.extend([jump(libc::BPF_JEQ, *value, 0, 1), *outcome]);
    }
    rule.push(answer(otherwise));
    rule
}

fn load(offset: u32) -> sock_filter {
    sock_filter {
        code: (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16,
        jt: 0,
        jf: 0,
        k: offset,
    }
}

/// Skips `if_true` or `if_false` instructions, as the loaded word compares to `value`.
fn jump(test: u32, value: u32, if_true: usize, if_false: usize) -> sock_filter {
    let short = |count| u8::try_from(count).expect("the filter is too short for a longer jump");
    let code = (libc::BPF_JMP | test | libc::BPF_K) as u16;
    sock_filter { code, jt: short(if_true), jf: short(if_false), k: value }
}

fn answer(action: u32) -> sock_filter {
    sock_filter { code: (libc::BPF_RET | libc::BPF_K) as u16, jt: 0, jf: 0, k: action }
}

/// The call is not made, and ends with this error. With 0 it seems to succeed.
fn fail(error: i32) -> sock_filter {
    answer(libc::SECCOMP_RET_ERRNO | error as u32)
}
