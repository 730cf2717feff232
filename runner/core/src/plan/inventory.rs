//! What one side of a verdict has, before anything is run.

use std::collections::BTreeMap;

use crate::model::{Benchmark, Failure, Filter, Identity, Kind, Label, Problem, Record, unqualified};

/// By name. A runnable side has benchmarks, and a stored one records and goldens.
#[derive(Clone, Default)]
pub struct Inventory {
    pub benchmarks: BTreeMap<String, Benchmark>,
    /// Functions that are declared wrongly.
    pub refused: BTreeMap<String, Failure>,
    pub records: BTreeMap<String, Record>,
    pub goldens: BTreeMap<String, Label>,
    /// Faults of a whole path or a flag.
    pub problems: Vec<Problem>,
}

impl Inventory {
    pub fn identities(&self) -> Vec<Identity> {
        let refused = self.refused.keys().map(|name| Identity::named(name));
        self.entries().map(|(id, _)| id).chain(refused).collect()
    }

    /// A store may hold one name under both kinds.
    pub fn entries(&self) -> impl Iterator<Item = (Identity, Kind)> {
        let runnable = self.benchmarks.values().map(|benchmark| (benchmark.id.clone(), benchmark.settings.kind()));
        let records = self.records.values().map(|record| (record.id(), Kind::Scored));
        let goldens = self.goldens.iter().map(|(name, label)| (Identity::stored(name, label.clone()), Kind::Timed));
        runnable.chain(records).chain(goldens)
    }

    pub fn stored_label(&self, name: &str, kind: Kind) -> Option<&Label> {
        match kind {
            Kind::Scored => self.records.get(name).map(|record| &record.label),
            Kind::Timed => self.goldens.get(name),
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(&String) -> bool) {
        self.benchmarks.retain(|name, _| is_kept(name));
        self.refused.retain(|name, _| is_kept(name));
        self.records.retain(|name, _| is_kept(name));
        self.goldens.retain(|name, _| is_kept(name));
    }

    pub fn exclude(&mut self, patterns: &[String]) {
        if !patterns.is_empty() {
            let excluded = Filter::new(patterns).choose(&self.identities()).names;
            self.retain(|name| !excluded.contains(name));
        }
    }

    /// Keeps what the filter chooses, and adds a problem for each pattern that chooses nothing.
    pub fn narrow(&mut self, filter: &Filter) {
        if !filter.is_empty() {
            let mut chosen = filter.choose(&self.identities());
            // A sweep that is declared wrongly has no points, and says why one of them is not found.
            let could_hold = |function: &&String| filter.could_choose_from(&[unqualified(function).to_owned()]);
            chosen.names.extend(self.refused.keys().filter(could_hold).cloned());
            self.retain(|name| chosen.names.contains(name));
            self.problems.extend(chosen.problems);
        }
    }

    /// As [`Self::narrow`], where a pattern may choose from either side.
    pub fn narrow_both(old: &mut Self, new: &mut Self, filter: &Filter) {
        if !filter.is_empty() {
            let chosen = filter.choose(&[old.identities(), new.identities()].concat());
            old.retain(|name| chosen.names.contains(name));
            new.retain(|name| chosen.names.contains(name));
            new.problems.extend(chosen.problems);
        }
    }

    pub fn all_problems(&self) -> Vec<Problem> {
        let refused =
            self.refused.iter().map(|(name, failure)| Problem { about: name.clone(), failure: failure.clone() });
        self.problems.iter().cloned().chain(refused).collect()
    }
}
