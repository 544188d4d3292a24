//! The project map's speed on a real tree, beside Universal Ctags: `cargo bench --bench map -- [FOLDER]`.
//! The default is the Python files of Python's standard library.

use kinglet_base::{Cancel, ProjectPath};
use kinglet_index::{LocateQuery, Map, MapOptions};
use kinglet_workspace::{Places, Workspace};
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

type BenchResult<T> = Result<T, Box<dyn Error>>;

const REQUESTS: [&str; 5] = [
    "the timeout is ignored when a connection is refused",
    "return None instead of raising an error for an empty file name",
    "add a --verbose flag to the command line",
    "where is the default buffer size set?",
    "read_text should close the file after a decoding error",
];

/// The large project holds this many copies of the tree.
const COPIES: usize = 10;

/// What it took to index a project from nothing.
#[derive(Clone, Copy)]
struct ColdIndex {
    seconds: f64,
    megabytes: f64,
}

fn main() -> BenchResult<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [flag, project, home] = &arguments[..]
        && flag == "--cold"
    {
        return index_and_print(Path::new(project), Path::new(home));
    }
    let temporary = tempfile::tempdir()?;
    let scratch = temporary.path();
    let files = copy_tree(arguments.first().map(Path::new), scratch)?;
    let one_copy = scratch.join("ten/0");

    let small = compare_with_ctags(&one_copy, scratch)?;
    // The first cold run left its index in this home.
    let workspace = Workspace::open(&one_copy, Places::inside(&scratch.join("a")))?;
    time_refresh(&workspace, &files[files.len() / 2].under(&one_copy))?;
    time_queries(&workspace)?;
    time_chart(&workspace)?;

    let large = measure_cold_index(&scratch.join("ten"), &scratch.join("d"))?;
    println!(
        "ten times the files: {:.1} times the time, {:.1} times the memory",
        large.seconds / small.seconds,
        large.megabytes / small.megabytes
    );
    Ok(())
}

/// Copies `folder`, or else Python's standard library, to `ten/0` through `ten/9` under `scratch`.
/// Returns the files of one copy.
fn copy_tree(folder: Option<&Path>, scratch: &Path) -> BenchResult<Vec<ProjectPath>> {
    let source = match folder {
        Some(folder) => folder.to_owned(),
        None => python_library()?,
    };
    let mut files = Workspace::open(&source, Places::inside(scratch))?.files()?;
    if folder.is_none() {
        files.retain(|file| file.extension() == "py" && !file.as_str().starts_with("site-packages"));
    }
    let mut lines = 0;
    for copy in 0..COPIES {
        for file in &files {
            let bytes = fs::read(file.under(&source))?;
            let destination = file.under(&scratch.join(format!("ten/{copy}")));
            fs::create_dir_all(destination.parent().ok_or("no folder")?)?;
            if copy == 0 {
                lines += bytes.iter().filter(|&&byte| byte == b'\n').count();
            }
            fs::write(destination, bytes)?;
        }
    }
    println!("{} files, {lines} lines", files.len());
    Ok(files)
}

fn python_library() -> BenchResult<PathBuf> {
    let script = "import sysconfig; print(sysconfig.get_path('stdlib'))";
    Ok(PathBuf::from(output(Command::new("python3").args(["-c", script]))?))
}

/// Prints the median cold index of `project` beside the time that Ctags takes, and returns it.
fn compare_with_ctags(project: &Path, scratch: &Path) -> BenchResult<ColdIndex> {
    let ctags = median(5, || {
        output(Command::new("ctags").args(["-R", "-f"]).arg(scratch.join("tags")).arg(project))?;
        Ok(())
    })?;
    let mut runs = Vec::new();
    for home in ["a", "b", "c"] {
        runs.push(measure_cold_index(project, &scratch.join(home))?);
    }
    runs.sort_by(|left, right| left.seconds.total_cmp(&right.seconds));
    let middle = runs[runs.len() / 2];
    let ColdIndex { seconds, megabytes } = middle;
    let ratio = seconds / ctags.as_secs_f64();
    println!("cold index: {seconds:.2} s, {megabytes:.0} MB; Ctags {ctags:.2?}; {ratio:.1} times as long");
    Ok(middle)
}

fn time_refresh(workspace: &Workspace, edited: &Path) -> BenchResult<()> {
    let refresh = median(9, || {
        fs::write(edited, [fs::read(edited)?, b"\n".to_vec()].concat())?;
        open(workspace)?;
        Ok(())
    })?;
    println!("refresh with one file changed: {refresh:.1?}");
    Ok(())
}

/// Times each query on a map that has just been opened.
fn time_queries(workspace: &Workspace) -> BenchResult<()> {
    let mut locate_times = Vec::new();
    let mut symbol_times = Vec::new();
    for text in REQUESTS {
        let map = open(workspace)?;
        let started = Instant::now();
        let hits = map.locate(LocateQuery { text, ..LocateQuery::default() }, 10)?;
        locate_times.push(started.elapsed());

        let map = open(workspace)?;
        let started = Instant::now();
        let name = hits.first().ok_or("nothing was found")?.region.full_name();
        if let Some(symbol) = map.symbols(&name)?.first() {
            map.links_to(symbol)?;
        }
        symbol_times.push(started.elapsed());
    }
    for (what, mut times) in [("locate", locate_times), ("a definition and its uses", symbol_times)] {
        times.sort();
        println!("{what}: {:.1?}, at most {:.1?}", times[times.len() / 2], times[times.len() - 1]);
    }
    Ok(())
}

fn time_chart(workspace: &Workspace) -> BenchResult<()> {
    let time = median(1, || {
        open(workspace)?.chart(|_| true, false, &Cancel::new())?;
        Ok(())
    })?;
    println!("every link, for map.txt and traces: {time:.2?}");
    Ok(())
}

/// Indexes `project` in a process of its own, so that the peak of memory is the index's.
fn measure_cold_index(project: &Path, home: &Path) -> BenchResult<ColdIndex> {
    let printed = output(Command::new(std::env::current_exe()?).arg("--cold").arg(project).arg(home))?;
    let (seconds, megabytes) = printed.split_once(' ').ok_or("no figures")?;
    Ok(ColdIndex { seconds: seconds.parse()?, megabytes: megabytes.parse()? })
}

/// Indexes `project`, and prints the seconds and megabytes for [`measure_cold_index`] to read.
fn index_and_print(project: &Path, home: &Path) -> BenchResult<()> {
    let workspace = Workspace::open(project, Places::inside(home))?;
    let started = Instant::now();
    open(&workspace)?;
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
    println!("{} {}", started.elapsed().as_secs_f64(), peak.unwrap_or(f64::NAN) * 1.024 / 1000.0);
    Ok(())
}

fn open(workspace: &Workspace) -> BenchResult<Map> {
    Ok(Map::open(
        workspace,
        &MapOptions { ignored_folders: &[], ignored_extensions: &[], cancel: &Cancel::new(), on_progress: &|_, _| {} },
    )?)
}

/// Runs a command that must succeed, and returns what it printed.
fn output(command: &mut Command) -> BenchResult<String> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{output:?}").into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Does `work` several times, and returns the median time that it took.
fn median(rounds: usize, mut work: impl FnMut() -> BenchResult<()>) -> BenchResult<Duration> {
    let mut times = Vec::new();
    for _ in 0..rounds {
        let started = Instant::now();
        work()?;
        times.push(started.elapsed());
    }
    times.sort();
    Ok(times[rounds / 2])
}
