//! What runs an async benchmark.

use std::future::Future;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::Arc;
use std::task::{Context, Poll, Wake};

pub trait AsyncExecutor {
    fn block_on<T>(&self, future: impl Future<Output = T>) -> T;
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// The sandbox has one thread, so these all just poll.
macro_rules! polling_executors {
    ($($name:ident),*) => {$(
        pub struct $name;

        impl AsyncExecutor for $name {
            fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
                poll_to_end(future)
            }
        }
    )*};
}
polling_executors!(FuturesExecutor, SmolExecutor, AsyncStdExecutor);

fn poll_to_end<T>(future: impl Future<Output = T>) -> T {
    let (mut future, woken) = (std::pin::pin!(future), Arc::new(Woken(AtomicBool::new(false))));
    let waker = woken.clone().into();
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        assert!(woken.0.swap(false, Ordering::Relaxed), "its future waits for another thread, which the sandbox lacks");
    }
}

#[cfg(feature = "async_tokio")]
mod with_tokio {
    use tokio::runtime::{Handle, Runtime};

    macro_rules! executors {
        ($($executor:ty => $owner:ty),*) => {$(
            impl super::AsyncExecutor for $executor {
                fn block_on<T>(&self, future: impl std::future::Future<Output = T>) -> T {
                    <$owner>::block_on(self, future)
                }
            }
        )*};
    }
    executors!(Runtime => Runtime, &Runtime => Runtime, Handle => Handle, &Handle => Handle);
}
