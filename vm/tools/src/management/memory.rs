//! Memory pools and collectors.
//!
//! They carry the names of those of HotSpot's collectors that work the same way, because monitoring tools tell the
//! generations apart by name.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use peaberry_classfile::{BasicType, Mutf8};
use peaberry_runtime::class::Reference;
use peaberry_runtime::collection::{Collection, Kind, Tally, Usage};
use peaberry_runtime::root::Strength;
use peaberry_runtime::{Handle, Mutator, Obj, Root, Throws, code, metaspace};
use peaberry_vm::known::{KnownClass, KnownField, OBJECT};
use peaberry_vm::{call, loading, objects, strings, text, vm};

use super::since_start;

static USAGE: KnownClass = KnownClass::new("java/lang/management/MemoryUsage");
static POOL_BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryPoolMXBean");
static MANAGER_BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryManagerMXBean");
static POOL: KnownClass = KnownClass::new("sun/management/MemoryPoolImpl");
static POOL_NAME: KnownField<Reference> = POOL.field("name");
static MANAGER: KnownClass = KnownClass::new("sun/management/MemoryManagerImpl");
static MANAGER_NAME: KnownField<Reference> = MANAGER.field("name");
static COLLECTOR: KnownClass = KnownClass::new("sun/management/GarbageCollectorImpl");
static GC_INFO: KnownClass = KnownClass::new("com/sun/management/GcInfo");
/// In `jdk.management`, which a run-time image may lack.
pub(super) const EXTENDED_COLLECTOR: &str = "com/sun/management/internal/GarbageCollectorExtImpl";

builtins! {
    "sun/management/MemoryImpl" {
        "getMemoryPools0" => |thread: &mut Mutator<'s>| pool_beans(thread, |_| true),
        "getMemoryManagers0" => |thread: &mut Mutator<'s>| manager_beans(thread, |_| true),
        "getMemoryUsage0" => |thread: &mut Mutator<'s>, _: Handle, of_heap: bool| total(of_heap).into_java(thread),
        "setVerboseGC" => |_: &Mutator, _: Obj, enabled: bool| vm().options.gc_log.set_verbose(enabled),
    }
    "sun/management/MemoryManagerImpl" {
        "getMemoryPools0" => |thread: &mut Mutator<'s>, this: Handle| {
            let manager = Manager::of(this.obj(thread));
            pool_beans(thread, |pool| manager.manages(pool))
        },
    }
    "sun/management/MemoryPoolImpl" {
        "getUsage0" => |thread: &mut Mutator<'s>, this: Handle| Pool::of(this.obj(thread)).figures(&vm().heap.usage()).into_java(thread),
        "getPeakUsage0" => |thread: &mut Mutator<'s>, this: Handle| Pool::of(this.obj(thread)).peak().into_java(thread),
        "getCollectionUsage0" => |thread: &mut Mutator<'s>, this: Handle| {
            Pool::of(this.obj(thread)).after_collection().map(|figures| figures.into_java(thread)).transpose()
        },
        "resetPeakUsage0" => |_: &Mutator, this: Obj| Pool::of(this).reset_peak(),
        "getMemoryManagers0" => |thread: &mut Mutator<'s>, this: Handle| {
            let pool = Pool::of(this.obj(thread));
            manager_beans(thread, |manager| manager.manages(pool))
        },
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount" => |_: &Mutator, this: Obj| Manager::of(this).tally().count as i64,
        "getCollectionTime" => |_: &Mutator, this: Obj| Manager::of(this).tally().time.as_millis() as i64,
    }
    "com/sun/management/internal/GcInfoBuilder" {
        "getNumGcExtAttributes" => |_: &Mutator, _: Obj, _collector: Obj| 1,
        "fillGcAttributeInfo" => describe_extra_attribute,
        "getLastGcInfo0" => |thread: &mut Mutator<'s>, this: Handle, collector: Handle, _count: i32, _: Handle, _: Handle, _: Handle, _: Handle| {
            Manager::of(collector.obj(thread)).tally().last.map(|last| gc_info(thread, this, &last)).transpose()
        },
    }
}

/// A `MemoryUsage`, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Figures {
    initial: Option<usize>,
    pub used: usize,
    committed: usize,
    max: Option<usize>,
}

impl Figures {
    pub fn into_java<'s>(self, thread: &mut Mutator<'s>) -> Throws<Handle<'s>> {
        // The constructor insists on this order.
        let committed = self.committed.max(self.used);
        let sizes = [self.initial, Some(self.used), Some(committed), self.max.map(|max| max.max(committed))];
        USAGE.construct(thread, "(JJJJ)V", &sizes.map(|size| size.map_or(-1, |size| size as i64).into()))
    }
}

