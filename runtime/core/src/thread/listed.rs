//! Locks on objects that have an identity hash, which leaves the mark word no room for an owner.
//!
//! The word only says that the object is locked. The owner keeps it in a list, with the number of its entries.

use std::cell::RefCell;

use crate::handle::Slot;
use crate::object::Obj;
use crate::thread::Thread;

pub(crate) struct ListedLocks {
    /// An object that compiled code has entered once. It joins the others when the VM looks for it.
    pub newest: Slot,
    /// Innermost last.
    others: RefCell<Vec<(Slot, u32)>>,
}

impl Default for ListedLocks {
    fn default() -> Self {
        Self { newest: Slot::null(), others: RefCell::default() }
    }
}

impl ListedLocks {
    pub fn for_each_root(&self, visit: &mut dyn FnMut(&Slot)) {
        visit(&self.newest);
        self.others.borrow().iter().for_each(|entry| visit(&entry.0));
    }

    pub fn clear(&self) {
        self.newest.set(None);
        self.others.borrow_mut().clear();
    }
}

/// Lends the list that has the object, and its place there. A continuation that is not a virtual thread locks as the
/// thread that runs it, so it looks in that one's list too.
#[inline]
fn find<R>(thread: &Thread, object: Obj, body: impl FnOnce(&mut Vec<(Slot, u32)>, usize) -> R) -> Option<R> {
    if thread.listed_locks.newest.raw() == Some(object.raw()) {
        thread.listed_locks.newest.set(None);
        add(thread, object, 1);
    }
    let mut list = thread.listed_locks.others.borrow_mut();
    match list.iter().rposition(|entry| entry.0.raw() == Some(object.raw())) {
        Some(index) => Some(body(&mut list, index)),
        None => find(locks_as(thread)?, object, body),
    }
}

fn locks_as(thread: &Thread) -> Option<&'static Thread> {
    thread.parent().filter(|parent| parent.lock_word == thread.lock_word)
}

/// Whether any lock that the thread's word holds may move to its list, which must outlast the lock.
pub(crate) fn suits(thread: &Thread) -> bool {
    locks_as(thread).is_none()
}

#[inline]
pub(crate) fn add(thread: &Thread, object: Obj, entries: u32) {
    let slot = Slot::null();
    slot.set(Some(object));
    thread.listed_locks.others.borrow_mut().push((slot, entries));
}

pub(crate) fn has(thread: &Thread, object: Obj) -> bool {
    find(thread, object, |_, _| ()).is_some()
}

pub(crate) fn entries(thread: &Thread, object: Obj) -> Option<u32> {
    find(thread, object, |list, index| list[index].1)
}

pub(crate) fn reenter(thread: &Thread, object: Obj) -> bool {
    find(thread, object, |list, index| list[index].1 += 1).is_some()
}

/// Undoes one entry, the last with `unlock`. False if the thread has none, or if that fails.
#[inline]
pub(crate) fn leave(thread: &Thread, object: Obj, unlock: impl FnOnce() -> bool) -> bool {
    let has_left = find(thread, object, |list, index| match list[index].1 {
        1 => unlock().then(|| list.remove(index)).is_some(),
        _ => {
            list[index].1 -= 1;
            true
        }
    });
    has_left == Some(true)
}

/// Forgets the object, and gives the number of entries.
pub(crate) fn take(thread: &Thread, object: Obj) -> Option<u32> {
    find(thread, object, |list, index| list.remove(index).1)
}
