//! Notifications of collections, and of pools that pass a threshold. Thresholds are checked at each collection.
//!
//! Listeners run on a thread of their own, which starts when the first is added.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Condvar, Mutex};
use peaberry_runtime::collection::{Collection, Kind};
use peaberry_runtime::events::Listener;
use peaberry_runtime::root::Strength;
use peaberry_runtime::{Handle, Mutator, Obj, Root, Throws, events};
use peaberry_vm::known::{KnownClass, KnownMethod};
use peaberry_vm::{exception, strings, threads};

use super::memory::{
    EXTENDED_COLLECTOR, Figures, Manager, Pool, {self},
};
use super::since_start;

static SENSOR: KnownClass = KnownClass::new("sun/management/Sensor");
static TRIGGER: KnownMethod = SENSOR.method("trigger", "(ILjava/lang/management/MemoryUsage;)V");
static CLEAR: KnownMethod = SENSOR.method("clear", "()V");
static COLLECTOR: KnownClass = KnownClass::new(EXTENDED_COLLECTOR);
static BUILDER: KnownMethod = COLLECTOR.method("getGcInfoBuilder", "()Lcom/sun/management/internal/GcInfoBuilder;");
static ANNOUNCE: KnownMethod = COLLECTOR.method(
    "createGCNotification",
    "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V",
);

builtins! {
    "sun/management/MemoryPoolImpl" {
        "setPoolUsageSensor" => |thread: &mut Mutator, this: Handle, sensor: Handle| attach_sensor(thread, this, USAGE, sensor),
        "setPoolCollectionSensor" => |thread: &mut Mutator, this: Handle, sensor: Handle| attach_sensor(thread, this, COLLECTION, sensor),
        "setUsageThreshold0" => |_: &Mutator, this: Obj, _old: i64, new: i64| set_threshold(this, USAGE, new),
        "setCollectionThreshold0" => |_: &Mutator, this: Obj, _old: i64, new: i64| set_threshold(this, COLLECTION, new),
    }
    "com/sun/management/internal/GarbageCollectorExtImpl" {
        "setNotificationEnabled" => |thread: &mut Mutator, _: Handle, collector: Handle, enabled: bool| {
            ANNOUNCED[Manager::of(collector.obj(thread)) as usize].store(enabled, Ordering::Relaxed);
            start(thread)
        },
    }
}

/// A threshold on what a pool holds at any time, and one on what a collection leaves in it.
const USAGE: usize = 0;
const COLLECTION: usize = 1;
/// Listeners that cannot keep up miss collections, rather than fill the memory.
const BACKLOG: usize = 1024;

#[derive(Clone, Copy)]
struct Gauge {
    sensor: Option<Root>,
    /// Zero for none.
    threshold: usize,
    is_exceeded: bool,
}

static GAUGES: Mutex<[[Gauge; 2]; 4]> = Mutex::new([[Gauge { sensor: None, threshold: 0, is_exceeded: false }; 2]; 4]);
static ANNOUNCED: [AtomicBool; 5] = [const { AtomicBool::new(false) }; 5];
static QUEUE: (Mutex<VecDeque<Collection>>, Condvar) = (Mutex::new(VecDeque::new()), Condvar::new());

fn attach_sensor(thread: &mut Mutator, pool: Handle, kind: usize, sensor: Handle) -> Throws<()> {
    GAUGES.lock()[Pool::of(pool.obj(thread)) as usize][kind].sensor =
        Some(Root::new(Strength::Strong, Some(sensor.obj(thread))));
    start(thread)
}

fn set_threshold(pool: Obj, kind: usize, bytes: i64) {
    GAUGES.lock()[Pool::of(pool) as usize][kind].threshold = bytes as usize;
}

fn start(thread: &mut Mutator) -> Throws<()> {
    static IS_STARTED: Mutex<bool> = Mutex::new(false);

    let is_started = {
        let mut is_started = IS_STARTED.lock();
        if !*is_started && threads::spawn_service("Notification Thread", serve).is_ok() {
            events::listen(&Backlog);
            *is_started = true;
        }
        *is_started
    };
    if is_started { Ok(()) } else { Err(exception::out_of_threads(thread)) }
}

struct Backlog;

impl Listener for Backlog {
    fn collected(&self, collection: &Collection) {
        let mut queue = QUEUE.0.lock();
        if queue.len() < BACKLOG {
            queue.push_back(*collection);
            QUEUE.1.notify_one();
        }
    }
}

fn serve(thread: &mut Mutator) {
    loop {
        let next = thread.blocked(|| {
            let mut queue = QUEUE.0.lock();
            QUEUE.1.wait_while(&mut queue, |queue| queue.is_empty());
            queue.pop_front()
        });
        if next.is_some_and(|collection| thread.scope(|thread| report(thread, &collection)).is_err()) {
            // A listener's failure is not the other listeners' concern.
            thread.pending_exception.set(None);
        }
    }
}

fn report(thread: &mut Mutator, collection: &Collection) -> Throws<()> {
    let manager = Manager::of_kind(collection.kind);
    for pool in Pool::ALL {
        let (before, after) = (pool.figures(&collection.before), pool.figures(&collection.after));
        [before, after].into_iter().try_for_each(|figures| check(thread, pool, USAGE, figures))?;
        if manager.manages(pool) {
            check(thread, pool, COLLECTION, after)?;
        }
    }
    if ANNOUNCED[manager as usize].load(Ordering::Relaxed) { announce(thread, manager, collection) } else { Ok(()) }
}

/// A usage threshold fires when it is crossed, a collection threshold each time that it is found exceeded.
fn check(thread: &mut Mutator, pool: Pool, kind: usize, figures: Figures) -> Throws<()> {
    let (old, is_exceeded) = {
        let gauge = &mut GAUGES.lock()[pool as usize][kind];
        let is_exceeded = (1..=figures.used).contains(&gauge.threshold);
        (std::mem::replace(gauge, Gauge { is_exceeded, ..*gauge }), is_exceeded)
    };
    let Some(sensor) = old.sensor.and_then(|sensor| sensor.handle(thread)) else { return Ok(()) };
    match (old.is_exceeded, is_exceeded) {
        (true, false) => CLEAR.call(thread, &[sensor.into()]),
        (was, true) if !was || kind == COLLECTION => {
            let usage = figures.into_java(thread)?;
            TRIGGER.call(thread, &[sensor.into(), 1.into(), usage.into()])
        }
        _ => Ok(()),
    }
}

fn announce(thread: &mut Mutator, manager: Manager, collection: &Collection) -> Throws<()> {
    let bean = manager.bean(thread)?;
    let builder: Option<Handle> = BUILDER.call(thread, &[bean.into()])?;
    let action = if collection.kind == Kind::Young { "end of minor GC" } else { "end of major GC" };
    let mut arguments = vec![bean.into(), (super::start_time() + since_start(collection.end)).into()];
    for text in [manager.name(), action, collection.cause.name()] {
        arguments.push(strings::new(thread, text)?.into());
    }
    arguments.push(builder.map(|builder| memory::gc_info(thread, builder, collection)).transpose()?.into());
    ANNOUNCE.call(thread, &arguments)
}
