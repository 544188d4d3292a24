//! Compiles ggml's arithmetic a second time, for newer vector instructions than every processor has. The engine carries
//! the result as a shared library, and loads it where it can run.
//!
//! llama.cpp's own way of choosing at run time would build a dozen such libraries, and install them as separate files.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The newer instructions of one architecture. `src/kernels.rs` must look for the same ones.
struct Variant {
    /// The folder with ggml's sources for this architecture.
    folder: &'static str,
    flags: &'static str,
}

/// With VNNI, ggml's tiled multiplies read a prompt half as fast again as repacked weights do, and loading is quicker.
const AVX_512: Variant = Variant { folder: "arch/x86", flags: "-march=x86-64-v4 -mavx512vnni" };
const ARM_DOT_PRODUCT: Variant =
    Variant { folder: "arch/arm", flags: "-march=armv8.2-a+dotprod+fp16 -DGGML_USE_CPU_REPACK" };

const SHARED_FOLDERS: [&str; 4] = ["", "amx", "llamafile", "tiled"];
const DEFINITIONS: [&str; 7] = [
    "NDEBUG",
    "_GNU_SOURCE",
    "GGML_SHARED",
    "GGML_BACKEND_BUILD",
    "GGML_BACKEND_DL",
    "GGML_BACKEND_SHARED",
    "GGML_USE_LLAMAFILE",
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let library = Path::new(&env::var("OUT_DIR")?).join("kernels.so");
    if cfg!(clippy) {
        // Clippy runs this script again, but only needs the file to exist.
        return Ok(fs::write(library, [])?);
    }
    match (env::var("CARGO_CFG_TARGET_OS")?.as_str(), env::var("CARGO_CFG_TARGET_ARCH")?.as_str()) {
        ("linux", "x86_64") => build(&AVX_512, &library),
        ("linux", "aarch64") => build(&ARM_DOT_PRODUCT, &library),
        _ => Ok(()),
    }
}

fn build(variant: &Variant, library: &Path) -> Result<()> {
    let ggml = llama_sources()?.join("ggml");
    let mut settings = cc::Build::new();
    settings.opt_level(3).debug(false).warnings(false).cargo_warnings(false).cargo_metadata(false);
    settings.includes(["include", "src", "src/ggml-cpu"].map(|folder| ggml.join(folder)));
    settings.flags(variant.flags.split(' '));
    for name in DEFINITIONS {
        settings.define(name, None);
    }
    let mut c = settings.clone();
    c.std("gnu11").files(sources(&ggml, variant, "c")?);
    let mut cpp = settings;
    cpp.cpp(true).std("gnu++17").files(sources(&ggml, variant, "cpp")?);
    let objects = [c.try_compile_intermediates()?, cpp.try_compile_intermediates()?].concat();

    // The program has functions of the same names, and the library must call its own.
    let mut linker = cpp.try_get_compiler()?.to_command();
    let status = linker.args(["-shared", "-s", "-Wl,-Bsymbolic", "-o"]).arg(library).args(objects).status()?;
    if status.success() { Ok(()) } else { Err(format!("linking {} failed", library.display()).into()) }
}

/// Finds the copy of llama.cpp that `llama-cpp-sys-2` has built. Only CMake's record of that build says where it is.
fn llama_sources() -> Result<PathBuf> {
    let record = fs::read_to_string(Path::new(&env::var("DEP_LLAMA_ROOT")?).join("build/CMakeCache.txt"))?;
    let folder = record.lines().find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL="));
    Ok(folder.ok_or("CMake's cache does not name llama.cpp's folder")?.into())
}

fn sources(ggml: &Path, variant: &Variant, extension: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for folder in SHARED_FOLDERS.into_iter().chain([variant.folder]) {
        for entry in ggml.join("src/ggml-cpu").join(folder).read_dir()? {
            files.push(entry?.path());
        }
    }
    // ggml's test of the processor would itself be compiled with the newer instructions here.
    files.retain(|file| file.extension().is_some_and(|ending| ending == extension) && !file.ends_with("cpu-feats.cpp"));
    files.sort();
    Ok(files)
}
