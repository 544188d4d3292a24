//! A process and its descendants, whatever groups they have moved to.

use std::time::Duration;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

/// What a process and its living descendants use together.
#[derive(Default)]
pub struct TreeUsage {
    pub resident_bytes: u64,
    pub processor_time: Duration,
    /// Whether any of their threads is running, or waits only for a processor or the disk. It is known only on Linux,
    /// and false elsewhere: on macOS and Windows, a sleeping process is listed as running.
    pub has_work: bool,
}

/// Measures the process `root` and its descendants.
pub fn tree_usage(root: u32) -> TreeUsage {
    let system = list_processes();
    let tree = process_tree(&system, root);
    TreeUsage {
        resident_bytes: tree.iter().map(|process| process.memory()).sum(),
        processor_time: Duration::from_millis(tree.iter().map(|process| process.accumulated_cpu_time()).sum()),
        has_work: cfg!(target_os = "linux") && list_threads(&tree).processes().values().any(has_work),
    }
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
    let details = ProcessRefreshKind::nothing().with_memory().with_cpu().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, details);
    system
}

/// Lists `processes` and their threads. Listing the whole machine's would be slow.
fn list_threads(processes: &[&Process]) -> System {
    let mut system = System::new();
    let details = ProcessRefreshKind::nothing().with_tasks();
    let owners: Vec<_> = processes.iter().map(|process| process.pid()).collect();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&owners), false, details);
    let threads: Vec<_> = system.processes().values().filter_map(Process::tasks).flatten().copied().collect();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&threads), false, details.without_tasks());
    system
}

fn has_work(thread: &Process) -> bool {
    matches!(thread.status(), ProcessStatus::Run | ProcessStatus::UninterruptibleDiskSleep)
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
