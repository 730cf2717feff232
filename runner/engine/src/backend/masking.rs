//! Hides passed-on values in all that a guest says.

use std::sync::Arc;

use pybench_core::model::{Declaration, Failure, SeedResults};

use crate::config::Secrets;

impl Secrets {
    pub(super) fn mask_failure(&self, Failure { cause, output, backtrace, .. }: &mut Failure) {
        for text in [cause, output, backtrace] {
            *text = self.mask_text(text);
        }
    }

    pub(super) fn mask_results(&self, results: &mut SeedResults) {
        if self.is_empty() {
            return;
        }
        results.failures.iter_mut().for_each(|failure| self.mask_failure(failure));
        for rows in &mut results.rows {
            for slot in Arc::make_mut(&mut rows.slots) {
                slot.metric = self.mask_name(&slot.metric);
            }
        }
    }

    pub(super) fn mask_declaration(&self, declaration: &mut Declaration) {
        if let Err(cause) = &mut declaration.kind {
            *cause = self.mask_text(cause);
        }
        let values = declaration.sweeps.iter_mut().flat_map(|sweep| &mut sweep.values);
        let settings = declaration.settings.assignments.iter_mut().map(|assignment| &mut assignment.text);
        for text in values.chain(settings).chain([&mut declaration.name]) {
            *text = self.mask_name(text);
        }
    }
}
