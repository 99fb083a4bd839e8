//! What a collection starts from.

use crate::Thread;
use crate::handle::Slot;
use crate::heap::Pending;
use crate::monitor::Monitors;

pub(super) struct Roots<'a> {
    pub threads: &'a [&'static Thread],
    pub monitors: &'a Monitors,
    pub pending: &'a Pending,
}

impl Roots<'_> {
    /// Those that change too often to be remembered, and so are visited by every collection.
    pub fn for_each_transient(&self, visit: &mut dyn FnMut(&Slot)) {
        let threads = self.threads.iter().flat_map(|thread| thread.with_mounted());
        threads.for_each(|thread| thread.for_each_root(visit));
        self.monitors.for_each_root(visit);
    }
}
