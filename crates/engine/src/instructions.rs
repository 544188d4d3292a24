//! Checks that this processor has the instructions that llama.cpp was compiled for.

use kinglet_model::ModelError;

/// Fails with advice for the user if the engine would die of an illegal instruction here.
pub fn require() -> Result<(), ModelError> {
    let names = missing().join(", ");
    if names.is_empty() {
        return Ok(());
    }
    Err(ModelError::unsupported(
        format!("this processor lacks instructions that this build's engine needs ({names})"),
        "build it for this machine with `RUSTFLAGS=-Ctarget-cpu=native make install`, or use a server with --host",
    ))
}

/// Returns the names of the instruction sets that ggml uses and this processor lacks.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "llama.cpp's interface")]
fn missing() -> Vec<&'static str> {
    use llama_cpp_sys_2 as ggml;
    let instruction_sets: [(&str, unsafe extern "C" fn() -> std::ffi::c_int, bool); 6] = [
        ("AVX", ggml::ggml_cpu_has_avx, is_x86_feature_detected!("avx")),
        ("AVX2", ggml::ggml_cpu_has_avx2, is_x86_feature_detected!("avx2")),
        ("FMA", ggml::ggml_cpu_has_fma, is_x86_feature_detected!("fma")),
        ("F16C", ggml::ggml_cpu_has_f16c, is_x86_feature_detected!("f16c")),
        ("BMI2", ggml::ggml_cpu_has_bmi2, is_x86_feature_detected!("bmi2")),
        ("AVX-512", ggml::ggml_cpu_has_avx512, is_x86_feature_detected!("avx512f")),
    ];
    let mut names = Vec::new();
    for (name, is_used, is_present) in instruction_sets {
        // SAFETY: each of these functions takes nothing, and returns a constant.
        if !is_present && unsafe { is_used() } != 0 {
            names.push(name);
        }
    }
    names
}

/// Packages for other processors use only the instructions that all of them have.
#[cfg(not(target_arch = "x86_64"))]
fn missing() -> Vec<&'static str> {
    Vec::new()
}
