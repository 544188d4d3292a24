//! How much memory this process may still take.

use std::fs;
use std::path::{Path, PathBuf};

/// Returns the least of what the machine has free, what a control group leaves, and `ulimit -v`, in bytes.
pub fn free_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = [control_group_room(Path::new("/sys/fs/cgroup"), &groups), super::os::address_space_limit()];
    limits.into_iter().flatten().fold(system.available_memory(), u64::min)
}

/// Returns the least memory that any of `groups`, as `/proc/self/cgroup` lists them, or of their parents has left.
fn control_group_room(mount: &Path, groups: &str) -> Option<u64> {
    groups.lines().filter_map(|line| room_in_listed_group(mount, line)).min()
}

/// Reads a line of the form `ID:CONTROLLERS:GROUP`, and returns the least room in that group and its parents.
fn room_in_listed_group(mount: &Path, line: &str) -> Option<u64> {
    let (_id, rest) = line.split_once(':')?;
    let (controllers, group) = rest.split_once(':')?;
    let controller = match controllers {
        "" => MemoryController::version_2(mount),
        "memory" => MemoryController::version_1(mount),
        _ => return None,
    };
    Path::new(group.trim_start_matches('/')).ancestors().filter_map(|group| controller.room(group)).min()
}

/// Where one version of control groups reports memory.
struct MemoryController {
    /// The folder of the top group.
    root: PathBuf,
    limit_file: &'static str,
    /// How the line of `memory.stat` begins that counts anonymous memory.
    usage_prefix: &'static str,
}

impl MemoryController {
    fn version_1(mount: &Path) -> Self {
        Self { root: mount.join("memory"), limit_file: "memory.limit_in_bytes", usage_prefix: "total_rss " }
    }

    fn version_2(mount: &Path) -> Self {
        Self { root: mount.to_owned(), limit_file: "memory.max", usage_prefix: "anon " }
    }

    /// Returns how much memory `group` has left, or `None` if it has no limit.
    ///
    /// Cached files count against a group but give way, so only anonymous memory is taken as used.
    fn room(&self, group: &Path) -> Option<u64> {
        let folder = self.root.join(group);
        let limit: u64 = fs::read_to_string(folder.join(self.limit_file)).ok()?.trim().parse().ok()?;
        let statistics = fs::read_to_string(folder.join("memory.stat")).ok()?;
        let used = statistics.lines().find_map(|line| line.strip_prefix(self.usage_prefix)?.parse::<u64>().ok())?;
        Some(limit.saturating_sub(used))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_enclosing_group_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("a/b/memory.max", "max\n"),
            ("a/b/memory.stat", "anon 5\n"),
            ("a/memory.max", "1000\n"),
            ("a/memory.stat", "file 700\nanon 100\n"),
            ("memory/old/memory.limit_in_bytes", "500\n"),
            ("memory/old/memory.stat", "rss 1\ntotal_rss 20\n"),
        ] {
            crate::atomic::replace(&mount.path().join(file), text.as_bytes()).unwrap();
        }
        assert_eq!(control_group_room(mount.path(), "0::/a/b\n"), Some(900));
        assert_eq!(control_group_room(mount.path(), "4:memory:/old\n0::/\n"), Some(480));
        assert_eq!(control_group_room(mount.path(), "0::/\n"), None);
    }
}
