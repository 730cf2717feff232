//! Choosing benchmarks by name, for `--bench` and for the `[bench]` entries of the project file.

use std::collections::HashSet;

use globset::{Glob, GlobMatcher};

use super::{Fault, Identity, Problem};

/// A benchmark's name, a sweep's name or a glob.
#[derive(Clone, Debug)]
pub struct NamePattern {
    pub text: String,
    /// `None` where the text is no valid glob, which a name need not be.
    glob: Option<GlobMatcher>,
}

/// How closely a pattern picks out a benchmark, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Glob,
    Sweep,
    Name,
}

impl NamePattern {
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), glob: Glob::new(text).ok().map(|glob| glob.compile_matcher()) }
    }

    pub fn fit(&self, id: &Identity) -> Option<Fit> {
        if self.text == id.name {
            Some(Fit::Name)
        } else if self.text == id.function() {
            Some(Fit::Sweep)
        } else {
            self.glob.as_ref().filter(|glob| glob.is_match(&id.name) || glob.is_match(id.function())).map(|_| Fit::Glob)
        }
    }
}

/// The `--bench` flags. With none, everything is chosen.
#[derive(Clone, Debug, Default)]
pub struct Filter(Vec<NamePattern>);

pub struct Chosen {
    pub names: HashSet<String>,
    /// One for each pattern that matches nothing.
    pub problems: Vec<Problem>,
}

impl Filter {
    pub fn new(patterns: &[String]) -> Self {
        Self(patterns.iter().map(|text| NamePattern::new(text)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A pattern that is some candidate's exact name is no glob.
    pub fn choose(&self, candidates: &[Identity]) -> Chosen {
        let mut chosen = Chosen { names: HashSet::new(), problems: Vec::new() };
        if self.is_empty() {
            chosen.names.extend(candidates.iter().map(|id| id.name.clone()));
        }
        for pattern in &self.0 {
            let mut matches: Vec<(Fit, &Identity)> =
                candidates.iter().filter_map(|id| Some((pattern.fit(id)?, id))).collect();
            if matches.iter().any(|(fit, _)| *fit != Fit::Glob) {
                matches.retain(|(fit, _)| *fit != Fit::Glob);
            }
            if matches.is_empty() {
                let flag = format!("--bench {}", pattern.text);
                chosen.problems.push(Problem::new(flag, Fault::NoMatch, "it matches no benchmark"));
            }
            chosen.names.extend(matches.into_iter().map(|(_, id)| id.name.clone()));
        }
        chosen
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn chosen(patterns: &[&str]) -> (String, usize) {
        let names = ["bench_a", "bench_ab", "bench_s_n=1", "bench_s_n=[1]"].map(Identity::stored);
        let chosen = Filter::new(&patterns.iter().map(|text| text.to_string()).collect_vec()).choose(&names);
        (chosen.names.iter().sorted().join(" "), chosen.problems.len())
    }

    #[test]
    fn a_pattern_is_a_name_a_sweep_or_a_glob() {
        assert_eq!(chosen(&["bench_a"]), ("bench_a".to_owned(), 0));
        assert_eq!(chosen(&["bench_a*"]), ("bench_a bench_ab".to_owned(), 0));
        assert_eq!(chosen(&["bench_s"]), ("bench_s_n=1 bench_s_n=[1]".to_owned(), 0));
        assert_eq!(chosen(&[]).0.split(' ').count(), 4);
    }

    #[test]
    fn an_exact_name_is_no_glob() {
        assert_eq!(chosen(&["bench_s_n=[1]"]), ("bench_s_n=[1]".to_owned(), 0));
    }

    #[test]
    fn each_pattern_that_matches_nothing_is_a_problem() {
        assert_eq!(chosen(&["bench_a", "bench_z", "[oops"]), ("bench_a".to_owned(), 2));
    }
}
