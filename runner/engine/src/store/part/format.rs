//! A part as it stands in its file. These types change only with the format, so that the model is free to.
//!
//! Version 1 wrote every setting of both kinds, each in a JSON type of its own, and failures with no code.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result};
use pybench_core::model::{
    BackendKind, Cost, Failure, Fault, Filter, Home, Identity, Kind, NumPy, Point, Problem, Results, Rows, SeedResults,
    Slot, Timing, depends_on_clock,
};
use pybench_core::plan::{Held, Hold, Partition, Plan, Reseeding, Scope, ScoredTrial, TimedTrial};
use pybench_core::settings::{Assignment, MetricRule, Settings};
use serde::{Deserialize, Serialize};

use super::Outline;
use crate::store::label::LabelFile;
use crate::store::number::Number;

pub const VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
pub struct PartFile {
    pub version: u64,
    pub partition: PartitionFile,
    pub made_from: MadeFrom,
    /// Only the first part carries it.
    pub outline: Option<OutlineFile>,
    pub results: BTreeMap<String, ResultFile>,
}

#[derive(Serialize, Deserialize)]
pub struct PartitionFile {
    pub index: usize,
    pub count: usize,
}

/// Hashes of what all parts must agree on.
#[derive(Serialize, Deserialize)]
pub struct MadeFrom {
    pub pybench: String,
    pub components: String,
    pub settings: String,
    pub inputs: String,
    pub baselines: String,
}

#[derive(Serialize, Deserialize)]
pub struct OutlineFile {
    pub planned: Vec<PlannedFile>,
    /// Each with what it is about.
    pub problems: Vec<(String, FailureFile)>,
    pub update: Option<ReseedingFile>,
    replay_flags: Vec<String>,
    is_whole_suite: bool,
    #[serde(default)]
    scope: ScopeFile,
}

#[derive(Default, Serialize, Deserialize)]
struct ScopeFile {
    paths: Vec<String>,
    sources: Vec<String>,
    unread: Vec<String>,
    filter: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ReseedingFile {
    resample: bool,
    n_seeds: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct PlannedFile {
    pub spec: SpecFile,
    seeds: Vec<u32>,
    #[serde(default)]
    reserve: Vec<u32>,
    pub hold: Option<HoldFile>,
}

#[derive(Serialize, Deserialize)]
pub struct SpecFile {
    pub name: String,
    pub kind: Kind,
    pub settings: BTreeMap<String, SettingFile>,
    point: Option<PointFile>,
    origin: String,
    #[serde(default)]
    label: LabelFile,
    #[serde(default)]
    pub metrics: BTreeMap<String, MetricRule>,
    pub component: String,
    #[serde(default)]
    backend: BackendKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    numpy: Option<String>,
}

/// Written as text. The other forms are those of version 1.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum SettingFile {
    Text(String),
    Off,
    Switch(bool),
    Number(f64),
    Time(Duration),
    Expectation { text: String },
}

#[derive(Serialize, Deserialize)]
struct PointFile {
    function: String,
    parameter: String,
    value: String,
    position: usize,
}

#[derive(Serialize, Deserialize)]
pub enum HoldFile {
    Skipped,
    Refused(FailureFile),
}

#[derive(Serialize, Deserialize)]
pub struct FailureFile {
    code: Option<Fault>,
    cause: String,
    seed: Option<u32>,
    output: String,
    backtrace: String,
    /// All that version 1 says of the kind.
    #[serde(default, skip_serializing)]
    timed_out: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct ResultFile {
    rows: Vec<RowsFile>,
    cached: usize,
    #[serde(default)]
    is_unrepeatable: bool,
    /// Version 1 names the slots that measure the clock, and has no failure for them.
    #[serde(default, skip_serializing)]
    clock_slots: Vec<SlotFile>,
    timing: Option<TimingFile>,
    failures: Vec<FailureFile>,
}

#[derive(Serialize, Deserialize)]
struct RowsFile {
    slots: Vec<SlotFile>,
    seeds: Vec<u32>,
    values: Vec<Number>,
}

#[derive(Serialize, Deserialize)]
struct SlotFile {
    step: i64,
    metric: String,
}

#[derive(Serialize, Deserialize)]
struct TimingFile {
    /// With the keys of the golden files.
    measures: Cost,
    samples: Vec<f64>,
}

impl From<Partition> for PartitionFile {
    fn from(Partition { index, count }: Partition) -> Self {
        Self { index, count }
    }
}

impl From<Failure> for FailureFile {
    fn from(Failure { fault, cause, seed, output, backtrace, .. }: Failure) -> Self {
        Self { code: Some(fault), cause, seed, output, backtrace, timed_out: false }
    }
}

impl From<FailureFile> for Failure {
    fn from(FailureFile { code, cause, seed, output, backtrace, timed_out }: FailureFile) -> Self {
        let fault = code.unwrap_or(if timed_out { Fault::TimedOut } else { Fault::Unknown });
        Self { fault, cause, seed, output, backtrace, in_old: false }
    }
}

impl SettingFile {
    fn text(self, name: &str) -> String {
        match self {
            Self::Number(share) if name == "min_effect" && share >= 1.0 => format!("{}%", 100.0 * share),
            Self::Text(text) | Self::Expectation { text } => text,
            Self::Off => "off".to_owned(),
            Self::Switch(switch) => switch.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Time(time) => humantime::format_duration(time).to_string(),
        }
    }
}

impl PlannedFile {
    fn new(id: &Identity, settings: Settings, hold: Option<&Hold>) -> Self {
        let home = id.home.clone().expect("a partition's benchmarks are runnable");
        let setting = |(name, value): (&str, _)| (name.to_owned(), SettingFile::Text(format!("{value}")));
        let point = |Point { function, parameter, value, position }| PointFile { function, parameter, value, position };
        let metrics =
            if let Settings::Scored(settings) = &settings { settings.metrics.0.clone() } else { BTreeMap::new() };
        let spec = SpecFile {
            name: id.name.clone(),
            kind: settings.kind(),
            settings: settings.values().into_iter().map(setting).collect(),
            point: id.point.clone().map(point),
            origin: home.path.to_string_lossy().into_owned(),
            label: id.label.clone().into(),
            metrics,
            component: home.program,
            backend: home.backend,
            numpy: home.numpy.map(|numpy| numpy.version),
        };
        let hold = hold.map(|hold| match hold {
            Hold::Skipped => HoldFile::Skipped,
            Hold::Refused(failure) => HoldFile::Refused(failure.clone().into()),
        });
        Self { spec, seeds: Vec::new(), reserve: Vec::new(), hold }
    }

