//! Set-up that all seeds share: importing a file, and making a benchmark's input.
//!
//! A worker does it once and becomes a template, which forks a copy of itself for each seed. A template
//! for an input is itself a copy of its file's. What importing installed packages leaves in memory is cached.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use blake3::Hash;
use pybench_core::model::{Entry, Failure, Fault, fingerprint};

use super::Sandbox;
use super::lease::Lease;
use super::process::WorkerProcess;
use super::protocol::{Clock, Image, Reply, SetUpReport, Task};
use crate::backend::{Backend, Program};
use crate::cache::Shelf;

/// Beyond these, the templates that were used longest ago end, and their set-up is done again if need be.
const MOST_TEMPLATES: usize = 8;
const MOST_TEMPLATE_BYTES: u64 = 1 << 30;
/// A file's and its input's.
const FEWEST_TEMPLATES: usize = 2;

/// Whose set-up it is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Subject {
    pub program: Hash,
    /// `None` for the file alone.
    pub input_of: Option<Entry>,
    pub clock: Clock,
}

pub enum SetUp {
    Shared(Shared),
    /// Each seed starts from nothing. It says why, if that is the benchmark's doing.
    Repeated(Option<String>),
}

pub struct Shared {
    /// `None` where the set-up is quicker than a fork. Each seed then does the same steps itself.
    pub template: Option<Mutex<WorkerProcess>>,
    pub clock_reads: u64,
    memory_bytes: u64,
}

/// Whoever asks first fills it in.
type Slot = OnceLock<Result<SetUp, Failure>>;

/// Keeps a set-up from ending.
#[derive(Clone)]
pub struct Held(Arc<Slot>);

#[derive(Default)]
pub struct SetUps {
    slots: HashMap<Subject, Weak<Slot>>,
    /// The last used comes first.
    templates: VecDeque<Held>,
    without_template: HashMap<Subject, Held>,
    /// Those whose checksums have been verified, by their keys.
    images: HashMap<Hash, PathBuf>,
}

impl Held {
    pub fn get(&self) -> Result<&SetUp, Failure> {
        self.0.wait().as_ref().map_err(Failure::clone)
    }

    pub fn shared(&self) -> Option<&Shared> {
        if let Ok(SetUp::Shared(shared)) = self.0.wait() { Some(shared) } else { None }
    }

    pub fn template(&self) -> Option<&Mutex<WorkerProcess>> {
        self.shared()?.template.as_ref()
    }
}

impl SetUps {
    fn slot(&mut self, subject: &Subject) -> Held {
        Held(self.slots.get(subject).and_then(Weak::upgrade).unwrap_or_else(|| {
            let slot = Arc::default();
            self.slots.insert(subject.clone(), Arc::downgrade(&slot));
            slot
        }))
    }

    fn keep(&mut self, subject: Subject, held: &Held) {
        if held.template().is_none() {
            // A timeout may be another the next time.
            self.without_template.extend(held.get().is_ok().then(|| (subject, held.clone())));
            return;
        }
        self.templates.retain(|other| !Arc::ptr_eq(&other.0, &held.0));
        self.templates.push_front(held.clone());
        let mut bytes = 0;
        let fitting = self.templates.iter().flat_map(Held::shared).take_while(|shared| {
            bytes += shared.memory_bytes;
            bytes <= MOST_TEMPLATE_BYTES
        });
        self.templates.truncate(fitting.count().clamp(FEWEST_TEMPLATES, MOST_TEMPLATES));
    }
}

impl Sandbox {
    /// The key of the memory that a guest's packages leave, unless that must not be cached.
    fn image_key(&self, Subject { program, clock, .. }: &Subject) -> Option<Hash> {
        // It would hold the secrets, and it would not hold the fuel that moves a work clock.
        let is_storable = self.secrets.is_empty() && *clock != Clock::Work;
        let packages = self.guest(*program).packages_hash().filter(|_| is_storable)?;
        Some(fingerprint(&("image", packages, self.identity().ok()?, clock)))
    }
}

