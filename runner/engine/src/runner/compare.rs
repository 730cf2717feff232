//! Judges sides against each other, with no store.

use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use pybench_core::model::{Filter, Variant};
use pybench_core::plan::Inventory;
use pybench_core::policy::{Mode, OldCode, Proposal};
use rayon::prelude::*;

use super::Runner;
use super::pipeline::Depth;
use super::side::{Side, is_score_file};
use crate::discover::{Names, Places, Survey};
use crate::files;
use crate::store::score_file::{Context, ScoreFile, default_name};

/// One side of a comparison, before its benchmarks have their names.
pub(super) enum Operand {
    Scores(Side),
    /// It takes its name from the other sides.
    Table(ScoreFile, PathBuf),
    Code(Survey),
}

impl Runner {
    /// Judges each path after the first against the first. Each is of benchmarks, or is a score file.
    pub fn compare(&self, paths: &[PathBuf], filter: &Filter) -> Result<Proposal> {
        let paths = self.paths(paths);
        let files: Vec<_> = paths.par_iter().map(|path| is_score_file(path).then(|| ScoreFile::read(path))).collect();
        let mut operands: Vec<Operand> = Vec::new();
        for (file, path) in files.into_iter().zip(&paths) {
            operands.push(match file.transpose()? {
                Some(file @ ScoreFile::Records(_)) => {
                    Operand::Scores(self.side_of(file, path, String::new(), &Inventory::default())?)
                }
                Some(file) => Operand::Table(file, path.clone()),
                None => Operand::Code(self.survey(&Places::at(std::slice::from_ref(path)), filter)?),
            });
        }
        let labels = paths.iter().map(|path| files::shown(path).display().to_string()).collect_vec();
        let mut sides = self.name_alike(operands, filter)?;
        let (mut old, mut all) = (sides.remove(0), None::<Proposal>);
        let (old_code, rivals) = (old.runnables().map(|_| OldCode::Path(labels[0].clone())), sides.len() - 1);
        for (new, label) in sides.into_iter().zip(&labels[1..]) {
            let (mut proposal, used) = self.compare_sides(old, new, filter, old_code.clone(), rivals, Depth::Full)?;
            old = used;
            for outcome in proposal.report.outcomes.iter_mut().filter(|_| rivals > 0) {
                let benchmark = std::mem::take(&mut outcome.id.name);
                outcome.id.name = format!("{benchmark} [{label}]");
                outcome.variant = Some(Variant { label: label.clone(), benchmark });
            }
            match &mut all {
                Some(all) => all.report.absorb(proposal.report),
                None => all = Some(proposal),
            }
        }
        Ok(all.expect("there are at least two paths"))
    }

    fn side_of(&self, file: ScoreFile, path: &Path, name: String, other: &Inventory) -> Result<Side> {
        file.into_inventory(path, &Context::new(name, other, &self.config.layers, &*self.observer)).map(Side::of_scores)
    }

    /// A function that needs its package's name on one side gets it on all. A table that names no
    /// benchmark stands for the only one that another side has.
    pub(super) fn name_alike(&self, operands: Vec<Operand>, filter: &Filter) -> Result<Vec<Side>> {
        let stored =
            operands.iter().find_map(|operand| if let Operand::Scores(side) = operand { Some(side) } else { None });
        let mut names = stored.map_or_else(Names::default, |side| Names::of(&side.inventory));
        for operand in &operands {
            if let Operand::Code(survey) = operand {
                names.shared.extend(survey.shared_functions());
            }
        }
        let wait = |operand: &Operand| {
            if let Operand::Table(file, _) = operand { 2 - usize::from(file.names_its_benchmarks()) } else { 0 }
        };
        let (mut sides, nothing) = (Vec::<(usize, Side)>::new(), Inventory::default());
        for (position, operand) in operands.into_iter().enumerate().sorted_by_key(|(_, operand)| wait(operand)) {
            let other = sides.first().map_or(&nothing, |(_, side)| &side.inventory);
            let side = match operand {
                Operand::Scores(side) => side,
                Operand::Code(survey) => self.runnable_side(survey, &names),
                Operand::Table(file, path) => {
                    let only = filter.choose(&other.identities()).names.into_iter().exactly_one().ok();
                    self.side_of(file, &path, only.unwrap_or_else(|| default_name(&path)), other)?
                }
            };
            sides.push((position, side));
        }
        Ok(sides.into_iter().sorted_by_key(|(position, _)| *position).map(|(_, side)| side).collect())
    }

    /// Gives the old side back, with what it has measured.
    pub(super) fn compare_sides(
        &self,
        mut old: Side,
        mut new: Side,
        filter: &Filter,
        old_code: Option<OldCode>,
        rivals: usize,
        depth: Depth,
    ) -> Result<(Proposal, Side)> {
        Inventory::narrow_both(&mut old.inventory, &mut new.inventory, filter);
        new.scope.holds_everything = true;
        let mut comparison = self.plan(old, new, Mode::Compare);
        (comparison.old_code, comparison.options.rival_variants, comparison.depth) = (old_code, rivals, depth);
        comparison.plan.share_alpha_of_times(&comparison.old.inventory, comparison.options.correction, rivals);
        self.measure(&mut comparison)?;
        let mut proposal = self.propose(&mut comparison)?;
        if depth == Depth::Full {
            self.name_functions(&comparison, &mut proposal.report);
        }
        Ok((proposal, comparison.old))
    }
}
