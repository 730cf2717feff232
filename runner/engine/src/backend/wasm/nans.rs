//! Gives a NaN the same bits on every processor, at no cost to a benchmark that makes none.
//!
//! x86 makes negative NaNs and Arm positive ones. Code that hides this takes up to twice as long, so a benchmark gets it
//! only once the processor has flagged an invalid operation. Whatever met that flag is thrown away.

use std::sync::Arc;

use pybench_core::model::{Entry, fingerprint};

use super::lease::Lease;
use super::{Guest, Sandbox};
use crate::backend::{Call, Program};

impl Sandbox {
    /// The same code under another hash, so that it shares no set-up with the original.
    fn twin_of(&self, program: &Program) -> Program {
        let (original, hash) = (self.guest(program.hash), fingerprint(&("canonical NaNs", program.hash)));
        let twin = || Arc::new(Guest { hash, needs_canonical_nans: true, ..Guest::clone(&original) });
        self.guests.lock().unwrap().entry(hash).or_insert_with(twin);
        Program { hash, ..program.clone() }
    }

    fn note_nan_maker(&self, call: Call) {
        self.nan_makers.lock().unwrap().insert((call.program.hash, call.entry.clone()));
        let (Entry::Suite { function, .. } | Entry::Bare { export: function }) = call.entry;
        self.remark(&format!("{function} makes a NaN, so it runs on slower code that gives each the same bits"));
    }
}

impl Lease<'_> {
    pub fn with_same_nans<T>(&mut self, call: Call, mut run: impl FnMut(&mut Self, Call) -> T) -> T {
        if !self.sandbox.nan_makers.lock().unwrap().contains(&(call.program.hash, call.entry.clone())) {
            let result = run(self, call);
            if !std::mem::take(&mut self.has_made_nan) {
                return result;
            }
            self.sandbox.note_nan_maker(call);
        }
        let twin = self.sandbox.twin_of(call.program);
        run(self, Call { program: &twin, ..call })
    }
}
