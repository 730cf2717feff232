//! Chooses which commit to try next, in a history that may branch and where some commits cannot be tried.

/// What trying a commit showed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    Good,
    Bad,
    Untestable,
}

/// Commits are known by their positions, which come after those of their parents. The last is bad.
pub struct Bisection {
    /// Without the parents that are known to be good from the start.
    parents: Vec<Vec<usize>>,
    /// Whether each may still be the first bad one.
    is_suspect: Vec<bool>,
    is_untestable: Vec<bool>,
    bad: usize,
}

impl Bisection {
    pub fn new(parents: Vec<Vec<usize>>) -> Self {
        let count = parents.len();
        Self { parents, is_suspect: vec![true; count], is_untestable: vec![false; count], bad: count - 1 }
    }

    /// Marks a commit and its suspect ancestors.
    fn ancestry(&self, commit: usize) -> Vec<bool> {
        let mut marks = vec![false; self.parents.len()];
        marks[commit] = true;
        for position in (0..=commit).rev() {
            if marks[position] {
                self.parents[position].iter().for_each(|&parent| marks[parent] = self.is_suspect[parent]);
            }
        }
        marks
    }

    /// For each commit, how many suspects would be left if it were bad.
    fn weights(&self) -> Vec<usize> {
        let mut weights = vec![0; self.parents.len()];
        for commit in self.suspects() {
            weights[commit] = match self.parents[commit][..] {
                [] => 1,
                [parent] => weights[parent] + 1,
                _ => self.ancestry(commit).into_iter().filter(|&mark| mark).count(),
            };
        }
        weights
    }

    /// The one that splits the suspects most evenly, and keeps away from broken stretches. `None` at the end.
    pub fn next(&self) -> Option<usize> {
        let (weights, suspects) = (self.weights(), self.suspects());
        let is_open = |commit: &usize| *commit != self.bad && !self.is_untestable[*commit];
        let cuts: Vec<usize> =
            suspects.iter().filter(|own| !is_open(own)).map(|&own| weights[own]).chain([0]).collect();
        let room = |commit: &usize| cuts.iter().map(|cut| cut.abs_diff(weights[*commit])).min();
        suspects.iter().copied().filter(is_open).max_by_key(room)
    }

    pub fn record(&mut self, commit: usize, finding: Finding) {
        match finding {
            Finding::Untestable => self.is_untestable[commit] = true,
            Finding::Bad => (self.is_suspect, self.bad) = (self.ancestry(commit), commit),
            Finding::Good => {
                let cleared = self.ancestry(commit);
                self.is_suspect.iter_mut().zip(cleared).for_each(|(is_suspect, is_cleared)| *is_suspect &= !is_cleared);
            }
        }
    }

    /// Oldest first. The last is known to be bad, and at the end any others are untestable.
    pub fn suspects(&self) -> Vec<usize> {
        (0..self.parents.len()).filter(|&commit| self.is_suspect[commit]).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    /// Returns the suspects that are left, and the number of tries.
    fn search(parents: Vec<Vec<usize>>, culprit: usize, broken: &[usize]) -> (Vec<usize>, usize) {
        let (whole, mut bisection, mut tries) = (Bisection::new(parents.clone()), Bisection::new(parents), 0);
        while let Some(commit) = bisection.next() {
            let finding = if whole.ancestry(commit)[culprit] { Finding::Bad } else { Finding::Good };
            bisection.record(commit, if broken.contains(&commit) { Finding::Untestable } else { finding });
            tries += 1;
        }
        (bisection.suspects(), tries)
    }

    fn line(length: usize) -> Vec<Vec<usize>> {
        (0..length).map(|commit| Vec::from_iter(commit.checked_sub(1))).collect()
    }

    #[test]
    fn a_line_is_halved_and_a_broken_stretch_is_stepped_over() {
        assert!((0..64).all(|culprit| search(line(64), culprit, &[]) == (vec![culprit], 6)));
        let (suspects, tries) = search(line(64), 50, &Vec::from_iter(20..45));
        assert!(suspects == [50] && tries <= 10, "{tries}");
        assert_eq!(search(line(10), 4, &[4, 5]).0, [4, 5, 6]);
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn the_culprit_is_found_among_merges(jumps in prop::collection::vec(0..6usize, 1..40), culprit in 0..40usize) {
            let mut parents: Vec<Vec<usize>> =
                jumps.iter().enumerate().map(|(own, jump)| Vec::from_iter(own.checked_sub(jump + 1))).collect();
            let culprit = culprit % parents.len();
            parents.push((0..parents.len()).collect());
            prop_assert_eq!(search(parents, culprit, &[]).0, vec![culprit]);
        }
    }
}
