//! Follows a guest's calls by its signals, and charges fuel to the function that burns it.

use rustc_hash::FxHashMap;
use wasmtime::{AsContextMut, CallHook, Result, ensure};

use super::frames::Memory;
use super::instance::{Host, Instance};
use super::meter;
use crate::backend::wasm::instrument::Signal;
use crate::backend::wasm::protocol::{CallNode, Callee};
use crate::platform::address_space_is_limited;

/// From here on, a new chain of calls is known only by its last function.
const MOST_NODES: usize = 100_000;
const ROOT: usize = 0;

/// A call that has not ended.
struct Open {
    /// A function's number, or a frame's address.
    mark: u32,
    /// `None` until its frame can be read.
    node: Option<usize>,
}

#[derive(Default)]
pub struct CallWatch {
    /// The meter as the guest last left it.
    pub reading: u64,
    /// The reading up to which fuel is charged. `None` while none is.
    charged_until: Option<u64>,
    open: Vec<Open>,
    /// Each one's caller and function, from position 1 on.
    nodes: Vec<(usize, usize)>,
    fuel: Vec<f64>,
    children: FxHashMap<(usize, usize), usize>,
    functions: Vec<Callee>,
    positions: FxHashMap<Callee, usize>,
    /// By what an interpreter's memory says of a function's code.
    known_code: FxHashMap<[u32; 2], Option<usize>>,
    /// Its address, for an interpreter.
    memory_start: usize,
    runtime: u32,
}

impl Host {
    pub fn call_watch(&mut self) -> &mut CallWatch {
        self.calls.as_mut().expect("its calls are followed")
    }
}

impl Instance {
    pub fn follow_calls(&mut self, is_interpreter: bool) -> Result<()> {
        let mut watch = CallWatch { nodes: vec![(ROOT, 0)], fuel: vec![0.0], ..CallWatch::default() };
        if is_interpreter {
            ensure!(!address_space_is_limited(), "an interpreter's calls cannot be followed under `ulimit -v`");
            watch.memory_start = self.memory(self.store.data().budget.memory_bytes)? as usize;
        }
        self.store.data_mut().calls = Some(Box::new(watch));
        self.store.call_hook(|mut store, hook| {
            if matches!(hook, CallHook::CallingHost) {
                let reading = meter::reading(&store.as_context_mut());
                store.data_mut().calls.iter_mut().for_each(|watch| watch.reading = reading);
            }
            Ok(())
        });
        Ok(())
    }
}

impl CallWatch {
    pub fn start(&mut self, reading: u64) {
        self.charged_until = Some(reading);
    }

    pub fn stop(&mut self, reading: u64) {
        self.charge(reading);
        self.charged_until = None;
    }

    fn charge(&mut self, reading: u64) {
        let node = self.current();
        if let Some(until) = &mut self.charged_until {
            self.fuel[node] += reading.saturating_sub(std::mem::replace(until, reading)) as f64;
        }
    }

    fn current(&self) -> usize {
        self.open.iter().rev().find_map(|open| open.node).unwrap_or(ROOT)
    }

    /// `reading` leaves out what the signal itself burns.
    pub fn hear(&mut self, signal: Signal, value: u32, reading: u64, memory_bytes: u64) {
        let length = if self.memory_start == 0 { 0 } else { memory_bytes as usize };
        // SAFETY: an interpreter has one memory of this size, which does not move while address space is not limited.
        // Its code is waiting for this call.
        let memory = Memory(unsafe { std::slice::from_raw_parts(self.memory_start.max(1) as *const u8, length) });
        match signal {
            Signal::FrameOwner => self.runtime = value,
            Signal::Entering => {
                self.charge(reading);
                let node = self.node_of(Some([value, 0]), |_| Some(Callee::Compiled { number: value }));
                self.open.push(Open { mark: value, node: Some(node) });
            }
            Signal::Leaving => {
                self.charge(reading);
                self.open.truncate(self.open.iter().rposition(|open| open.mark == value).unwrap_or(self.open.len()));
            }
            Signal::PythonFrame => {
                self.charge(reading);
                if !self.returns_to(value) {
                    let node = self.node_of(memory.python_code(value), |code| memory.python_function(code));
                    self.open.push(Open { mark: value, node: Some(node) });
                }
            }
            Signal::JavaScriptFrame => {
                // QuickJS fills a frame in after it has made it the current one.
                if let Some(&Open { mark, node: None }) = self.open.last() {
                    let runtime = self.runtime;
                    let node =
                        self.node_of(memory.javascript_code(mark), |code| memory.javascript_function(runtime, code));
                    self.open.last_mut().expect("it was just seen").node = Some(node);
                }
                self.charge(reading);
                if !self.returns_to(value) {
                    self.open.push(Open { mark: value, node: None });
                }
            }
            _ => {}
        }
    }

    /// Ends the calls above a frame, if that is one of the last few. An interpreter leaves its frames one by one.
    fn returns_to(&mut self, frame: u32) -> bool {
        const REACH: usize = 8;
        let depth = self.open.iter().rev().take(REACH).position(|open| open.mark == frame);
        let kept = if frame == 0 { Some(0) } else { depth.map(|depth| self.open.len() - depth) };
        kept.inspect(|&kept| self.open.truncate(kept)).is_some()
    }

    /// For a call from the current node. Code with no name counts as its caller.
    fn node_of(&mut self, code: Option<[u32; 2]>, name: impl FnOnce([u32; 2]) -> Option<Callee>) -> usize {
        let Self { known_code, positions, functions, .. } = self;
        let position = |callee: Callee| {
            *positions.entry(callee).or_insert_with_key(|callee| {
                functions.push(callee.clone());
                functions.len() - 1
            })
        };
        let function = code.and_then(|code| *known_code.entry(code).or_insert_with(|| name(code).map(position)));
        function.map_or(self.current(), |function| self.child(self.current(), function))
    }

    /// Recursion leads back to the node that the function has already.
    fn child(&mut self, caller: usize, function: usize) -> usize {
        if let Some(&node) = self.children.get(&(caller, function)) {
            return node;
        }
        let chain = std::iter::successors(Some(caller), |&node| Some(self.nodes[node].0));
        let node = match chain.take_while(|&node| node != ROOT).find(|&node| self.nodes[node].1 == function) {
            Some(node) => node,
            None if self.nodes.len() >= MOST_NODES && caller != ROOT => self.child(ROOT, function),
            None => {
                self.nodes.push((caller, function));
                self.fuel.push(0.0);
                self.nodes.len() - 1
            }
        };
        self.children.insert((caller, function), node);
        node
    }

    /// What each node has burnt since this was last asked.
    pub fn take_fuel(&mut self) -> Vec<f64> {
        std::mem::replace(&mut self.fuel, vec![0.0; self.nodes.len()])
    }

    pub fn tree(&self, fuel: impl IntoIterator<Item = f64>) -> Vec<CallNode> {
        let calls = self.nodes[1..].iter().map(|&(caller, function)| Some((caller, self.functions[function].clone())));
        [None].into_iter().chain(calls).zip(fuel).map(|(call, fuel)| CallNode { call, fuel }).collect()
    }
}
