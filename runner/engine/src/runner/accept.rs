//! Carries out a proposal's changes. The only place where scores and costs are stored.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use itertools::Itertools;
use pybench_core::model::{BackendKind, Failure, Fault, Kind, Outcome, Provenance, Report, Warning};
use pybench_core::policy::{Changes, Mode, Proposal, SaveGoldens};

use super::Runner;
use crate::files;
use crate::report::text::plural;
use crate::store::baseline::{self, Edit};
use crate::store::sweep_csv::{self, SweepRow};

impl Runner {
    /// A benchmark whose result cannot be stored becomes an error.
    pub fn accept(&self, Proposal { mut report, changes, mode }: Proposal) -> Result<Report> {
        let provenance = if changes.scores.is_empty() { Provenance::default() } else { self.provenance() };
        self.stop.unless_stopped(|| {
            let mut notes = Vec::new();
            notes.extend(self.edit_baselines(&changes, &provenance, &mut report.outcomes)?);
            let saved_goldens = self.save_goldens(&changes.goldens, &mut report.outcomes);
            if mode != Mode::Compare {
                self.write_actuals(&report.outcomes);
            }
            if matches!(mode, Mode::Update { .. }) {
                notes.extend(
                    (saved_goldens > 0).then(|| format!("saved the goldens of {}", plural(saved_goldens, "benchmark"))),
                );
                let relabelled = changes.relabels.len();
                notes.extend(
                    (relabelled > 0).then(|| format!("recorded the source of {}", plural(relabelled, "baseline"))),
                );
                for dropped in &changes.drops {
                    if dropped.kind == Kind::Timed {
                        self.goldens().remove(&dropped.id.name)?;
                    }
                    notes.push(format!("dropped {}", dropped.id.name));
                }
                if notes.is_empty() {
                    notes.push("no stored file changed".to_owned());
                }
            }
            report.notes.splice(0..0, notes);
            Ok(report)
        })
    }

    /// Returns a note if it saved any.
    fn edit_baselines(
        &self,
        changes: &Changes,
        provenance: &Provenance,
        outcomes: &mut [Outcome],
    ) -> Result<Option<String>> {
        let saves = changes.scores.iter().map(|save| match save.overwrites {
            true => Edit::Replace(save.record(provenance)),
            false => Edit::Add(save.record(provenance)),
        });
        let drops = changes.drops.iter().filter(|dropped| dropped.kind == Kind::Scored);
        let relabels = changes.relabels.iter().map(|id| Edit::Relabel(id.name.clone(), id.clone()));
        let edits =
            saves.chain(relabels).chain(drops.map(|dropped| Edit::Remove(dropped.id.name.clone()))).collect_vec();
        let path = &self.config.project.baseline;
        match baseline::edit(path, &edits) {
            Ok(()) => {
                let dirty =
                    if provenance.git_dirty == Some(true) { " from a dirty tree (git_dirty: true)" } else { "" };
                let (count, shown) = (changes.scores.len(), files::shown(path));
                Ok((count > 0).then(|| format!("saved {} in {}{dirty}", plural(count, "baseline"), shown.display())))
            }
            // What was to be dropped or relabelled has no outcome to carry the error.
            Err(error) if !changes.drops.is_empty() || !changes.relabels.is_empty() => Err(error),
            Err(error) => {
                let unsaved: HashSet<&String> = changes.scores.iter().map(|save| &save.id.name).collect();
                for outcome in outcomes.iter_mut().filter(|outcome| unsaved.contains(&outcome.id.name)) {
                    outcome.fail(Failure::new(Fault::NotSaved, format!("its baseline was not saved: {error:#}")));
                }
                Ok(None)
            }
        }
    }

    /// Returns how many benchmarks got theirs.
    fn save_goldens(&self, saves: &[SaveGoldens], outcomes: &mut [Outcome]) -> usize {
        let mut saves: HashMap<&String, &SaveGoldens> = saves.iter().map(|save| (&save.id.name, save)).collect();
        let (goldens, mut saved) = (self.goldens(), 0);
        for outcome in outcomes.iter_mut().filter(|outcome| outcome.timed().is_some()) {
            let Some(save) = saves.remove(&outcome.id.name) else { continue };
            match goldens.save(&save.id, &save.cost) {
                Ok(()) => {
                    outcome.status = save.status_when_saved.unwrap_or(outcome.status);
                    saved += 1;
                }
                // Fuel and memory were judged, so a read-only checkout still gets its verdict.
                Err(error) if save.cost.counts.is_none() && outcome.id.backend() == Some(BackendKind::Sandbox) => {
                    outcome.warnings.push(Warning::GoldenNotSaved { cause: format!("{error:#}") });
                }
                Err(error) => outcome.fail(Failure::new(Fault::NotSaved, error)),
            }
        }
        saved
    }

    /// Writes the `.actual` files and the sweeps' tables, which git ignores. A verdict needs neither.
    fn write_actuals(&self, outcomes: &[Outcome]) {
        let goldens = self.goldens();
        let timed = || outcomes.iter().filter_map(|outcome| Some((&outcome.id, &outcome.timed()?.current.cost)));
        let rows = timed().filter_map(|(id, cost)| {
            Some(SweepRow { point: id.point.as_ref()?, time: cost.time.as_ref()?, counts: cost.counts.as_ref() })
        });
        let write = || {
            timed().try_for_each(|(id, cost)| goldens.save_actual(id, cost))?;
            sweep_csv::write(&goldens, rows)
        };
        if goldens.folder.is_dir()
            && let Err(error) = write()
        {
            self.observer.note(&format!("{error:#}"));
        }
    }
}