fn total(of_heap: bool) -> Figures {
    let usage = vm().heap.usage();
    if of_heap {
        let initial = vm().options.initial_heap_size;
        return Figures { initial, used: usage.used(), committed: usage.committed(), max: Some(usage.max) };
    }
    let used = Pool::Classes.figures(&usage).used + Pool::Code.figures(&usage).used;
    Figures { initial: Some(0), used, committed: used, max: None }
}

fn is_named(name: Option<Obj>, text: &str) -> bool {
    name.is_some_and(|name| text::to_rust(name) == text)
}

/// Makes a bean once: the class library compares them by identity.
fn bean<'s>(
    thread: &mut Mutator<'s>,
    cell: &OnceLock<Root>,
    make: impl FnOnce(&mut Mutator<'s>) -> Throws<Handle<'s>>,
) -> Throws<Option<Handle<'s>>> {
    if cell.get().is_none() {
        let made = make(thread)?;
        cell.get_or_init(|| Root::new(Strength::Strong, Some(made.obj(thread))));
    }
    Ok(cell.get().and_then(|root| root.handle(thread)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pool {
    Young,
    Old,
    Classes,
    Code,
}

/// For the pools outside the heap, the most that was seen in use.
static PEAKS: [AtomicUsize; 4] = [const { AtomicUsize::new(0) }; 4];

impl Pool {
    pub const ALL: [Self; 4] = [Self::Young, Self::Old, Self::Classes, Self::Code];

    fn name(self) -> &'static str {
        ["Eden Space", "Tenured Gen", "Metaspace", "CodeCache"][self as usize]
    }

    fn is_heap(self) -> bool {
        matches!(self, Self::Young | Self::Old)
    }

    pub fn of(bean: Obj) -> Self {
        Self::ALL.into_iter().find(|pool| is_named(POOL_NAME.get(bean), pool.name())).unwrap_or(Self::Code)
    }

    pub fn figures(self, heap: &Usage) -> Figures {
        let outside = |(used, capacity)| (used, used, Some(capacity));
        let (used, committed, max) = match self {
            Self::Young => (heap.young_used, heap.young_committed, None),
            Self::Old => (heap.old_used, heap.old_committed.min(heap.max), Some(heap.max)),
            Self::Classes => {
                (metaspace::used(), metaspace::used(), metaspace::limit().map(|it| it.max(metaspace::used())))
            }
            Self::Code => outside((code::used_bytes(), code::capacity())),
        };
        PEAKS[self as usize].fetch_max(used, Ordering::Relaxed);
        Figures { initial: (!self.is_heap()).then_some(0), used, committed, max }
    }

    fn peak(self) -> Figures {
        let now = self.figures(&vm().heap.usage());
        let at_collection = vm().heap.statistics().peaks.get(self as usize).copied().unwrap_or(0);
        Figures { used: at_collection.max(PEAKS[self as usize].load(Ordering::Relaxed)), ..now }
    }

    fn reset_peak(self) {
        PEAKS[self as usize].store(0, Ordering::Relaxed);
        if self.is_heap() {
            vm().heap.reset_peak(self as usize);
        }
    }

    /// What was left when a collector last worked on the pool.
    fn after_collection(self) -> Option<Figures> {
        let collections =
            Manager::ALL.into_iter().filter(|manager| manager.manages(self)).filter_map(|it| it.tally().last);
        let untouched = Usage { young_used: 0, young_committed: 0, old_used: 0, old_committed: 0, ..vm().heap.usage() };
        self.is_heap()
            .then(|| self.figures(&collections.max_by_key(|last| last.end).map_or(untouched, |last| last.after)))
    }

    fn bean<'s>(self, thread: &mut Mutator<'s>) -> Throws<Option<Handle<'s>>> {
        static BEANS: [OnceLock<Root>; 4] = [const { OnceLock::new() }; 4];
        // -1 says that the pool has no such threshold.
        let [usage, collection] = [self == Self::Old, self.is_heap()].map(|has| (i64::from(has) - 1).into());
        bean(thread, &BEANS[self as usize], |thread| {
            let arguments = [strings::new(thread, self.name())?.into(), self.is_heap().into(), usage, collection];
            POOL.construct(thread, "(Ljava/lang/String;ZJJ)V", &arguments)
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manager {
    Minor,
    Full,
    /// Counts the pauses that end a concurrent marking.
    Concurrent,
    Classes,
    Code,
}

impl Manager {
    const ALL: [Self; 5] = [Self::Minor, Self::Full, Self::Concurrent, Self::Classes, Self::Code];

    pub fn name(self) -> &'static str {
        ["Copy", "MarkSweepCompact", "G1 Concurrent GC", "Metaspace Manager", "CodeCacheManager"][self as usize]
    }

    pub fn of(bean: Obj) -> Self {
        Self::ALL.into_iter().find(|manager| is_named(MANAGER_NAME.get(bean), manager.name())).unwrap_or(Self::Code)
    }

    pub fn of_kind(kind: Kind) -> Self {
        match kind {
            Kind::Young => Self::Minor,
            Kind::Remark => Self::Concurrent,
            Kind::Full => Self::Full,
        }
    }

    pub(super) fn manages(self, pool: Pool) -> bool {
        match self {
            Self::Minor => pool == Pool::Young,
            Self::Full | Self::Concurrent => pool.is_heap(),
            Self::Classes => pool == Pool::Classes,
            Self::Code => pool == Pool::Code,
        }
    }

    fn tally(self) -> Tally {
        match self {
            Self::Minor => vm().heap.statistics().of(Kind::Young),
            Self::Full => vm().heap.statistics().of(Kind::Full),
            Self::Concurrent => vm().heap.statistics().of(Kind::Remark),
            Self::Classes | Self::Code => Tally::default(),
        }
    }

    pub fn bean<'s>(self, thread: &mut Mutator<'s>) -> Throws<Option<Handle<'s>>> {
        static BEANS: [OnceLock<Root>; 5] = [const { OnceLock::new() }; 5];
        bean(thread, &BEANS[self as usize], |thread| {
            let class = match self {
                Self::Minor | Self::Full | Self::Concurrent => {
                    loading::find_boot_class(thread, Mutf8::new(EXTENDED_COLLECTOR.as_bytes()))?
                        .map_or_else(|| COLLECTOR.load(thread), Ok)?
                }
                Self::Classes | Self::Code => MANAGER.load(thread)?,
            };
            let name = strings::new(thread, self.name())?;
            call::construct(thread, class, "(Ljava/lang/String;)V", &[name.into()])
        })
    }
}

