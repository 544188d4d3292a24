//! Lets the library of kernels that the engine loads (see `crates/engine/build.rs`) call the rest of ggml.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("CARGO_FEATURE_ENGINE").is_some() && env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        for symbols in ["ggml_*", "*quantize_*", "iq?xs_*"] {
            println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol={symbols}");
        }
    }
}
