//! Searches history for the commit that made a benchmark worse.

mod commits;
mod every_commit;

use std::collections::HashMap;

use anyhow::{Result, ensure};
use gix::ObjectId;
use pybench_core::model::{Bisected, Measure, Outcome, Report, Status};
use pybench_core::plan::{Bisection, Finding};

use self::commits::Commits;
use super::pipeline::Depth;
use super::{Runner, Selection};
use crate::source::git::Lineage;

/// The two ends of a search, as the user named them.
pub struct Span<'a> {
    pub good: &'a str,
    pub bad: &'a str,
}

/// A benchmark that fails, with the measure if it is one that is counted.
type Symptom = (String, Option<Measure>);

struct Search<'a> {
    commits: Commits<'a>,
    good: ObjectId,
    /// Oldest first, without the good one.
    range: Vec<Lineage>,
    depth: Depth,
    found: Bisected,
}

fn symptoms(report: &Report) -> Vec<Symptom> {
    let of = |outcome: &Outcome| {
        let counted: Vec<_> = outcome.failed_measures().filter(|own| !own.is_time()).map(Some).collect();
        let measures = if counted.is_empty() { vec![None] } else { counted };
        Vec::from_iter(measures.into_iter().map(|measure| (outcome.id.name.clone(), measure)))
    };
    report.outcomes.iter().filter(|outcome| outcome.status == Status::Fail).flat_map(of).collect()
}

/// Whether a report has one of the symptoms that the two ends showed.
fn shows(report: &Report, wanted: &[Symptom]) -> bool {
    symptoms(report).iter().any(|own| wanted.contains(own) || wanted.contains(&(own.0.clone(), None)))
}

impl Runner {
    /// With `measures_all`, the report also has each commit that moved a result, and each one's figures.
    pub fn bisect(&self, span: Span, selection: &Selection, measures_all: bool) -> Result<Report> {
        let commits = Commits::new(self, selection)?;
        let revisions = &commits.revisions;
        ensure!(!revisions.sources.is_empty(), "no benchmark found: name today's benchmark files after GOOD and BAD");
        let (good, bad) = (revisions.repository.resolve(span.good)?, revisions.repository.resolve(span.bad)?);
        let range = revisions.repository.commits_between(good, bad)?;
        ensure!(
            range.iter().any(|commit| commit.parents.contains(&good)),
            "{0} is not an ancestor of {1}, or is the same commit. GOOD comes first; `git merge-base {0} {1}` names the \
             last commit that both have",
            span.good,
            span.bad
        );
        let mut search = Search { commits, good, range, depth: Depth::Counts, found: Bisected::default() };
        let mut report = search.commits.judge(good, bad, search.depth)?;
        let has_uncounted_times =
            search.commits.least_depth() == Depth::Counts && report.outcomes.iter().any(|own| own.timed().is_some());
        if !report.has(Status::Fail) && !report.has(Status::Error) && has_uncounted_times {
            report = search.commits.judge(good, bad, Depth::Full)?;
            search.depth = if report.has(Status::Fail) { Depth::Times } else { Depth::Counts };
        }
        if report.has(Status::Error) {
            return Ok(report);
        }
        if report.has(Status::Fail) {
            report = search.find_first_bad(&symptoms(&report))?;
        } else {
            let note = format!("{} is no worse than {}. Both ran today's benchmark files", span.bad, span.good);
            report.notes.push(note);
        }
        if measures_all {
            search.measure_every_commit(&mut report)?;
        }
        Ok(Report { bisected: Some(search.found), ..report })
    }
}

impl Search<'_> {
    /// Returns the change that it made.
    fn find_first_bad(&mut self, wanted: &[Symptom]) -> Result<Report> {
        let positions: HashMap<ObjectId, usize> = self.range.iter().map(|commit| commit.id).zip(0..).collect();
        let parents = |commit: &Lineage| commit.parents.iter().filter_map(|own| positions.get(own).copied()).collect();
        let mut bisection = Bisection::new(self.range.iter().map(parents).collect());
        let ends = [(self.good, Finding::Good), (self.range.last().expect("it is not empty").id, Finding::Bad)];
        let mut known: HashMap<_, _> =
            ends.into_iter().filter_map(|(commit, finding)| Some((self.commits.programs(commit)?, finding))).collect();
        while let Some(position) = bisection.next() {
            let commit = self.range[position].id;
            _ = self.commits.build(commit, Some(self.good))?;
            let programs = self.commits.programs(commit);
            let finding = match programs.and_then(|own| known.get(&own)).filter(|own| **own != Finding::Untestable) {
                Some(&finding) => finding,
                None => self.try_commit(commit, wanted)?,
            };
            known.extend(programs.map(|own| (own, finding)));
            bisection.record(position, finding);
        }
        let suspects = bisection.suspects();
        let repository = &self.commits.revisions.repository;
        self.found.suspects =
            suspects.iter().map(|&own| repository.describe(self.range[own].id)).collect::<Result<_>>()?;
        let before = self.range[suspects[0]].parents.first().copied().unwrap_or(self.good);
        self.change(before, self.range[*suspects.last().expect("one is bad")].id, wanted)
    }

    fn try_commit(&mut self, commit: ObjectId, wanted: &[Symptom]) -> Result<Finding> {
        let report = self.commits.judge(self.good, commit, self.depth)?;
        Ok(match shows(&report, wanted) {
            true => Finding::Bad,
            false if self.is_skipped(commit, &report)? => Finding::Untestable,
            false => Finding::Good,
        })
    }

    /// Notes a commit that could not be measured.
    fn is_skipped(&mut self, commit: ObjectId, report: &Report) -> Result<bool> {
        let Some((outcome, failure)) = report.outcomes.iter().find_map(|own| Some((own, own.error.as_ref()?))) else {
            return Ok(false);
        };
        let commit = self.commits.revisions.repository.describe(commit)?;
        if self.found.skipped.iter().all(|(known, _)| known.full_id != commit.full_id) {
            let cause = failure.headline();
            let first_lines: Vec<&str> = cause.lines().take(2).collect();
            self.found.skipped.push((commit, format!("{}: {}", outcome.id.name, first_lines.join(" "))));
        }
        Ok(true)
    }

    /// Small steps may add up to a failure that the last of them is not.
    fn change(&mut self, before: ObjectId, bad: ObjectId, wanted: &[Symptom]) -> Result<Report> {
        let mut report = self.commits.judge(before, bad, Depth::Full)?;
        if before != self.good && !shows(&report, wanted) {
            report = self.commits.judge(self.good, bad, Depth::Full)?;
            let note = "It is the first to fail against GOOD, as shown here, but does not fail against its parent: \
                        `--all` lists each step";
            report.notes.push(note.to_owned());
        }
        Ok(report)
    }
}
