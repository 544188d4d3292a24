//! A process and its descendants, whatever groups they have moved to.

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

/// Returns the bytes of resident memory that the process `root` and its descendants use together.
pub fn tree_memory(root: u32) -> u64 {
    let system = list_processes();
    process_tree(&system, root).iter().map(|process| process.memory()).sum()
}

/// Kills the descendants of the process `root`, but not that process itself.
pub fn kill_descendants(root: u32) {
    let system = list_processes();
    for process in process_tree(&system, root).iter().skip(1) {
        process.kill();
    }
}

fn list_processes() -> System {
    let mut system = System::new();
    let details = ProcessRefreshKind::nothing().with_memory().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, details);
    system
}

/// Lists the process `root` and then its descendants, breadth first.
fn process_tree(system: &System, root: u32) -> Vec<&Process> {
    let Some(root) = system.process(Pid::from_u32(root)) else { return Vec::new() };
    let mut tree = vec![root];
    // Windows reuses the numbers of dead parents, which can make a cycle, so the number of visits is bounded.
    for index in 0..system.processes().len() {
        let Some(&parent) = tree.get(index) else { break };
        tree.extend(system.processes().values().filter(|process| is_child_of(process, parent)));
    }
    tree
}

fn is_child_of(process: &Process, parent: &Process) -> bool {
    process.parent() == Some(parent.pid()) && process.start_time() >= parent.start_time()
}