fn pool_beans<'s>(thread: &mut Mutator<'s>, wanted: impl Fn(Pool) -> bool) -> Throws<Handle<'s>> {
    let pools: Vec<Pool> = Pool::ALL.into_iter().filter(|&pool| wanted(pool)).collect();
    let class = POOL_BEAN.load(thread)?;
    objects::collect_nullable(thread, class, pools, |thread, pool| pool.bean(thread))
}

fn manager_beans<'s>(thread: &mut Mutator<'s>, wanted: impl Fn(Manager) -> bool) -> Throws<Handle<'s>> {
    let managers: Vec<Manager> = Manager::ALL.into_iter().filter(|&manager| wanted(manager)).collect();
    let class = MANAGER_BEAN.load(thread)?;
    objects::collect_nullable(thread, class, managers, |thread, manager| manager.bean(thread))
}

/// The one that HotSpot's collectors have too.
fn describe_extra_attribute(
    thread: &mut Mutator,
    _: Handle,
    _collector: Handle,
    _count: i32,
    names: Handle,
    types: Handle,
    texts: Handle,
) -> Throws<()> {
    names.set_element(0, strings::new(thread, "GcThreadCount")?);
    types.obj(thread).write_elements(0, &[u16::from(b'I')]);
    texts.set_element(0, strings::new(thread, "Number of GC threads")?);
    Ok(())
}

/// `builder` is the collector's `GcInfoBuilder`.
pub(super) fn gc_info<'s>(thread: &mut Mutator<'s>, builder: Handle, collection: &Collection) -> Throws<Handle<'s>> {
    const DESCRIPTOR: &str = "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;\
                              [Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V";
    let class = USAGE.load(thread)?;
    let mut usages =
        |heap| objects::collect_array(thread, class, Pool::ALL, |thread, pool| pool.figures(heap).into_java(thread));
    let arguments = [
        builder.into(),
        (collection.number as i64).into(),
        since_start(collection.start).into(),
        since_start(collection.end).into(),
        usages(&collection.before)?.into(),
        usages(&collection.after)?.into(),
        objects::collect_array(thread, OBJECT.get(), [collection.work.workers as u64], |thread, threads| {
            objects::boxed(thread, BasicType::Int, threads)
        })?
        .into(),
    ];
    GC_INFO.construct(thread, DESCRIPTOR, &arguments)
}
