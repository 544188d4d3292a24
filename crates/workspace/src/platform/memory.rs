//! How much memory this process may still take.

use std::fs;
use std::path::Path;

/// The least of what the machine has free, what a control group leaves, and `ulimit -v`.
pub fn free_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = [control_group_room(Path::new("/sys/fs/cgroup"), &groups), super::os::address_space_limit()];
    limits.into_iter().flatten().fold(system.available_memory(), u64::min)
}

/// Cached files count against a group but give way, so only anonymous memory is taken as used.
fn control_group_room(mount: &Path, groups: &str) -> Option<u64> {
    let hierarchies = groups.lines().filter_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [_, "", group] => Some((mount.to_owned(), group, "memory.max", "anon ")),
        [_, "memory", group] => Some((mount.join("memory"), group, "memory.limit_in_bytes", "total_rss ")),
        _ => None,
    });
    let rooms = hierarchies.flat_map(|(mount, group, limit_file, used_key)| {
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(move |group| {
            let read = |name| fs::read_to_string(mount.join(group).join(name)).ok();
            let limit: u64 = read(limit_file)?.trim().parse().ok()?;
            let used = read("memory.stat")?.lines().find_map(|line| line.strip_prefix(used_key)?.parse().ok());
            Some(limit.saturating_sub(used?))
        })
    });
    rooms.min()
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
            crate::write_own_file(&mount.path().join(file), text.as_bytes()).unwrap();
        }
        assert_eq!(control_group_room(mount.path(), "0::/a/b\n"), Some(900));
        assert_eq!(control_group_room(mount.path(), "4:memory:/old\n0::/\n"), Some(480));
        assert_eq!(control_group_room(mount.path(), "0::/\n"), None);
    }
}
