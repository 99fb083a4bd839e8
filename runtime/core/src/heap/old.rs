//! The old generation: regions of objects with holes between them, and the bitmaps that describe them.
//!
//! Nothing is written to a hole, and a dead object is never read again, so its class may go at once.

use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};

use parking_lot::Mutex;
use peaberry_platform::memory::{HUGE_PAGE, Reservation};

use super::bitmap::{self, WORD, Words};
use super::free::FreeSpace;
use crate::cards;
use crate::object::Raw;

/// The unit in which memory is swept, evacuated and given back.
pub(super) const REGION: usize = HUGE_PAGE;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub(super) enum Role {
    Free,
    InUse,
    /// Its objects that are not marked are dead.
    Unswept,
    /// It is to be evacuated, so the references to it are remembered and its holes stay empty.
    Candidate,
    /// This minor collection moves its objects out.
    Evacuating,
}

pub(super) struct Old {
    pub space: Reservation,
    /// The first word of each object.
    pub starts: Words,
    /// Every word of each object that marking has reached.
    pub marks: Words,
    roles: Box<[AtomicU8]>,
    /// For each region, the object that reaches into it from below, or zero.
    covering: Box<[AtomicUsize]>,
    pub(super) free: Mutex<FreeSpace>,
}

impl Old {
    pub fn new(space: Reservation) -> io::Result<Self> {
        let (range, regions) = (space.start()..space.end(), (space.end() - space.start()) / REGION);
        Ok(Self {
            space,
            starts: Words::new(range.clone())?,
            marks: Words::new(range)?,
            roles: (0..regions).map(|_| AtomicU8::new(Role::Free as u8)).collect(),
            covering: (0..=regions).map(|_| AtomicUsize::new(0)).collect(),
            free: Mutex::new(FreeSpace::new(space.start())),
        })
    }

    /// The number of the region that has this address.
    #[inline(always)]
    pub fn index(&self, address: usize) -> usize {
        address.wrapping_sub(self.space.start()) / REGION
    }

    /// An address outside the generation counts as free.
    #[inline(always)]
    pub fn role(&self, address: usize) -> Role {
        let role = self.roles.get(self.index(address)).map_or(Role::Free as u8, |role| role.load(Acquire));
        // SAFETY: only roles are stored.
        unsafe { std::mem::transmute::<u8, Role>(role) }
    }

    pub fn set_role(&self, region: usize, role: Role) {
        self.roles[self.index(region)].store(role as u8, Release);
    }

    /// The end of the last region in use.
    pub fn extent(&self) -> usize {
        let committed = self.index(self.free.lock().committed);
        let last = self.roles[..committed].iter().rposition(|role| role.load(Relaxed) != Role::Free as u8);
        self.space.start() + last.map_or(0, |last| last + 1) * REGION
    }

    /// The starts of the regions in use.
    pub fn regions(&self) -> impl Iterator<Item = usize> + Send {
        (self.space.start()..self.extent()).step_by(REGION).filter(|&region| self.role(region) != Role::Free)
    }

    pub fn covering(&self, region: usize) -> Option<Raw> {
        Some(self.covering[self.index(region)].load(Acquire)).filter(|&address| address != 0).map(Raw::at)
    }

    pub fn set_covering(&self, region: usize, object: Option<Raw>) {
        self.covering[self.index(region)].store(Raw::to_bits(object) as usize, Release);
    }

    /// Lets walks find an object, which must have its header.
    pub fn adopt(&self, object: Raw) {
        let (start, end) = (object.address(), object.address() + object.size());
        ((start + 1).next_multiple_of(REGION)..end).step_by(REGION).for_each(|at| self.set_covering(at, Some(object)));
        self.starts.word(start).fetch_or(Words::bit(start), Release);
    }

    #[inline(always)]
    fn starts_on(&self, card: usize, only_marked: bool) -> u64 {
        let starts = self.starts.word(card).load(Acquire);
        if only_marked { starts & self.marks.word(card).load(Relaxed) } else { starts }
    }

    /// Whether an object that is not known to be dead starts here.
    pub fn has_object_at(&self, address: usize) -> bool {
        let role = self.role(address);
        role != Role::Free && self.starts_on(address, role == Role::Unswept) & Words::bit(address) != 0
    }

    /// The objects that start in a region.
    pub fn objects_in(&self, region: usize) -> impl Iterator<Item = Raw> {
        let only_marked = self.role(region) == Role::Unswept;
        let on = move |card| bitmap::addresses(card, self.starts_on(card, only_marked));
        (region..region + REGION).step_by(cards::BYTES).flat_map(on).map(Raw::at)
    }

    pub fn objects(&self) -> impl Iterator<Item = Raw> {
        self.regions().flat_map(|region| self.objects_in(region))
    }

    /// The last object that starts on some cards.
    pub fn last_object_in(&self, cards: Range<usize>, only_marked: bool) -> Option<Raw> {
        cards.step_by(cards::BYTES).rev().find_map(|card| {
            let highest = self.starts_on(card, only_marked).checked_ilog2()?;
            Some(Raw::at(card + highest as usize * WORD))
        })
    }
}

/// Finds the objects on cards. That is quickest in the order of their addresses.
pub(super) struct CardWalk<'h> {
    old: &'h Old,
    only_marked: bool,
    /// The end of the last card, and the last object that starts before that.
    position: usize,
    last: Option<Raw>,
}

impl<'h> CardWalk<'h> {
    pub fn new(old: &'h Old, only_marked: bool) -> Self {
        Self { old, only_marked, position: 0, last: None }
    }

    #[inline(always)]
    pub fn for_each_on(&mut self, card: usize, mut visit: impl FnMut(Raw)) {
        let only_marked = self.only_marked || self.old.role(card) == Role::Unswept;
        let starts = self.old.starts_on(card, only_marked);
        if starts & 1 == 0 {
            self.last = self.object_before(card, only_marked);
            self.last.filter(|object| object.address() + object.size() > card).into_iter().for_each(&mut visit);
        }
        for object in bitmap::addresses(card, starts).map(Raw::at) {
            self.last = Some(object);
            visit(object);
        }
        self.position = card + cards::BYTES;
    }

    fn object_before(&self, card: usize, only_marked: bool) -> Option<Raw> {
        let (old, region) = (self.old, card / REGION * REGION);
        if (region + 1..=card).contains(&self.position) {
            return old.last_object_in(self.position..card, only_marked).or(self.last);
        }
        let is_valid = |object: &Raw| {
            (!only_marked || old.marks.contains(region)) && old.role(object.address()) != Role::Evacuating
        };
        old.last_object_in(region..card, only_marked).or_else(|| old.covering(region).filter(is_valid))
    }
}
