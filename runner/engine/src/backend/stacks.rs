//! A profile for the Firefox Profiler, from the stacks that an interpreter reports.

use std::time::{Duration, SystemTime};

use fxprof_processed_profile::{CategoryHandle, Frame, FrameFlags, FrameInfo, Profile, ThreadHandle, Timestamp};
use pybench_core::model::Stacks;

pub const PROFILE_NAME: &str = "benchmark";

pub struct StackProfile {
    profile: Profile,
    thread: ThreadHandle,
    interval: Duration,
    pub samples: usize,
}

impl StackProfile {
    pub fn new(interval: Duration) -> Self {
        let mut profile = Profile::new(PROFILE_NAME, SystemTime::now().into(), interval.into());
        let start = Timestamp::from_nanos_since_reference(0);
        let process = profile.add_process(PROFILE_NAME, 0, start);
        let thread = profile.add_thread(process, 0, start, true);
        Self { profile, thread, interval, samples: 0 }
    }

    /// `names` has the outermost function first. Samples with none are dropped.
    pub fn add(&mut self, names: &[String], samples: usize) {
        let frame = |name: &String| FrameInfo {
            frame: Frame::Label(self.profile.intern_string(name)),
            category_pair: CategoryHandle::OTHER.into(),
            flags: FrameFlags::empty(),
        };
        let frames: Vec<FrameInfo> = names.iter().map(frame).collect();
        let Some(stack) = self.profile.intern_stack_frames(self.thread, frames.into_iter()) else { return };
        for _ in 0..samples {
            self.samples += 1;
            let time = Timestamp::from_nanos_since_reference(self.samples as u64 * self.interval.as_nanos() as u64);
            self.profile.add_sample(self.thread, time, Some(stack), self.interval.into(), 1);
        }
    }

    pub fn finish(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(&self.profile)
    }
}

/// Shares samples out by fuel.
pub fn profile_of_fuel(stacks: &Stacks) -> serde_json::Result<Vec<u8>> {
    const SAMPLES: f64 = 10_000.0;
    let (mut profile, total) = (StackProfile::new(Duration::from_micros(100)), stacks.values().sum::<f64>());
    stacks.iter().for_each(|(names, fuel)| profile.add(names, (fuel / total * SAMPLES).round() as usize));
    profile.finish()
}
