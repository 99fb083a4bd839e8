//! What a call that compiled code has not inlined meets there.

use std::sync::atomic::AtomicU32;
use std::time::Instant;

use parking_lot::Mutex;

use crate::{BodyRef, ClassRef, MethodRef};

/// It belongs to the compiled body, whichever body the call was inlined from, and serves each of its compilations.
pub struct CallProbe {
    /// Not zero while the code is to report its calls.
    pub armed: AtomicU32,
    pub root: BodyRef,
    pub state: Mutex<ProbeState>,
}

#[derive(Default)]
pub struct ProbeState {
    /// The method of a call that dispatches. Only the code that reports keeps it loaded.
    pub resolved: Option<MethodRef>,
    /// The addresses of the classes that the compiler has made up its mind about.
    pub considered: Vec<u32>,
    pub samples: Receivers,
    /// When sampling began or, while it is not armed, ended.
    pub since: Option<Instant>,
    /// How many periods of sampling have found nothing.
    pub vain_periods: u32,
    /// What the compiler is to go by.
    pub found: Option<Receivers>,
    pub has_deoptimised: bool,
}

/// The four most frequent classes, held weakly.
#[derive(Clone, Default)]
pub struct Receivers {
    rows: [(Option<ClassRef>, u32); 4],
    /// How many calls there were, of these classes or not.
    pub calls: u32,
}

impl Receivers {
    #[inline]
    pub fn record(&mut self, class: Option<ClassRef>) {
        self.calls += 1;
        if let Some(row) = self.rows.iter_mut().find(|row| row.0 == class && class.is_some()) {
            row.1 += 1;
        } else if let Some(rarest) = self.rows.iter_mut().min_by_key(|row| row.1)
            && rarest.1 <= self.calls / 16
            && class.is_some()
        {
            *rarest = (class, 1);
        }
    }

    pub fn classes(&self) -> impl Iterator<Item = (ClassRef, u32)> {
        self.rows.iter().filter_map(|&(class, count)| Some((class?, count)))
    }

    pub fn others(&self) -> u32 {
        self.calls - self.rows.iter().map(|row| row.1).sum::<u32>()
    }
}

impl CallProbe {
    pub(super) fn forget_unloading(&self) {
        let ProbeState { samples, found, .. } = &mut *self.state.lock();
        let rows = found.iter_mut().chain([samples]).flat_map(|receivers| &mut receivers.rows);
        rows.filter(|row| row.0.is_some_and(|class| class.domain.is_unloading())).for_each(|row| *row = (None, 0));
    }
}