impl Lease<'_> {
    /// `None` for compiled code that has no input, whose fresh instances cost next to nothing.
    pub fn set_up(
        &mut self,
        program: &Program,
        entry: Option<&Entry>,
        clock: Clock,
        timeout: Duration,
    ) -> Option<Held> {
        let input_of = entry.filter(|entry| entry.has_input()).cloned();
        if input_of.is_none() && !self.sandbox.guest(program.hash).is_interpreted() {
            return None;
        }
        let subject = Subject { program: program.hash, input_of, clock };
        let held = self.sandbox.set_ups.lock().unwrap().slot(&subject);
        held.0.get_or_init(|| self.do_set_up(program, &subject, timeout));
        self.sandbox.set_ups.lock().unwrap().keep(subject, &held);
        Some(held)
    }

    /// What a timed instance starts from. A set-up saves it, if that has not happened yet.
    pub fn image_to_time(&mut self, program: &Program, timeout: Duration) -> Image {
        let sandbox = self.sandbox;
        let Some(key) = sandbox.image_key(&Subject { program: program.hash, input_of: None, clock: Clock::Usual })
        else {
            return Image::Neither;
        };
        let known = sandbox.set_ups.lock().unwrap().images.get(&key).filter(|path| path.exists()).cloned();
        let path = known.or_else(|| sandbox.cache.verified_path(Shelf::Built, key)).or_else(|| {
            self.set_up(program, None, Clock::Usual, timeout);
            sandbox.cache.verified_path(Shelf::Built, key)
        });
        sandbox.set_ups.lock().unwrap().images.extend(path.clone().map(|path| (key, path)));
        path.map_or(Image::Neither, |path| Image::Restore(path.into()))
    }

    /// The same on a fast clock, if it has read the clock at all.
    fn set_up_on(&mut self, program: &Program, entry: Option<&Entry>, clock: Clock, timeout: Duration) -> Option<Held> {
        let Clock::Fast { .. } = clock else { return self.set_up(program, entry, clock, timeout) };
        let usual = self.set_up(program, entry, Clock::Usual, timeout)?;
        match usual.shared() {
            Some(Shared { clock_reads: 1.., .. }) => self.set_up(program, entry, clock, timeout),
            _ => Some(usual),
        }
    }

    fn do_set_up(&mut self, program: &Program, subject: &Subject, timeout: Duration) -> Result<SetUp, Failure> {
        let Subject { input_of, clock, .. } = subject.clone();
        let timeout = if input_of.is_some() { timeout } else { timeout.max(self.sandbox.import_timeout) };
        // Whatever the guest reads from here on is watched.
        self.sandbox.inputs();
        let file = input_of.as_ref().and_then(|_| self.set_up_on(program, None, clock, timeout));
        if let Some(SetUp::Repeated(why)) = file.as_ref().map(Held::get).transpose()? {
            return Ok(SetUp::Repeated(why.clone()));
        }
        let template = file.as_ref().and_then(Held::template);
        let key = self.sandbox.image_key(subject).filter(|_| template.is_none());
        let image = match key.map(|key| self.sandbox.cache.verified_path(Shelf::Built, key)) {
            Some(Some(path)) => Image::Restore(path.into()),
            Some(None) => Image::Save,
            None => Image::Neither,
        };
        let request = self.request(program, timeout, Task::SetUp { input_of, clock, image })?;
        let mut process = self.process_from(template)?;
        let report = match self.exchange(&mut process, &request, &mut |_| ())? {
            Reply::SetUp(report) => report,
            Reply::Failed(failure) | Reply::Killed(failure) if failure.fault == Fault::TimedOut => {
                return Err(failure);
            }
            // A fresh instance tells what is wrong, and for which seed.
            _ => return Ok(SetUp::Repeated(None)),
        };
        let SetUpReport { draw, clock_reads, memory_bytes, is_template, image } = report;
        if let Some((key, image)) = key.zip(image) {
            _ = self.sandbox.cache.put(Shelf::Built, key, &image);
        }
        if draw.is_some() {
            return Ok(SetUp::Repeated(draw));
        }
        if !is_template {
            self.keep(process);
            return Ok(SetUp::Shared(Shared { template: None, clock_reads, memory_bytes }));
        }
        Ok(SetUp::Shared(Shared { template: Some(Mutex::new(process)), clock_reads, memory_bytes }))
    }
}
