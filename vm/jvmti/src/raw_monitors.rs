//! Raw monitors, which any thread may use in any phase, and which never touch the heap.

use std::collections::VecDeque;
use std::ffi::CStr;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, RwLock};
use peaberry_platform::parker::Parker;
use peaberry_runtime::Thread;
use peaberry_vm::{java_thread, threads};
use rustc_hash::FxHashMap;

use crate::error::{Error, Result, require};
use crate::function::{Agent, in_vm};
use crate::memory::Out;

/// By address.
static ALL: LazyLock<RwLock<FxHashMap<usize, Arc<RawMonitor>>>> = LazyLock::new(RwLock::default);

functions! {
    31 CreateRawMonitor, LOADING_OR_LIVE, NONE => |_, _name: &CStr, out: Out<usize>| {
        let monitor = Arc::<RawMonitor>::default();
        out.set(Arc::as_ptr(&monitor).addr());
        ALL.write().insert(Arc::as_ptr(&monitor).addr(), monitor);
        Ok(())
    };
    32 DestroyRawMonitor, LOADING_OR_LIVE, NONE => |_, id: usize| {
        require(find(id)?.state.lock().owner.is_none_or(|owner| owner == me()), Error::NOT_MONITOR_OWNER)?;
        ALL.write().remove(&id).into_iter().for_each(|monitor| _ = monitor.release());
        Ok(())
    };
    33 RawMonitorEnter, ANY, NONE => |_, id: usize| find(id).map(|monitor| monitor.enter(1));
    34 RawMonitorExit, ANY, NONE => |_, id: usize| {
        let monitor = owned(id)?;
        let mut state = monitor.state.lock();
        state.entries -= 1;
        if state.entries == 0 {
            state.owner = None;
            monitor.released.notify_all();
        }
        Ok(())
    };
    35 RawMonitorWait, ANY, NONE => wait;
    36 RawMonitorNotify, ANY, NONE => |_, id: usize| notify(id, 1);
    37 RawMonitorNotifyAll, ANY, NONE => |_, id: usize| notify(id, usize::MAX);
}

#[derive(Default)]
struct RawMonitor {
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
struct State {
    owner: Option<libc::pthread_t>,
    entries: u32,
    waiters: VecDeque<Arc<Waiter>>,
}

enum Waiter {
    /// It sleeps where an interrupt wakes it.
    Attached(&'static Thread),
    Foreign(Parker),
}

impl Waiter {
    fn parker(&self) -> &Parker {
        match self {
            Self::Attached(thread) => &thread.platform().sleeper,
            Self::Foreign(parker) => parker,
        }
    }
}

fn me() -> libc::pthread_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

/// The calling thread, if it is in ordinary C code and not in a callback of the collector.
fn safe_thread() -> Option<&'static Thread> {
    threads::current().filter(|thread| !thread.is_running() && !peaberry_vm::vm().threads.has_ended())
}

fn find(id: usize) -> Result<Arc<RawMonitor>> {
    ALL.read().get(&id).cloned().ok_or(Error::INVALID_MONITOR)
}

fn owned(id: usize) -> Result<Arc<RawMonitor>> {
    let monitor = find(id)?;
    let is_owner = monitor.state.lock().owner == Some(me());
    require(is_owner, Error::NOT_MONITOR_OWNER).map(|()| monitor)
}

impl RawMonitor {
    fn enter(&self, entries: u32) {
        let mut state = self.state.lock();
        while state.owner != Some(me()) {
            // A debugger's agent suspends threads while it holds its monitors, so that none of them can have one.
            match safe_thread().filter(|thread| thread.is_suspended() && thread.is_suspendable()) {
                Some(thread) => parking_lot::MutexGuard::unlocked(&mut state, || thread.await_resumption()),
                None if state.owner.is_none() => state.owner = Some(me()),
                None => self.released.wait(&mut state),
            }
        }
        state.entries += entries;
    }

    /// Gives the number of entries.
    fn release(&self) -> u32 {
        let mut state = self.state.lock();
        state.owner = None;
        self.released.notify_all();
        std::mem::take(&mut state.entries)
    }
}

fn notify(id: usize, most: usize) -> Result {
    let monitor = owned(id)?;
    let waiters = &mut monitor.state.lock().waiters;
    waiters.drain(..most.min(waiters.len())).for_each(|waiter| waiter.parker().unpark());
    Ok(())
}

fn wait(_: Agent, id: usize, milliseconds: i64) -> Result {
    let (monitor, thread) = (owned(id)?, safe_thread());
    let timeout = u64::try_from(milliseconds).ok().filter(|&it| it > 0).map(Duration::from_millis);
    let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let waiter = Arc::new(thread.map_or_else(|| Waiter::Foreign(Parker::default()), Waiter::Attached));
    let position = |state: &State| state.waiters.iter().position(|other| Arc::ptr_eq(other, &waiter));
    monitor.state.lock().waiters.push_back(waiter.clone());
    let (entries, mut is_interrupted) = (monitor.release(), false);
    loop {
        is_interrupted =
            is_interrupted || thread.is_some() && in_vm(|thread| Ok(java_thread::take_interrupt(thread))) == Ok(true);
        let mut state = monitor.state.lock();
        let Some(index) = position(&state) else { break };
        if is_interrupted || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            state.waiters.remove(index);
            break;
        }
        drop(state);
        waiter.parker().park(deadline);
    }
    monitor.enter(entries);
    require(!is_interrupted, Error::INTERRUPT)
}
