//! Ctrl-C, or a signal like it, ends pybench at once, after clearing away its temporary files. Workers follow by themselves.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use pybench_engine::{Ending, Stop};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

const ENDINGS: [i32; 4] = [SIGINT, SIGTERM, SIGHUP, SIGQUIT];

/// As `nohup` leaves it.
fn is_hangup_ignored() -> bool {
    // SAFETY: the struct is plain data, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

pub fn listen(stop: Arc<Stop>) {
    let Ok(mut signals) = Signals::new(ENDINGS.into_iter().filter(|&signal| signal != SIGHUP || !is_hangup_ignored()))
    else {
        return;
    };
    std::thread::spawn(move || {
        for signal in signals.forever() {
            if stop.request() == Ending::Now {
                // Dying of the signal lets a calling shell script stop too.
                _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        }
    });
}

/// For workers, which a terminal or a scheduler signals too. One that ended before its parent would be
/// reported as a crash of its guest.
pub fn ignore() {
    for signal in ENDINGS {
        _ = signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)));
    }
}
