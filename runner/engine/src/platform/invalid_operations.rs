//! The flag that the processor raises, for this thread, when arithmetic makes a NaN. It stays up until it is cleared,
//! and a fork inherits it.

use std::ffi::c_int;

/// `FE_INVALID`, on x86-64 and on Arm.
const INVALID: c_int = 1;

// SAFETY: these have the signatures of <fenv.h>, and touch only flags that Rust's code never reads.
unsafe extern "C" {
    safe fn feclearexcept(flags: c_int) -> c_int;
    safe fn feraiseexcept(flags: c_int) -> c_int;
    safe fn fetestexcept(flags: c_int) -> c_int;
}

pub fn clear_flag() {
    feclearexcept(INVALID);
}

pub fn raise_flag() {
    feraiseexcept(INVALID);
}

pub fn is_flag_raised() -> bool {
    fetestexcept(INVALID) != 0
}
