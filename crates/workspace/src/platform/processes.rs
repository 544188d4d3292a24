//! A process and its descendants, whatever groups they have moved to.

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

fn with_tree<T>(root: u32, look: impl FnOnce(&[&Process]) -> T) -> T {
    let mut system = System::new();
    let details = ProcessRefreshKind::nothing().with_memory().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, details);
    let mut tree: Vec<_> = system.process(Pid::from_u32(root)).into_iter().collect();
    let mut next = 0;
    // Windows reuses the numbers of dead parents, which can make a cycle.
    while let Some(parent) = tree.get(next).filter(|_| next < system.processes().len()).copied() {
        let is_child = |p: &&Process| p.parent() == Some(parent.pid()) && p.start_time() >= parent.start_time();
        tree.extend(system.processes().values().filter(is_child));
        next += 1;
    }
    look(&tree)
}

pub fn tree_memory(root: u32) -> u64 {
    with_tree(root, |tree| tree.iter().map(|process| process.memory()).sum())
}

pub fn kill_descendants(root: u32) {
    with_tree(root, |tree| {
        for process in tree.iter().skip(1) {
            process.kill();
        }
    });
}
