//! Ending a run early, from another thread, so that nothing half done is kept.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, RwLock};

use anyhow::{Result, ensure};

type CleanUp = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Stop {
    is_requested: AtomicBool,
    /// Shared by each write that must finish, or not begin.
    writes: RwLock<()>,
    duties: Mutex<Duties>,
}

#[derive(Default)]
struct Duties {
    /// By order of registration.
    clean_ups: BTreeMap<u64, CleanUp>,
    registered: u64,
    deferrals: usize,
}

#[derive(PartialEq)]
pub enum Ending {
    /// All is cleared away, and the process may end at once.
    Now,
    /// The run has something to cancel first, and will return an error.
    Deferred,
}

/// Withdraws a clean-up or a deferral when dropped.
pub(crate) struct Duty {
    stop: Arc<Stop>,
    clean_up: Option<u64>,
}

impl Stop {
    /// Once this has begun, no result is cached or stored: clearing away may be what spoils it.
    pub fn request(&self) -> Ending {
        self.is_requested.store(true, Ordering::SeqCst);
        drop(self.writes.write());
        let mut duties = self.duties.lock().unwrap();
        if duties.deferrals > 0 {
            return Ending::Deferred;
        }
        std::mem::take(&mut duties.clean_ups).into_values().rev().for_each(|clean_up| clean_up());
        Ending::Now
    }

    pub fn is_requested(&self) -> bool {
        self.is_requested.load(Ordering::SeqCst)
    }

    pub(crate) fn check(&self) -> Result<()> {
        ensure!(!self.is_requested(), "interrupted: nothing was stored");
        Ok(())
    }

    /// Runs `write` whole, unless a stop has begun. Calls must not nest.
    pub(crate) fn unless_stopped<T>(&self, write: impl FnOnce() -> Result<T>) -> Result<T> {
        let _writing = self.writes.read();
        self.check()?;
        write()
    }

    /// Later clean-ups run first.
    pub(crate) fn on_stop(self: &Arc<Self>, clean_up: impl FnOnce() + Send + 'static) -> Duty {
        let mut duties = self.duties.lock().unwrap();
        duties.registered += 1;
        let number = duties.registered;
        duties.clean_ups.insert(number, Box::new(clean_up));
        Duty { stop: self.clone(), clean_up: Some(number) }
    }

    /// For work that watches [`Self::is_requested`] and winds itself up.
    pub(crate) fn defer(self: &Arc<Self>) -> Duty {
        self.duties.lock().unwrap().deferrals += 1;
        Duty { stop: self.clone(), clean_up: None }
    }
}

impl Drop for Duty {
    fn drop(&mut self) {
        let mut duties = self.stop.duties.lock().unwrap();
        match self.clean_up {
            Some(number) => _ = duties.clean_ups.remove(&number),
            None => duties.deferrals -= 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stop_refuses_writes_and_runs_the_clean_ups_that_still_stand() {
        let (stop, log) = (Arc::new(Stop::default()), Arc::new(Mutex::new(Vec::new())));
        let register = |name: &'static str| {
            let log = log.clone();
            stop.on_stop(move || log.lock().unwrap().push(name))
        };
        let _standing = [register("first"), register("second")];
        drop(register("withdrawn"));
        assert!(stop.unless_stopped(|| Ok(())).is_ok());
        let deferral = stop.defer();
        assert!(stop.request() == Ending::Deferred && stop.unless_stopped(|| Ok(())).is_err());
        drop(deferral);
        assert!(stop.request() == Ending::Now);
        assert_eq!(*log.lock().unwrap(), ["second", "first"]);
    }
}
