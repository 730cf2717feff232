//! A benchmark's scores as they are stored.

use std::sync::Arc;

use super::{Identity, Label, Scores};

/// Further seeds for close calls, with the slots of the scores that they follow.
#[derive(Clone, Debug, PartialEq)]
pub struct Reserve {
    pub scores: Arc<Scores>,
    /// Nobody asked for it, so it lasts only while it is cheap.
    pub is_automatic: bool,
}

/// The scores that every run is held against, and their reserve.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub scores: Arc<Scores>,
    pub reserve: Option<Reserve>,
}

impl Sample {
    /// The seeds after the first `count` become the reserve.
    pub fn split(all: Arc<Scores>, count: usize, is_automatic: bool) -> Self {
        if count >= all.seeds.len() {
            return Self { scores: all, reserve: None };
        }
        let part = |range: std::ops::Range<usize>| Arc::new(all.at(&Vec::from_iter(range)));
        Self { scores: part(0..count), reserve: Some(Reserve { scores: part(count..all.seeds.len()), is_automatic }) }
    }
}

/// Where and when scores were saved.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Provenance {
    pub timestamp: Option<String>,
    pub git_commit: Option<String>,
    pub git_dirty: Option<bool>,
}

/// One line of a baseline or score file.
#[derive(Clone, Debug)]
pub struct Record {
    pub name: String,
    pub label: Label,
    pub provenance: Provenance,
    /// The hash of the program that gave the scores.
    pub program: Option<String>,
    /// `None` where another tool wrote it.
    pub backend: Option<super::BackendKind>,
    /// The version of NumPy, where it was the sandbox's.
    pub numpy: Option<String>,
    /// No seed was seen to give another result when it was run again.
    pub is_repeatable: bool,
    pub scores: Arc<Scores>,
    pub reserve: Option<Reserve>,
}

impl Record {
    pub fn reserve_seeds(&self) -> &[u32] {
        self.reserve.as_ref().map_or(&[], |reserve| &reserve.scores.seeds)
    }

    /// With the reserve.
    pub fn all_scores(&self) -> Arc<Scores> {
        self.reserve.as_ref().map_or(self.scores.clone(), |reserve| Arc::new(self.scores.followed_by(&reserve.scores)))
    }

    /// Those of `seeds` in that order, if it has them all.
    pub fn scores_of(&self, seeds: &[u32]) -> Option<Arc<Scores>> {
        if self.scores.seeds == seeds {
            return Some(self.scores.clone());
        }
        let all = self.all_scores();
        Some(Arc::new(all.at(&all.seed_positions(seeds)?)))
    }

    pub fn sample(&self) -> Sample {
        Sample { scores: self.scores.clone(), reserve: self.reserve.clone() }
    }

    /// Whether saving `other` in its place would change nothing that a verdict rests on.
    pub fn says_the_same_as(&self, other: &Self) -> bool {
        (self.backend, self.is_repeatable, &self.scores) == (other.backend, other.is_repeatable, &other.scores)
            && (&self.numpy, &self.reserve) == (&other.numpy, &other.reserve)
    }

    pub fn id(&self) -> Identity {
        Identity::stored(&self.name, self.label.clone())
    }

    pub fn new(id: &Identity, Sample { scores, reserve }: Sample, provenance: &Provenance) -> Self {
        let program = id.home.as_ref().map(|home| home.program.clone());
        Self {
            name: id.name.clone(),
            label: id.label.clone(),
            provenance: provenance.clone(),
            program,
            backend: id.backend(),
            numpy: id.numpy().map(|numpy| numpy.version.clone()),
            is_repeatable: true,
            scores,
            reserve,
        }
    }
}