    fn add_to(self, plan: &mut Plan) -> Result<()> {
        let Self {
            spec: SpecFile { name, kind, settings: values, point, origin, label, metrics, component, backend, numpy },
            seeds,
            reserve,
            hold,
        } = self;
        let point = point.map(|PointFile { function, parameter, value, position }| Point {
            function,
            parameter,
            value,
            position,
        });
        let id = Identity {
            name,
            point,
            home: Some(Home {
                path: origin.into(),
                program: component,
                backend,
                numpy: numpy.map(|version| NumPy { version, installed: None }),
            }),
            label: label.into(),
        };
        let mut settings = Settings::default_of(kind);
        for (name, value) in values {
            settings.assign(&Assignment { text: value.text(&name), name })?;
        }
        match (hold, settings) {
            (Some(HoldFile::Skipped), _) => plan.held.push(Held { id, kind, hold: Hold::Skipped }),
            (Some(HoldFile::Refused(failure)), _) => {
                plan.held.push(Held { id, kind, hold: Hold::Refused(failure.into()) })
            }
            (None, Settings::Scored(mut settings)) => {
                settings.metrics.0 = metrics;
                plan.scored.push(ScoredTrial { reserve, ..ScoredTrial::on(id, settings, seeds) });
            }
            (None, Settings::Timed(settings)) => plan.timed.push(TimedTrial { id, settings, alpha_share: 1.0 }),
        }
        Ok(())
    }
}

impl From<&Outline> for OutlineFile {
    fn from(Outline { plan, reseeding, sandbox_flags }: &Outline) -> Self {
        let Scope { paths, sources, unread, filter, is_whole_suite, .. } = plan.scope.clone();
        let mut planned = Vec::new();
        for ScoredTrial { id, settings, seeds, reserve, .. } in &plan.scored {
            let unseeded = PlannedFile::new(id, Settings::Scored(settings.clone()), None);
            planned.push(PlannedFile { seeds: seeds.clone(), reserve: reserve.clone(), ..unseeded });
        }
        for TimedTrial { id, settings, .. } in &plan.timed {
            planned.push(PlannedFile::new(id, Settings::Timed(settings.clone()), None));
        }
        for Held { id, kind, hold } in &plan.held {
            planned.push(PlannedFile::new(id, Settings::default_of(*kind), Some(hold)));
        }
        Self {
            planned,
            problems: plan.problems.iter().cloned().map(|problem| (problem.about, problem.failure.into())).collect(),
            update: reseeding.map(|Reseeding { resample, n_seeds }| ReseedingFile { resample, n_seeds }),
            replay_flags: sandbox_flags.clone(),
            is_whole_suite,
            scope: ScopeFile { paths, sources, unread, filter: filter.patterns() },
        }
    }
}

impl TryFrom<OutlineFile> for Outline {
    type Error = Error;

