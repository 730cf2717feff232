//! The conditions that a cost must meet, and whether it does.

use itertools::Itertools;

use crate::model::{Check, Cost, Measure, Status};
use crate::settings::{Bound, Condition, TimeFloor, TimedSettings};

/// That of golds-gym.
const TIME_FLOOR_MS: f64 = 0.01;
/// The floor is at most this share of a time: far enough below 1 that noise cannot hide twice the time.
const MOST_FLOOR_SHARE: f64 = 0.75;
/// A few cycles, which the alignment of a loop can cost.
const LEAST_TIME_FLOOR_MS: f64 = 1e-6;
/// A call with its frame, which comes and goes as the compiler inlines.
const FUEL_FLOOR: f64 = 250.0;
/// An interpreter's first call fills caches, whose state other code has a share in.
const FIRST_CALL_FLOOR: f64 = 100_000.0;
const FIRST_CALL_TOLERANCES: f64 = 5.0;
/// A first call is a measure of its own from this many times the fuel of the others.
const COSTLY_FIRST_CALL: f64 = 2.0;
const SLEEP_FLOOR_MS: f64 = 0.001;
/// WebAssembly's memory grows by whole pages, so one more page may be a single byte.
const PAGE_BYTES: f64 = 65536.0;
/// One small object.
const HEAP_FLOOR_BYTES: f64 = 64.0;
const ALLOCATIONS_FLOOR: f64 = 0.5;
/// Over all the counted calls. A runtime keeps a few blocks for reuse.
const RETAINED_FLOOR_BYTES: f64 = 1024.0;

/// Two costs, and the settings by which they are judged.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub old: &'a Cost,
    pub new: &'a Cost,
    pub settings: &'a TimedSettings,
}

#[derive(Default)]
pub struct Findings {
    /// `None` if nothing could be judged.
    pub status: Option<Status>,
    pub checks: Vec<Check>,
    /// The default checks stood in for `expect`.
    pub has_fallen_back: bool,
}

pub fn centre(settings: &TimedSettings) -> Measure {
    if settings.robust { Measure::TrimmedMean } else { Measure::Mean }
}

fn status_within(bound: Bound, old: f64, new: f64) -> Status {
    let change = new - old;
    let share = |percent: f64| old * percent / 100.0;
    match bound {
        Bound::Within { percent, absolute } if change.abs() <= share(percent).max(absolute) => Status::Pass,
        Bound::Within { .. } if change < 0.0 => Status::Improved,
        Bound::Improves { percent } if change < 0.0 && -change >= share(percent) => Status::Pass,
        Bound::Regresses { percent } if change > 0.0 && change >= share(percent) => Status::Pass,
        _ => Status::Fail,
    }
}

impl Case<'_> {
    pub fn findings(self) -> Findings {
        let Some(expectation) = &self.settings.expect else {
            return self.by_default(Vec::new(), [centre(self.settings)].into_iter().chain(Measure::COUNTED));
        };
        let mut checks = Vec::new();
        if let Some(status) = self.evaluate(&expectation.rule, &mut checks) {
            return Findings { status: Some(status), checks, has_fallen_back: false };
        }
        // A term that holds is the user's own word on its measure. One that fails has an alternative.
        checks.retain(|check| check.status != Status::Fail);
        let left = Measure::COUNTED.into_iter().filter(|&measure| checks.iter().all(|own| own.measure != measure));
        let left = left.collect_vec();
        Findings { has_fallen_back: true, ..self.by_default(checks, left) }
    }

    fn by_default(self, mut checks: Vec<Check>, measures: impl IntoIterator<Item = Measure>) -> Findings {
        checks.extend(measures.into_iter().filter_map(|measure| self.check(measure, self.default_bound(measure)?)));
        Findings { status: checks.iter().map(|check| check.status).min(), checks, has_fallen_back: false }
    }

    fn check(self, measure: Measure, bound: Bound) -> Option<Check> {
        let (golden, current) = measure.of_both(self.old, self.new)?;
        Some(Check { measure, bound, golden, current, status: status_within(bound, golden, current) })
    }

    /// `None` where the answer hangs on a figure that is missing.
    fn evaluate(self, condition: &Condition, checks: &mut Vec<Check>) -> Option<Status> {
        let mut each = |parts: &[Condition]| parts.iter().map(|part| self.evaluate(part, checks)).collect_vec();
        match condition {
            Condition::All(parts) => {
                let statuses = each(parts);
                let worst = statuses.iter().flatten().min().copied();
                worst.filter(|&worst| worst == Status::Fail || !statuses.contains(&None))
            }
            Condition::Any(parts) => {
                let statuses = each(parts);
                let best = statuses.iter().flatten().copied().min_by_key(|&status| (status == Status::Fail, status));
                best.filter(|&best| best != Status::Fail || !statuses.contains(&None))
            }
            &Condition::Holds(measure, bound) => {
                checks.push(self.check(measure, bound)?);
                checks.last().map(|check| check.status)
            }
        }
    }

    /// `None` for a measure that says nothing about this benchmark.
    fn default_bound(self, measure: Measure) -> Option<Bound> {
        let TimedSettings { fuel_tolerance_percent: fuel, memory_tolerance_percent: memory, .. } = *self.settings;
        let (old, new) = measure.of_both(self.old, self.new)?;
        let counts = || [self.old, self.new].into_iter().flat_map(|cost| &cost.counts);
        let (percent, floor) = match measure {
            Measure::Fuel => (fuel, FUEL_FLOOR),
            Measure::FirstCall if self.has_costly_first_call() => (FIRST_CALL_TOLERANCES * fuel, FIRST_CALL_FLOOR),
            Measure::Sleep if old.max(new) > 0.0 => (fuel, SLEEP_FLOOR_MS),
            Measure::FirstCall | Measure::Sleep => return None,
            Measure::Memory if counts().any(|counts| counts.heap.is_none()) => {
                return Some(Bound::Within { percent: memory, absolute: PAGE_BYTES });
            }
            Measure::Memory => (memory, HEAP_FLOOR_BYTES),
            // These two grow with the work, so whoever allows more work allows more of them.
            Measure::Allocations => (memory.max(fuel), ALLOCATIONS_FLOOR),
            Measure::Allocated => (memory.max(fuel), HEAP_FLOOR_BYTES),
            Measure::Retained => {
                let calls = counts().filter_map(|counts| counts.calls).min()?;
                (memory, (RETAINED_FLOOR_BYTES / f64::from(calls)).ceil())
            }
            _ => {
                let absolute = self.time_floor(old.min(new));
                return Some(Bound::Within { percent: self.settings.tolerance_percent, absolute });
            }
        };
        // No tolerance asks for the exact count.
        Some(Bound::Within { percent, absolute: if percent == 0.0 { 0.0 } else { floor } })
    }

    fn has_costly_first_call(self) -> bool {
        [self.old, self.new].into_iter().flat_map(|cost| &cost.counts).any(|counts| {
            counts
                .first_call
                .is_some_and(|first| first as f64 > COSTLY_FIRST_CALL * counts.fuel as f64 + FIRST_CALL_FLOOR)
        })
    }

    fn time_floor(self, shorter: f64) -> f64 {
        match self.settings.absolute_tolerance_ms {
            TimeFloor::Auto => (MOST_FLOOR_SHARE * shorter).clamp(LEAST_TIME_FLOOR_MS, TIME_FLOOR_MS),
            TimeFloor::Off => 0.0,
            TimeFloor::Milliseconds(floor) => floor,
        }
    }
}
