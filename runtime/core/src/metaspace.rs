//! The memory that classes take, and its limit.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::class::{Class, ClassBytes, RuntimePool};
use crate::space;

/// What the class space keeps free for the classes that report its exhaustion, and for methods that first run later.
const SPARE_CLASS_SPACE: usize = 32 << 20;
const FIRST_THRESHOLD: usize = 48 << 20;

static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);
/// The class files that are not part of the module image.
static FILE_BYTES: AtomicUsize = AtomicUsize::new(0);
/// An estimate of the memory held by classes that can be unloaded, and the figure at which to try.
static UNLOADABLE_BYTES: AtomicUsize = AtomicUsize::new(0);
static THRESHOLD: AtomicUsize = AtomicUsize::new(FIRST_THRESHOLD);

/// The same estimate for the versions of classes that have been superseded since the last marking.
static SUPERSEDED_BYTES: AtomicUsize = AtomicUsize::new(0);
const SUPERSEDED_THRESHOLD: usize = 4 << 20;

/// The same estimate for the classes that have been freed since `give_back` last did.
static FREED_BYTES: AtomicUsize = AtomicUsize::new(0);
const WORTH_GIVING_BACK: usize = 4 << 20;

/// `-XX:MaxMetaspaceSize`
pub fn limit_to(bytes: usize) {
    LIMIT.store(bytes, Relaxed);
}

pub fn limit() -> Option<usize> {
    Some(LIMIT.load(Relaxed)).filter(|&limit| limit != usize::MAX)
}

/// The class space in use, and the class files that the VM has copied.
pub fn used() -> usize {
    space::metadata_usage().0 + FILE_BYTES.load(Relaxed)
}

/// Whether no further class may be defined.
pub fn is_full() -> bool {
    let (in_class_space, capacity) = space::metadata_usage();
    in_class_space + SPARE_CLASS_SPACE > capacity || in_class_space + FILE_BYTES.load(Relaxed) > LIMIT.load(Relaxed)
}

/// Whether enough classes have been defined or redefined since the last marking to try another.
pub fn wants_unloading() -> bool {
    UNLOADABLE_BYTES.load(Relaxed) > THRESHOLD.load(Relaxed) || SUPERSEDED_BYTES.load(Relaxed) > SUPERSEDED_THRESHOLD
}

pub(crate) fn add_superseded(pool: &RuntimePool) {
    if !pool.is_first() {
        SUPERSEDED_BYTES.fetch_add(2048 + 3 * pool.bytes().len(), Relaxed);
    }
}

pub(crate) fn reset_threshold() {
    SUPERSEDED_BYTES.store(0, Relaxed);
    let held = UNLOADABLE_BYTES.load(Relaxed);
    THRESHOLD.store((2 * held).max(held + FIRST_THRESHOLD), Relaxed);
}

/// What the class adds to [`FILE_BYTES`] and to [`UNLOADABLE_BYTES`].
fn shares(class: &Class) -> [(&'static AtomicUsize, usize); 2] {
    let file = if let ClassBytes::Owned(bytes) = class.class_bytes() { bytes.len() } else { 0 };
    // The class file, its parsed form and its translated methods come to about this much.
    let footprint = 1024 + 3 * class.bytes().len() + size_of_val(class.methods) + size_of_val(class.fields);
    [(&FILE_BYTES, file), (&UNLOADABLE_BYTES, if class.domain.is_permanent { 0 } else { footprint })]
}

pub(crate) fn add(class: &Class) {
    shares(class).into_iter().for_each(|(total, bytes)| _ = total.fetch_add(bytes, Relaxed));
}

pub(crate) fn remove(class: &Class) {
    let shares @ [_, (_, footprint)] = shares(class);
    shares.into_iter().for_each(|(total, bytes)| _ = total.fetch_sub(bytes, Relaxed));
    FREED_BYTES.fetch_add(footprint, Relaxed);
}

/// Each of `malloc`'s arenas would keep the most that it has ever held, as threads take turns to define classes.
pub(crate) fn give_back() {
    if FREED_BYTES.fetch_update(Relaxed, Relaxed, |freed| (freed >= WORTH_GIVING_BACK).then_some(0)).is_ok() {
        peaberry_platform::process::trim_memory();
    }
}
