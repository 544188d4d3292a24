//! Whether this processor has the instructions that llama.cpp was compiled for.

use kinglet_model::ModelError;

pub fn require() -> Result<(), ModelError> {
    match missing().join(", ") {
        names if names.is_empty() => Ok(()),
        names => Err(ModelError::Unsupported {
            what: format!("this processor lacks instructions that this build's engine needs ({names})"),
            remedy: "build Kinglet on this machine with `make install`, or use a server with --host".to_owned(),
        }),
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "llama.cpp's interface")]
fn missing() -> Vec<&'static str> {
    use llama_cpp_sys_2 as ggml;
    let instructions: [(_, unsafe extern "C" fn() -> std::ffi::c_int, _); 6] = [
        ("AVX", ggml::ggml_cpu_has_avx, is_x86_feature_detected!("avx")),
        ("AVX2", ggml::ggml_cpu_has_avx2, is_x86_feature_detected!("avx2")),
        ("FMA", ggml::ggml_cpu_has_fma, is_x86_feature_detected!("fma")),
        ("F16C", ggml::ggml_cpu_has_f16c, is_x86_feature_detected!("f16c")),
        ("BMI2", ggml::ggml_cpu_has_bmi2, is_x86_feature_detected!("bmi2")),
        ("AVX-512", ggml::ggml_cpu_has_avx512, is_x86_feature_detected!("avx512f")),
    ];
    // SAFETY: each of these takes nothing, and returns a constant.
    let lacking = instructions.into_iter().filter(|(_, is_used, is_present)| !is_present && unsafe { is_used() } != 0);
    lacking.map(|(name, ..)| name).collect()
}

/// Packages for other processors use only the instructions that all of them have.
#[cfg(not(target_arch = "x86_64"))]
fn missing() -> Vec<&'static str> {
    Vec::new()
}
