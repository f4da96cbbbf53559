//! Keeps the resident memory of a long-running host close to what it uses.

/// glibc gives threads up to eight heaps per core, and each keeps its own peak. Passes move from
/// thread to thread, so over time every heap would grow to hold the largest burst. It also learns to
/// put buffers as large as a module on those heaps, where they leave holes.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
pub fn tune() {
    use std::ffi::c_int;

    const M_MMAP_THRESHOLD: c_int = -3;
    const M_ARENA_MAX: c_int = -8;
    // SAFETY: this is the function's signature in malloc.h, and it accepts any values.
    unsafe extern "C" {
        safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
    }
    let heaps = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(4));
    mallopt(M_ARENA_MAX, heaps as c_int);
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn tune() {}
