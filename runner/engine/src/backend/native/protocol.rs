//! What passes between pybench and `pybench_worker.py`, as lines of JSON.

use std::path::PathBuf;

use pybench_core::model::{Declaration, Kind, Metrics, Returned, Value};
use pybench_core::settings::{Assignment, Declared};
use serde::{Deserialize, Serialize};

/// What a worker is told first. Files with the same one can share a worker.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Greeting {
    pub interpreter: PathBuf,
    /// Comes before the interpreter's own.
    pub search_path: Vec<PathBuf>,
    /// Comes after it.
    pub last_path: Vec<PathBuf>,
    /// Its files are pytest's, and no other benchmark is to share a process with that.
    pub is_for_pytest: bool,
    /// In the checkout, if there is one.
    pub project: PathBuf,
    /// On both sides of a comparison of revisions.
    pub working_tree: Option<PathBuf>,
    pub revision: Option<Revision>,
}

/// A commit whose copy stands in for the working tree.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub copy: PathBuf,
    /// The same copy holds other commits in turn, and a worker keeps what it has imported.
    pub commit: String,
    /// Installed packages that are copies of the working tree's, and that the commit does not have.
    pub lacking: Vec<String>,
    /// Where they are not today's.
    #[serde(skip)]
    pub variables: Option<Vec<(String, String)>>,
}

/// A module's name and its file.
pub type Module = (String, PathBuf);

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Request<'a> {
    Declare {
        module: &'a Module,
    },
    Score {
        module: &'a Module,
        function: &'a str,
        point: u32,
        seed: u32,
    },
    /// `calls` holds the iterations of each.
    Time {
        module: &'a Module,
        function: &'a str,
        point: u32,
        instance: usize,
        is_fresh: bool,
        calls: Vec<usize>,
    },
    Profile {
        request: &'a Request<'a>,
        seconds: f64,
    },
}

#[derive(Deserialize)]
pub struct Reply<T> {
    /// An error is a headline and a traceback.
    pub answer: Result<T, String>,
    /// Of the worker and its children, since it started.
    pub cpu_seconds: f64,
}

#[derive(Deserialize)]
pub struct DeclaredFunction {
    name: String,
    is_scored: bool,
    settings: Vec<(String, String)>,
}

impl From<DeclaredFunction> for Declaration {
    fn from(DeclaredFunction { name, is_scored, settings }: DeclaredFunction) -> Self {
        let assignments = settings.into_iter().map(|(name, text)| Assignment { name, text }).collect();
        let kind = if is_scored { Kind::Scored } else { Kind::Timed };
        Self::of_suite(name, kind, Declared { assignments, has_own_keywords: true }, None)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Figure {
    Number(f64),
    /// NaN or an infinity, which JSON cannot spell.
    Special(String),
    Integer(i64),
    Other(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Figures {
    Single(Figure),
    Metrics(Vec<(String, Figure)>),
    Steps(Vec<Vec<(String, Figure)>>),
}

impl From<Figure> for Value {
    fn from(figure: Figure) -> Self {
        match figure {
            Figure::Number(number) => Self::Number(number),
            Figure::Special(text) => Self::Number(text.parse().unwrap_or(f64::NAN)),
            Figure::Integer(integer) => Self::Integer(integer),
            Figure::Other(what) => Self::Other(what),
        }
    }
}

impl From<Figures> for Returned {
    fn from(figures: Figures) -> Self {
        let metrics = |figures: Vec<(String, Figure)>| -> Metrics {
            figures.into_iter().map(|(name, figure)| (name, figure.into())).collect()
        };
        match figures {
            Figures::Single(figure) => Self::Single(figure.into()),
            Figures::Metrics(figures) => Self::Metrics(metrics(figures)),
            Figures::Steps(steps) => Self::Steps(steps.into_iter().map(metrics).collect()),
        }
    }
}
