//! The project map's speed on a real tree, beside Universal Ctags: `cargo bench --bench map -- [FOLDER]`.
//! The default is the Python files of Python's standard library.

use kinglet_base::Cancel;
use kinglet_index::{Clues, Map, MapOptions};
use kinglet_workspace::{Places, Workspace};
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

type Outcome<T> = Result<T, Box<dyn Error>>;

const REQUESTS: [&str; 5] = [
    "the timeout is ignored when a connection is refused",
    "return None instead of raising an error for an empty file name",
    "add a --verbose flag to the command line",
    "where is the default buffer size set?",
    "read_text should close the file after a decoding error",
];

fn main() -> Outcome<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"));
    if let [flag, project, home] = &arguments[..]
        && flag == "--cold"
    {
        return cold(Path::new(project), Path::new(home));
    }
    let (scratch, is_default) = (tempfile::tempdir()?, arguments.is_empty());
    let library =
        || output(Command::new("python3").args(["-c", "import sysconfig; print(sysconfig.get_path('stdlib'))"]));
    let source = PathBuf::from(arguments.first().cloned().map_or_else(library, Ok)?);
    let mut files = Workspace::open(&source, Places::inside(scratch.path()))?.files()?;
    files.retain(|file| !is_default || (file.extension() == "py" && !file.as_str().starts_with("site-packages")));
    let mut lines = 0;
    for (copy, file) in (0..10).flat_map(|copy| files.iter().map(move |file| (copy, file))) {
        let (bytes, to) = (fs::read(file.under(&source))?, file.under(&scratch.path().join(format!("ten/{copy}"))));
        fs::create_dir_all(to.parent().ok_or("no folder")?)?;
        lines += if copy == 0 { bytes.iter().filter(|&&byte| byte == b'\n').count() } else { 0 };
        fs::write(to, bytes)?;
    }
    let (one, ten) = (scratch.path().join("ten/0"), scratch.path().join("ten"));
    println!("{} files, {lines} lines", files.len());

    let ctags = median(5, || {
        output(Command::new("ctags").args(["-R", "-f"]).arg(scratch.path().join("tags")).arg(&one)).map(drop)
    })?;
    let measure = |project: &Path, home: &str| -> Outcome<(f64, f64)> {
        let printed =
            output(Command::new(std::env::current_exe()?).arg("--cold").arg(project).arg(scratch.path().join(home)))?;
        let (seconds, megabytes) = printed.split_once(' ').ok_or("no figures")?;
        Ok((seconds.parse()?, megabytes.parse()?))
    };
    let mut runs = ["a", "b", "c"].into_iter().map(|home| measure(&one, home)).collect::<Outcome<Vec<_>>>()?;
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (seconds, megabytes) = runs[1];
    println!(
        "cold index: {seconds:.2} s, {megabytes:.0} MB; Ctags {ctags:.2?}; {:.1} times as long",
        seconds / ctags.as_secs_f64()
    );

    let (workspace, edited) =
        (Workspace::open(&one, Places::inside(&scratch.path().join("a")))?, files[files.len() / 2].under(&one));
    let refresh = median(9, || {
        fs::write(&edited, [fs::read(&edited)?, b"\n".to_vec()].concat())?;
        open(&workspace).map(drop)
    })?;
    println!("refresh with one file changed: {refresh:.1?}");
    let mut times = [Vec::new(), Vec::new()];
    for text in REQUESTS {
        let (map, started) = (open(&workspace)?, Instant::now());
        let hits = map.locate(Clues { text, ..Clues::default() }, 10)?;
        times[0].push(started.elapsed());
        let (map, started) = (open(&workspace)?, Instant::now());
        for symbol in map.symbols(&hits.first().ok_or("nothing was found")?.region.full_name())?.iter().take(1) {
            map.links_to(symbol)?;
        }
        times[1].push(started.elapsed());
    }
    for (what, mut times) in ["locate", "a definition and its uses"].into_iter().zip(times) {
        times.sort();
        println!("{what}: {:.1?}, at most {:.1?}", times[times.len() / 2], times[times.len() - 1]);
    }
    println!(
        "every link, for map.txt and traces: {:.2?}",
        median(1, || Ok(open(&workspace)?.chart(|_| true, false, &Cancel::new()).map(drop)?))?
    );
    let (more_seconds, more_megabytes) = measure(&ten, "d")?;
    println!(
        "ten times the files: {:.1} times the time, {:.1} times the memory",
        more_seconds / seconds,
        more_megabytes / megabytes
    );
    Ok(())
}

/// In a process of its own, so that the peak of memory is the index's.
fn cold(project: &Path, home: &Path) -> Outcome<()> {
    let (workspace, started) = (Workspace::open(project, Places::inside(home))?, Instant::now());
    drop(open(&workspace)?);
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
    println!("{} {}", started.elapsed().as_secs_f64(), peak.unwrap_or(f64::NAN) * 1.024 / 1000.0);
    Ok(())
}

fn open(workspace: &Workspace) -> Outcome<Map> {
    Ok(Map::open(
        workspace,
        &MapOptions { ignored_folders: &[], ignored_extensions: &[], cancel: &Cancel::new(), on_progress: &|_, _| {} },
    )?)
}

fn output(command: &mut Command) -> Outcome<String> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
        .ok_or_else(|| format!("{output:?}").into())
}

fn median(rounds: usize, mut work: impl FnMut() -> Outcome<()>) -> Outcome<Duration> {
    let timed =
        (0..rounds).map(|_| (Instant::now(), work())).map(|(started, result)| result.map(|()| started.elapsed()));
    let mut times = timed.collect::<Outcome<Vec<_>>>()?;
    times.sort();
    Ok(times[rounds / 2])
}
