//! The class library's `EventWriter`s, through which events that are Java classes are recorded.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release};

use peaberry_runtime::class::{FieldOf, FieldType};
use peaberry_runtime::object::Primitive;
use peaberry_runtime::root::{Global, Strength};
use peaberry_runtime::thread::World;
use peaberry_runtime::{Handle, Mutator, Obj, Throws};
use peaberry_vm::java_thread::{self, VIRTUAL_THREAD};
use peaberry_vm::known::{KnownClass, KnownField, KnownMethod};
use peaberry_vm::{loading, objects, vm};

use super::buffer::Buffer;
use super::constants::Value;
use super::output::{self, EPOCH};
use super::store::STORE;
use super::string_pool;

static STRING_POOL: KnownClass = KnownClass::new("jdk/jfr/internal/StringPool");
/// From JDK 21 on. Before, the pool is emptied.
static POOL_GENERATION: KnownField<i16> = STRING_POOL.field("generation");
static EMPTY_POOL: KnownMethod = STRING_POOL.method("reset", "()V");
static WRITER_OF_17: KnownClass = KnownClass::new("jdk/jfr/internal/EventWriter");
static NOTIFIED: KnownField<u8> = WRITER_OF_17.field("notified");
static CURRENT_POSITION: KnownField<i64> = WRITER_OF_17.field("currentPosition");

/// What `StringPool.addString` gives for a string that it does not pool.
const DO_NOT_POOL: i64 = -1;

builtins! {
    "jdk/jfr/internal/StringPool" {
        writes_fields "addString(Ljava/lang/String;" => |string: Obj| Some(string_pool::key(string).unwrap_or(DO_NOT_POOL)),
    }
    "jdk/jfr/internal/EventWriter" {
        writes_fields "isNotified()Z" => |writer: Obj| commit_unless_notified(writer),
    }
}

struct Writer {
    buffer: Arc<Buffer>,
    object: Global,
    /// The epoch and the Java thread that it has been set up for.
    user: (u64, i64),
}

thread_local! {
    /// It is dropped when the thread ends, before it detaches.
    static WRITER: RefCell<Option<std::mem::ManuallyDrop<Writer>>> = const { RefCell::new(None) };
}

/// Each release has other fields. Gives whether this one has that.
fn set<T: FieldType + Primitive>(writer: Obj, name: &str, value: T) -> bool {
    writer
        .class()
        .field_named(name)
        .and_then(|field| field.of_type())
        .map(|field: FieldOf<T>| field.set(writer, value))
        .is_some()
}

fn point_at(writer: Obj, memory: Range<usize>, begun: usize) {
    set(writer, "startPosition", memory.start as i64);
    set(writer, "currentPosition", (memory.start + begun) as i64);
    set(writer, "maxPosition", memory.end as i64);
    set(writer, "valid", 1u8);
}

/// The platform thread's writer, set up for the Java thread that runs on it.
pub fn current<'s>(thread: &'s Mutator) -> Option<Obj<'s>> {
    WRITER.with_borrow_mut(|writer| {
        let (writer, current) = (writer.as_mut()?, thread.current()?);
        let (object, user) = (writer.object.get(thread)?, (EPOCH.load(Relaxed), java_thread::id(current)));
        if std::mem::replace(&mut writer.user, user) != user {
            let mut store = STORE.lock();
            store.append(&writer.buffer.take());
            let is_excluded = store.excluded.contains(&user.1);
            set(object, "threadID", store.constants.key("", Value::Thread(current)) as i64);
            set(object, "pinVirtualThread", u8::from(VIRTUAL_THREAD.is(current.class())));
            writer.buffer.is_ignored.store(!set(object, "excluded", u8::from(is_excluded)) && is_excluded, Relaxed);
        }
        Some(object)
    })
}

pub fn make<'s>(thread: &mut Mutator<'s>) -> Throws<Option<Handle<'s>>> {
    let class = loading::boot_class(thread, vm().jdk.release.event_writer_class)?;
    let object = objects::instantiate(thread, class)?.obj(thread);
    // Initialising the class may have recorded an event.
    if WRITER.with_borrow(Option::is_none) {
        let ((buffer, memory), root) = (Buffer::new(), || Global::new(Strength::Strong, Some(object)));
        let buffer = Arc::new(buffer);
        point_at(object, memory, 0);
        set(object, "startPositionAddress", buffer.committed.as_ptr().expose_provenance() as i64);
        STORE.lock().buffers.push((buffer.clone(), root()));
        WRITER.set(Some(std::mem::ManuallyDrop::new(Writer { buffer, object: root(), user: (0, 0) })));
    }
    Ok(current(thread).map(|object| thread.handle(object)))
}

pub fn retire() {
    if let Some(writer) = WRITER.take().map(std::mem::ManuallyDrop::into_inner) {
        let mut store = STORE.lock();
        store.append(&writer.buffer.take());
        store.buffers.retain(|other| !Arc::ptr_eq(&other.0, &writer.buffer));
    }
}

/// Gives the address at which the next event starts. If that is not `end`, this one is written again.
pub fn commit(end: i64) -> i64 {
    WRITER.with_borrow(|writer| match writer {
        Some(writer) if writer.buffer.is_stale.load(Relaxed) => {
            writer.buffer.is_stale.store(false, Relaxed);
            writer.buffer.committed.load(Relaxed) as i64
        }
        Some(writer) => (writer.buffer.committed.store(end as usize, Release), end).1,
        None => 0,
    })
}

/// JDK 17 asks whether a chunk has begun, and commits later. One that began in between would get an event whose constants
/// it lacks, so the event is committed with the question.
fn commit_unless_notified(writer: Obj) -> Option<bool> {
    let is_notified = NOTIFIED.get(writer) != 0;
    if !is_notified {
        let end = CURRENT_POSITION.get(writer) as usize;
        WRITER.with_borrow(|own| own.as_ref().map(|own| own.buffer.committed.store(end, Release)))?;
    }
    Some(is_notified)
}

/// Makes room for `wanted` bytes after those of an event that is `begun`. A safepoint.
pub fn make_room(thread: &mut Mutator, object: Handle, begun: i32, wanted: i32) {
    let Some(buffer) = WRITER.with_borrow(|writer| writer.as_ref().map(|writer| writer.buffer.clone())) else { return };
    // The store is locked first, so that a flush finds the events in one place or the other.
    let mut store = STORE.lock();
    let (finished, memory) = buffer.renew(begun.max(0) as usize, wanted.max(0) as usize);
    store.append(&finished);
    drop(store);
    point_at(object.obj(thread), memory, begun.max(0) as usize);
    output::write_backlog(thread);
}

/// A new chunk begins.
pub fn notify(world: &World) {
    for (buffer, writer) in &STORE.lock().buffers {
        buffer.is_stale.store(true, Relaxed);
        writer.get(world).into_iter().for_each(|writer| _ = set(writer, "notified", 1u8));
    }
    string_pool::begin_chunk();
    // The class library's own pool is in use while its method must run as written.
    if let Some(pool) = STRING_POOL.loaded().filter(|_| POOL_GENERATION.exists()).map(|class| class.mirror(world)) {
        POOL_GENERATION.set(pool, POOL_GENERATION.get(pool).wrapping_add(1));
    }
}

/// Follows [`notify`], for the threads that have had no writer to be told through.
pub fn forget_strings(thread: &mut Mutator) -> Throws<()> {
    let is_emptied = STRING_POOL.loaded().is_some_and(|class| class.is_initialised() && !POOL_GENERATION.exists());
    if is_emptied { EMPTY_POOL.call(thread, &[]) } else { Ok(()) }
}
