//! Heap sizes: what was asked for, and the defaults for the rest.

use crate::settings::{OBJECT_ALIGNMENTS, largest_heap};
use crate::{Error, Result, VmOptions};

const GRANULE: usize = 64 << 10;
const DEFAULT_PERCENTAGE: f64 = 25.0;
const MIN_HEAP_SIZE: usize = 2 << 20;
/// The default heap is not smaller than this, unless that would exceed `MinRAMPercentage`.
const SMALL_HEAP_SIZE: usize = 128 << 20;

pub(crate) struct HeapRequest {
    pub(crate) max: Option<usize>,
    pub(crate) initial: Option<usize>,
    pub(crate) nursery: Option<usize>,
    /// Stands in for the machine's memory.
    pub(crate) memory: Option<usize>,
    pub(crate) default_limit: Option<usize>,
    pub(crate) max_percentage: f64,
    /// Despite the option's name, this gives the maximum heap of a machine with little memory.
    pub(crate) min_percentage: f64,
    pub(crate) initial_percentage: Option<f64>,
}

impl Default for HeapRequest {
    fn default() -> Self {
        Self {
            max: None,
            initial: None,
            nursery: None,
            memory: None,
            default_limit: None,
            max_percentage: DEFAULT_PERCENTAGE,
            min_percentage: 50.0,
            initial_percentage: None,
        }
    }
}

impl HeapRequest {
    pub(crate) fn decide(&self, options: &mut VmOptions) -> Result<()> {
        let share =
            |percentage: f64| (self.memory.unwrap_or(options.machine.memory) as f64 * percentage / 100.0) as usize;
        let (initial, [.., widest]) = (self.initial.filter(|&size| size > 0), OBJECT_ALIGNMENTS);
        let max = self.max.unwrap_or_else(|| {
            let by_memory = match share(self.min_percentage) {
                small @ ..SMALL_HEAP_SIZE => small,
                _ => share(self.max_percentage).max(SMALL_HEAP_SIZE),
            };
            // A wider alignment costs memory, so it has to be asked for.
            let is_default = self.max_percentage == DEFAULT_PERCENTAGE;
            let largest = largest_heap(if is_default { options.object_alignment } else { widest });
            // The collector reserves up to twice the heap. Stacks, classes, code and libraries need address space too.
            let reachable = options.machine.address_space.map_or(largest, |limit| largest.min(limit / 4));
            by_memory
                .min(reachable)
                .min(self.default_limit.unwrap_or(usize::MAX))
                .max(MIN_HEAP_SIZE)
                .max(initial.unwrap_or(0))
        });
        // A thirty-second less is better than twice the alignment.
        let suits =
            |&alignment: &usize| alignment >= options.object_alignment && largest_heap(alignment) >= max - max / 32;
        let Some(alignment) = OBJECT_ALIGNMENTS.into_iter().find(suits) else {
            let (option, limit) = (if self.max.is_some() { "-Xmx" } else { "-Xms" }, widest << 2);
            return Err(Error(format!("{option}{}m is over the largest heap size supported, {limit}g", max >> 20)));
        };
        if max < MIN_HEAP_SIZE {
            return Err(Error(format!("Too small maximum heap: specify at least -Xmx{}m", MIN_HEAP_SIZE >> 20)));
        }
        if initial.is_some_and(|initial| initial > max) {
            return Err(Error("Initial heap size set to a larger value than the maximum heap size".into()));
        }
        let max = max.next_multiple_of(GRANULE).min(largest_heap(alignment));
        (options.max_heap_size, options.object_alignment) = (max, alignment);
        options.initial_heap_size = initial.or(self.initial_percentage.map(share)).map(|size| size.min(max));
        options.nursery_size = self.nursery.filter(|&size| size > 0).map(|size| size.clamp(GRANULE, max / 2));
        Ok(())
    }
}
