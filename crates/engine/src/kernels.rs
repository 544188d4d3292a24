//! Chooses, at run time, the vector instructions that ggml computes with.
//!
//! The program is linked with kernels for AVX2 or plain NEON. On Linux it also carries a library of them for newer
//! instructions, which `build.rs` compiles.
#![allow(unsafe_code, reason = "llama-cpp-2 does not wrap ggml's registry of back ends")]

/// Whether this processor can run the newer kernels.
pub fn can_use_newer() -> bool {
    cfg!(target_os = "linux") && has_newer_instructions()
}

#[cfg(target_arch = "x86_64")]
fn has_newer_instructions() -> bool {
    is_x86_feature_detected!("avx512vnni")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512cd")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
}

#[cfg(target_arch = "aarch64")]
fn has_newer_instructions() -> bool {
    std::arch::is_aarch64_feature_detected!("dotprod") && std::arch::is_aarch64_feature_detected!("fp16")
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn has_newer_instructions() -> bool {
    false
}

/// Puts the newer kernels in place of the linked ones, if they can run here. Call it before a model is loaded.
pub fn choose() {
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    if can_use_newer() {
        // A system may forbid running code from memory. The linked kernels then stay, and are only slower.
        let _ = replace_with(include_bytes!(concat!(env!("OUT_DIR"), "/kernels.so")));
    }
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
fn replace_with(library: &[u8]) -> std::io::Result<()> {
    use llama_cpp_sys_2 as ggml;
    use rustix::fs::{MemfdFlags, memfd_create};
    use std::io::Write;
    use std::os::fd::AsRawFd;

    let mut file = std::fs::File::from(memfd_create("kernels", MemfdFlags::CLOEXEC)?);
    file.write_all(library)?;
    let path = std::ffi::CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    // SAFETY: both strings end in NUL, the library was built from this very ggml, and no model uses a back end yet.
    unsafe {
        let linked = ggml::ggml_backend_reg_by_name(c"CPU".as_ptr());
        if !ggml::ggml_backend_load(path.as_ptr()).is_null() {
            ggml::ggml_backend_unload(linked);
        }
    }
    Ok(())
}
