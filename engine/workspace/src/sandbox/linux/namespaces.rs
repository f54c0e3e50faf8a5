//! The mount and network namespaces that a launch's commands join.
//!
//! The mounts repeat what the broker does, for the paths that are known beforehand, so that a fault
//! in the broker would not give those away.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::errno::Errno;
use nix::libc;
use nix::sched::{CloneFlags, setns, unshare};
use rustix::fs::{Mode, OFlags};
use rustix::mount::{
    MountFlags, MountPropagationFlags, mount, mount_bind, mount_bind_recursive, mount_change,
};
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{chroot, fchdir, getegid, geteuid};
use rustix::thread::{CapabilitySet, capabilities};

use super::confinement::Shape;
use super::resolve::HANDLE;
use crate::sandbox::Places;
use crate::sensitive::settings;

/// What a set of namespaces is made of. The paths need not exist.
pub(super) struct Mounts {
    hidden: Vec<PathBuf>,
    read_only: Vec<PathBuf>,
    has_own_network: bool,
}

impl Mounts {
    pub(super) fn of(places: &Places, shape: Shape) -> Self {
        let mut hidden = Vec::new();
        if shape.hides_stores {
            hidden = places.stores.clone();
            hidden.retain(|store| !places.writable().any(|place| place.starts_with(store)));
        }
        let mut read_only = Vec::new();
        if shape.fixes_settings {
            read_only.push(places.top.join(".git/hooks"));
            read_only.extend(settings::NAMES.iter().map(|name| places.top.join(name)));
        }
        // A command that only reads has no use for a loopback, and gets no socket at all.
        Self { hidden, read_only, has_own_network: !shape.network && !shape.read_only }
    }
}

/// Namespaces that are kept alive by these descriptors alone.
pub(super) struct Namespaces {
    /// Root needs none, and would lose its hold on other users' files in one.
    user: Option<File>,
    mount: File,
    network: Option<File>,
    pub(super) root: OwnedFd,
}

impl Namespaces {
    /// Starts a shell that does nothing but make them, and takes them from it.
    #[expect(unsafe_code, reason = "only pre_exec runs in the child before its program")]
    pub(super) fn new(mounts: &Mounts) -> io::Result<Self> {
        let setup = Setup::new(mounts)?;
        let needs_user = setup.needs_user;
        let mut command = Command::new("/bin/sh");
        command.env_clear().current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: `run` makes only system calls, and neither allocates nor locks.
        unsafe {
            command.pre_exec(move || setup.run());
        }
        let mut maker = command.spawn()?;
        let folder = PathBuf::from(format!("/proc/{}", maker.id()));
        let take = || {
            let namespace = |name: &str| File::open(folder.join("ns").join(name));
            Ok(Self {
                user: if needs_user { Some(namespace("user")?) } else { None },
                mount: namespace("mnt")?,
                network: if mounts.has_own_network { Some(namespace("net")?) } else { None },
                root: rustix::fs::open(folder.join("root"), HANDLE, Mode::empty())?,
            })
        };
        let namespaces = take();
        // Waiting closes its input, which ends it.
        maker.wait()?;
        namespaces
    }

    pub(super) fn has_own_network(&self) -> bool {
        self.network.is_some()
    }

    /// Moves the calling process in, and leaves it in the root folder. It does not allocate.
    pub(super) fn join(&self) -> io::Result<()> {
        for namespace in self.user.iter().chain([&self.mount]).chain(&self.network) {
            setns(namespace.as_fd(), CloneFlags::empty())?;
        }
        // The engine's root need not be that of the namespace.
        fchdir(&self.root)?;
        Ok(chroot(c".")?)
    }
}

/// The steps that make the namespaces, with every text ready, since they run between fork and exec.
struct Setup {
    needs_user: bool,
    has_own_network: bool,
    user_map: String,
    group_map: String,
    hidden_folders: Vec<CString>,
    hidden_files: Vec<CString>,
    read_only: Vec<CString>,
}

impl Setup {
    fn new(mounts: &Mounts) -> io::Result<Self> {
        let those_that = |paths: &[PathBuf], test: fn(&Path) -> bool| -> io::Result<Vec<CString>> {
            let paths = paths.iter().filter(|path| test(path) && !path.is_symlink());
            paths.map(|path| Ok(CString::new(path.as_os_str().as_bytes())?)).collect()
        };
        let is_admin = capabilities(None)?
            .effective
            .contains(CapabilitySet::SYS_ADMIN | CapabilitySet::SYS_CHROOT);
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        Ok(Self {
            needs_user: !is_admin,
            has_own_network: mounts.has_own_network,
            user_map: format!("{user} {user} 1"),
            group_map: format!("{group} {group} 1"),
            hidden_folders: those_that(&mounts.hidden, Path::is_dir)?,
            hidden_files: those_that(&mounts.hidden, Path::is_file)?,
            read_only: those_that(&mounts.read_only, Path::exists)?,
        })
    }

    fn run(&self) -> io::Result<()> {
        if self.needs_user {
            unshare(CloneFlags::CLONE_NEWUSER)?;
            write_setting(c"/proc/self/setgroups", "deny")?;
            write_setting(c"/proc/self/uid_map", &self.user_map)?;
            write_setting(c"/proc/self/gid_map", &self.group_map)?;
        }
        unshare(CloneFlags::CLONE_NEWNS)?;
        // What the user mounts later still arrives, and nothing that is mounted here leaves.
        mount_change(c"/", MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC)?;
        for path in &self.read_only {
            mount_bind_recursive(path.as_c_str(), path.as_c_str())?;
            make_read_only(path)?;
        }
        for file in &self.hidden_files {
            mount_bind(c"/dev/null", file.as_c_str())?;
        }
        for folder in &self.hidden_folders {
            match mount(
                c"tmpfs",
                folder.as_c_str(),
                c"tmpfs",
                MountFlags::RDONLY,
                Some(c"mode=755"),
            ) {
                // It lies in a folder that is hidden already.
                Ok(()) | Err(rustix::io::Errno::NOENT) => {}
                Err(error) => return Err(error.into()),
            }
        }
        if self.has_own_network {
            unshare(CloneFlags::CLONE_NEWNET)?;
            start_loopback()?;
        }
        Ok(())
    }
}

fn write_setting(file: &CStr, text: &str) -> io::Result<()> {
    let file = rustix::fs::open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, text.as_bytes())?;
    Ok(())
}

/// Unlike a remount, this keeps the flags that a user namespace may not change.
#[expect(unsafe_code, reason = "no library wraps mount_setattr")]
fn make_read_only(path: &CStr) -> io::Result<()> {
    // The fields are the flags to set, those to clear, the propagation and a user namespace.
    let change: [u64; 4] = [libc::MOUNT_ATTR_RDONLY, 0, 0, 0];
    // SAFETY: the kernel only reads the path and the change, which outlive the call.
    Errno::result(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            change.as_ptr(),
            size_of_val(&change),
        )
    })?;
    Ok(())
}

#[expect(unsafe_code, reason = "no library wraps this request")]
fn start_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: an `ifreq` is plain data, for which zeroes are valid.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as libc::c_char, b'o' as libc::c_char]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as i16;
    // SAFETY: this request takes an `ifreq`, which outlives the call.
    Errno::result(unsafe {
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as libc::Ioctl, &raw const request)
    })?;
    Ok(())
}
