//! Choosing benchmarks by name, for `--bench` and for the `[bench]` entries of the project file.

use std::collections::HashSet;

use globset::{Glob, GlobMatcher};

use super::{Fault, Identity, Problem, unqualified};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// A benchmark's name, a sweep's name or a glob.
#[derive(Clone, Debug)]
pub struct NamePattern {
    pub text: String,
    /// `None` where the text has no wildcard, or is no valid glob, which a name need not be.
    glob: Option<GlobMatcher>,
    /// The same without its package.
    function_glob: Option<GlobMatcher>,
}

/// How closely a pattern picks out a benchmark, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Glob,
    /// Its sweep's or its group's name, or its own without the package.
    Sweep,
    Name,
}

impl NamePattern {
    pub fn new(text: &str) -> Self {
        // Compiling takes longer than the rest of a light run's selection, so plain names are spared it.
        let compile = |text: &str| Some(Glob::new(text).ok().filter(|_| text.contains(WILDCARDS))?.compile_matcher());
        let glob = compile(text);
        let function_glob = if unqualified(text) == text { glob.clone() } else { compile(unqualified(text)) };
        Self { text: text.to_owned(), glob, function_glob }
    }

    pub fn fit(&self, id: &Identity) -> Option<Fit> {
        if self.text == id.name {
            Some(Fit::Name)
        } else if id.is_point_of(&self.text)
            || self.text == unqualified(&id.name)
            || (id.point.is_none() && self.names_group_of(&id.name))
        {
            Some(Fit::Sweep)
        } else {
            let names = [&id.name, id.function()].map(|name| [name, unqualified(name)]);
            self.glob
                .as_ref()
                .filter(|glob| names.as_flattened().iter().any(|name| glob.is_match(name)))
                .map(|_| Fit::Glob)
        }
    }

    /// As `parse` does of criterion's `parse/small`, and `test_parse` of pytest's `TestAll::test_parse[small]`.
    fn names_group_of(&self, name: &str) -> bool {
        let tails = name.match_indices("::").map(|(position, _)| &name[position + 2..]);
        let rests = tails.chain([name]).filter_map(|tail| tail.strip_prefix(&self.text));
        rests.into_iter().any(|rest| rest.is_empty() || rest.starts_with(['/', '[']))
    }

    /// The text before the first wildcard, without a package.
    fn fixed_start(&self) -> &str {
        let text = unqualified(&self.text);
        &text[..text.find(WILDCARDS).unwrap_or(text.len())]
    }

    fn is_glob(&self) -> bool {
        self.fixed_start() != unqualified(&self.text)
    }

    /// Whether a function that a source calls `word` could give a benchmark that fits. A word that ends in
    /// `_` is the start of a computed name.
    fn could_fit_function(&self, word: &str) -> bool {
        let (text, start) = (unqualified(&self.text), self.fixed_start());
        let is_computed =
            word.ends_with('_') && (start.starts_with(word) || (self.is_glob() && word.starts_with(start)));
        let is_swept = start.strip_prefix(word).is_some_and(|rest| rest.starts_with('_'));
        // Only a sweep's point has a `=`, and the wildcards before it could stand for any function.
        let is_any_point = self.is_glob() && text.contains('=') && word.starts_with(start);
        let fits = text == word
            || self.names_group_of(word)
            || self.function_glob.as_ref().is_some_and(|glob| glob.is_match(word));
        fits || is_computed || is_any_point || (is_swept && (self.is_glob() || text.contains('=')))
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

    pub fn patterns(&self) -> Vec<String> {
        self.0.iter().map(|pattern| pattern.text.clone()).collect()
    }

    pub fn admits(&self, id: &Identity) -> bool {
        self.is_empty() || self.0.iter().any(|pattern| pattern.fit(id).is_some())
    }

    /// Whether a source with just these `bench_` words in its text could hold a chosen benchmark.
    pub fn could_choose_from(&self, words: &[String]) -> bool {
        let could_fit = |pattern: &NamePattern| {
            words.iter().any(|word| pattern.could_fit_function(word)) || (words.is_empty() && pattern.is_glob())
        };
        self.is_empty() || self.0.iter().any(could_fit)
    }

    /// Whether each pattern names one of these functions or a point of one, so that no other can matter.
    pub fn is_satisfied_by(&self, functions: &[String]) -> bool {
        let names_one = |pattern: &NamePattern| functions.iter().any(|function| pattern.could_fit_function(function));
        !self.is_empty() && self.0.iter().all(|pattern| !pattern.is_glob() && names_one(pattern))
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
        let names = ["bench_a", "bench_ab", "bench_s_n=1", "bench_s_n=[1]"].map(Identity::named);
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
    fn a_sweep_is_found_whatever_its_parameter_and_a_package_may_be_left_out() {
        let fits = |text: &str, name: &str, sweep: Option<&str>| {
            let label = crate::model::Label { sweep: sweep.map(str::to_owned), ..Default::default() };
            NamePattern::new(text).fit(&Identity::stored(name, label)).is_some()
        };
        assert!(
            fits("bench_s", "bench_s_batch_size=1", None) && fits("bench_s", "bench_s_batch_size=1", Some("bench_s"))
        );
        assert!(!fits("bench_s", "bench_s_big_n=1", Some("bench_s_big")));
        assert!(fits("bench_a", "one::bench_a", None) && fits("bench_*", "one::bench_a", None));
        assert!(fits("bench_s", "one::bench_s_n=1", Some("one::bench_s")) && !fits("b", "bench_s_t=a::b", None));
    }

    #[test]
    fn a_source_can_hold_only_what_its_words_could_spell() {
        let could = |pattern: &str, word: &str| Filter::new(&[pattern.into()]).could_choose_from(&[word.into()]);
        for (pattern, word) in [
            ("bench_a", "bench_a"),
            ("p::bench_a_n=1", "bench_a"),
            ("bench_a", "bench_"),
            ("bench_a*", "bench_ab"),
            ("bench_a_n*", "bench_a"),
            ("*n=1", "bench_a"),
        ] {
            assert!(could(pattern, word), "{pattern} {word}");
        }
        for (pattern, word) in
            [("bench_a", "bench_ab"), ("bench_a_b", "bench_a"), ("bench_a*", "bench_b_"), ("*_x", "bench_y")]
        {
            assert!(!could(pattern, word), "{pattern} {word}");
        }
    }

    #[test]
    fn a_name_from_another_harness_is_chosen_by_its_group() {
        let fits = |text: &str, name: &str| NamePattern::new(text).fit(&Identity::named(name)).is_some();
        assert!(fits("parse", "parse/small") && fits("test_a", "TestAll::test_a[1]") && fits("a/b", "a/b/3"));
        assert!(!fits("parse", "parser/small") && !fits("bench_s_n=a", "bench_s_n=a/b"));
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
