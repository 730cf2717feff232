//! Runs the batches of a timed benchmark on one instance.
//!
//! One that was written for another harness sets up and measures in a single call. So it runs on a thread of its own,
//! and waits there between batches. Only one of the two threads is ever at work.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use wasmtime::{AsContextMut, Result, StoreContextMut, bail, format_err};

use super::exports::Target;
use super::instance::{Host, Instance};
use super::region::Spent;
use crate::backend::reference_loop;
use crate::backend::wasm::engine::WASM_STACK;

enum Order {
    Batch(u32),
    Finish,
    /// It tells of the core that the guest is on.
    ReferenceLoop(Sender<Duration>),
}

struct Pause {
    /// Lent until the next order.
    store: StoreContextMut<'static, Host>,
    /// What `run` gave, unless the guest is still in it.
    ended: Option<Result<()>>,
}

/// The guest thread's ends of the channels.
pub struct Line {
    orders: Receiver<Order>,
    pauses: Sender<Pause>,
}

pub struct GuestThread {
    store: Option<StoreContextMut<'static, Host>>,
    orders: Option<Sender<Order>>,
    pauses: Receiver<Pause>,
    thread: Option<JoinHandle<()>>,
}

pub enum Batches {
    Here(Instance),
    Elsewhere(GuestThread),
}

/// Returns the iterations of the next batch, or `None` to finish. It fails once nobody is listening.
fn pause(mut store: StoreContextMut<Host>, ended: Option<Result<()>>) -> Result<Option<u32>> {
    let Some(line) = store.data_mut().line.take() else { return Ok(None) };
    // SAFETY: this thread leaves the store alone until an order comes or the line is closed. `GuestThread` does
    // either only after it has let go of the store, and hands out none that outlives a borrow of itself.
    let lent =
        unsafe { std::mem::transmute::<StoreContextMut<Host>, StoreContextMut<'static, Host>>(store.as_context_mut()) };
    _ = line.pauses.send(Pause { store: lent, ended });
    let iterations = loop {
        match line.orders.recv() {
            Ok(Order::Batch(iterations)) => break Some(iterations),
            Ok(Order::Finish) => break None,
            Ok(Order::ReferenceLoop(answer)) => _ = answer.send(reference_loop()),
            Err(_) => bail!("it is no longer needed"),
        }
    };
    store.data_mut().line = Some(line);
    Ok(iterations)
}

pub fn next_batch(store: StoreContextMut<Host>) -> Result<Option<u32>> {
    pause(store, None)
}

impl GuestThread {
    fn start(
        mut instance: Instance,
        mut run: impl FnMut(&mut Instance, u32) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let ((orders, own_orders), (own_pauses, pauses)) = (channel(), channel());
        instance.store.data_mut().line = Some(Line { orders: own_orders, pauses: own_pauses });
        let runtime = tokio::runtime::Handle::current();
        let serve = move || {
            let (_entered, mut ended) = (runtime.enter(), Ok(()));
            while instance.store.data().line.is_some() {
                let Ok(order) = pause(instance.store.as_context_mut(), Some(ended)) else { break };
                ended = order.map_or(Ok(()), |iterations| run(&mut instance, iterations));
            }
        };
        let thread = std::thread::Builder::new().stack_size(2 * WASM_STACK).spawn(serve)?;
        let mut started = Self { store: None, orders: Some(orders), pauses, thread: Some(thread) };
        started.wait().map(|()| started)
    }

    fn send(&self, order: Order) {
        _ = self.orders.as_ref().map(|orders| orders.send(order));
    }

    fn wait(&mut self) -> Result<()> {
        let Pause { store, ended } = self.pauses.recv().map_err(|_| format_err!("its thread has ended"))?;
        self.store = Some(store);
        ended.unwrap_or(Ok(()))
    }

    fn carry_out(&mut self, order: Order) -> Result<()> {
        self.store = None;
        self.send(order);
        self.wait()
    }
}

impl Drop for GuestThread {
    /// A worker may fork next, which takes no thread along.
    fn drop(&mut self) {
        self.store = None;
        self.orders = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Batches {
    pub fn new(instance: Instance, target: &Target) -> Result<Self> {
        let &Target::Suite { run, function, point, is_adopted: true, .. } = target else {
            return Ok(Self::Here(instance));
        };
        let function = function.to_owned();
        GuestThread::start(instance, move |instance, iterations| instance.call_run(run, &function, point, iterations))
            .map(Self::Elsewhere)
    }

    pub fn store(&mut self) -> StoreContextMut<'_, Host> {
        match self {
            Self::Here(instance) => instance.store.as_context_mut(),
            Self::Elsewhere(thread) => thread.store.as_mut().expect("the guest is waiting").as_context_mut(),
        }
    }

    /// What `iterations` spent inside the measured region.
    pub fn run(&mut self, target: &Target, iterations: u32) -> Result<Spent> {
        match self {
            Self::Here(instance) => instance.run(target, iterations)?,
            Self::Elsewhere(thread) => thread.carry_out(Order::Batch(iterations))?,
        }
        self.store().data_mut().region.take()
    }

    /// Lets a guest that is waiting come to its end, where it may check its results.
    pub fn finish(&mut self) -> Result<()> {
        if let Self::Elsewhere(thread) = self { thread.carry_out(Order::Finish) } else { Ok(()) }
    }

    pub fn reference_loop(&self) -> Duration {
        let Self::Elsewhere(thread) = self else { return reference_loop() };
        let (answer, answers) = channel();
        thread.send(Order::ReferenceLoop(answer));
        answers.recv().expect("the guest is waiting")
    }
}
