//! Which stored benchmarks a run answers for.

use crate::model::{Filter, Identity, is_under};

/// Paths are from the project root.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// The paths that were searched.
    pub paths: Vec<String>,
    /// The sources that were found through them, which a link or a Cargo package may put elsewhere.
    pub sources: Vec<String>,
    /// Sources that could not be asked what they define. That is an error already.
    pub unread: Vec<String>,
    pub filter: Filter,
    /// The run stands for the whole project, and so for benchmarks whose source is unknown.
    pub is_whole_suite: bool,
    /// The old side has nothing but what the new one should have too.
    pub holds_everything: bool,
}

impl Scope {
    /// Whether this run should have found a stored benchmark.
    pub fn holds(&self, id: &Identity) -> bool {
        if id.label.source.is_none() || self.holds_everything {
            return (self.is_whole_suite || self.holds_everything) && self.unread.is_empty();
        }
        let was_searched =
            |file: &String| self.sources.contains(file) || self.paths.iter().any(|path| is_under(file, path));
        id.label.files().any(was_searched)
            && !id.label.files().any(|file| self.unread.contains(file))
            && self.filter.admits(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Label;

    fn stored(source: Option<&str>) -> Identity {
        Identity::stored("bench_x", Label { source: source.map(str::to_owned), ..Label::default() })
    }

    #[test]
    fn a_run_answers_for_what_lies_under_its_paths() {
        let scope = Scope {
            paths: vec!["benchmarks".into()],
            sources: vec![".".into()],
            unread: vec!["benchmarks/broken.py".into()],
            ..Scope::default()
        };
        let held = ["benchmarks/a.py", ".", "benches/b.py", "benchmarks/broken.py"]
            .map(|source| scope.holds(&stored(Some(source))));
        assert_eq!(held, [true, true, false, false]);
        assert!(!Scope { filter: Filter::new(&["bench_y*".into()]), ..scope }.holds(&stored(Some("benchmarks/a.py"))));
    }

    #[test]
    fn only_a_whole_run_answers_for_what_has_no_source() {
        assert!(!Scope { paths: vec![".".into()], ..Scope::default() }.holds(&stored(None)));
        assert!(Scope { is_whole_suite: true, ..Scope::default() }.holds(&stored(None)));
    }
}