    fn try_from(file: OutlineFile) -> Result<Self> {
        let problems = file.problems.into_iter().map(|(about, failure)| Problem { about, failure: failure.into() });
        let (ScopeFile { paths, sources, unread, filter }, is_whole_suite) = (file.scope, file.is_whole_suite);
        let scope =
            Scope { paths, sources, unread, filter: Filter::new(&filter), is_whole_suite, holds_everything: false };
        let mut plan = Plan { problems: problems.collect(), scope, ..Plan::default() };
        file.planned.into_iter().try_for_each(|planned| planned.add_to(&mut plan))?;
        let reseeding = file.update.map(|ReseedingFile { resample, n_seeds }| Reseeding { resample, n_seeds });
        Ok(Self { plan, reseeding, sandbox_flags: file.replay_flags })
    }
}

fn write_slots(slots: &[Slot]) -> Vec<SlotFile> {
    slots.iter().map(|slot| SlotFile { step: slot.step, metric: slot.metric.clone() }).collect()
}

fn read_slots(slots: Vec<SlotFile>) -> Vec<Slot> {
    slots.into_iter().map(|SlotFile { step, metric }| Slot { step, metric }).collect()
}

pub fn write_results(results: Results) -> BTreeMap<String, ResultFile> {
    let mut files = BTreeMap::new();
    for (name, SeedResults { rows, cached, is_unrepeatable, failures, .. }) in results.scored {
        let write = |Rows { slots, seeds, values }| RowsFile {
            slots: write_slots(&slots),
            seeds,
            values: values.into_iter().map(Number).collect(),
        };
        let (rows, failures) = (rows.into_iter().map(write).collect(), failures.into_iter().map(Into::into).collect());
        files.insert(name, ResultFile { rows, cached, is_unrepeatable, failures, ..ResultFile::default() });
    }
    for (name, timing) in results.timed {
        let file = files.entry(name).or_default();
        match timing {
            Ok(Timing { cost, samples }) => file.timing = Some(TimingFile { measures: cost, samples }),
            Err(failure) => file.failures.push(failure.into()),
        }
    }
    files
}

/// `timed` names the benchmarks of that kind.
pub fn read_results(files: BTreeMap<String, ResultFile>, timed: &HashSet<&String>) -> Results {
    let mut results = Results::default();
    for (name, ResultFile { rows, cached, is_unrepeatable, clock_slots, timing, failures }) in files {
        let mut failures = failures.into_iter().map(Failure::from);
        if timed.contains(&name) {
            let timing = timing.map(|TimingFile { measures, samples }| Ok(Timing { cost: measures, samples }));
            results.timed.extend(timing.or_else(|| failures.next().map(Err)).map(|timing| (name, timing)));
        } else if let Some(slot) = read_slots(clock_slots).first() {
            results.scored.insert(name, SeedResults::failed(depends_on_clock(Some(slot))));
        } else {
            let read = |RowsFile { slots, seeds, values }| Rows {
                slots: Arc::new(read_slots(slots)),
                seeds,
                values: values.into_iter().map(|Number(value)| value).collect(),
            };
            let rows = rows.into_iter().map(read).collect();
            results.scored.insert(
                name,
                SeedResults { rows, cached, is_unrepeatable, failures: failures.collect(), seconds: Vec::new() },
            );
        }
    }
    results
}
