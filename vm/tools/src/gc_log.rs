//! `-Xlog:gc*`, in the words that tools know from HotSpot's collectors.

use std::time::Duration;

use peaberry_runtime::collection::{Collection, ConcurrentPhase, Kind};
use peaberry_runtime::events::Listener;
use peaberry_vm::vm;

pub(crate) struct GcLog;

fn milliseconds(time: Duration) -> String {
    format!("{:.3}ms", time.as_secs_f64() * 1e3)
}

impl Listener for GcLog {
    fn collected(&self, &Collection { kind, ordinal, cause, start, end, before, after, work, .. }: &Collection) {
        let (heap, phases, log) = (&vm().options.gc_heap_log, &vm().options.gc_phases_log, &vm().options.gc_log);
        if phases.is_enabled() {
            let (serial, shared) = (milliseconds((end - start).saturating_sub(work.shared)), milliseconds(work.shared));
            phases.line(format_args!(
                "GC({ordinal})   Serial: {serial}, shared by up to {} threads: {shared}",
                work.workers
            ));
            phases.line(format_args!(
                "GC({ordinal})   Dirty cards: {}, promoted: {}K, evacuated regions: {}, tenuring threshold: {}",
                work.dirty_cards,
                work.promoted >> 10,
                work.evacuated_regions,
                work.tenuring_threshold
            ));
        }
        if heap.is_enabled() {
            for (name, sizes) in [
                ("DefNew", [before.young_used, after.young_used, after.young_committed]),
                ("Tenured", [before.old_used, after.old_used, after.old_committed]),
            ] {
                let [before, after, committed] = sizes.map(|bytes| bytes >> 10);
                heap.line(format_args!("GC({ordinal}) {name}: {before}K->{after}K({committed}K)"));
            }
        }
        if log.is_enabled() {
            let name = match kind {
                Kind::Young => format!("Young ({})", cause.name()),
                Kind::Remark => "Remark".into(),
                Kind::Full => format!("Full ({})", cause.name()),
            };
            let sizes = format!("{}M->{}M({}M)", before.used() >> 20, after.used() >> 20, after.committed() >> 20);
            log.line(format_args!("GC({ordinal}) Pause {name} {sizes} {}", milliseconds(end - start)));
        }
    }

    fn phase_ended(&self, ConcurrentPhase { ordinal, name, time }: &ConcurrentPhase) {
        if vm().options.gc_log.is_enabled() {
            vm().options.gc_log.line(format_args!("GC({ordinal}) Concurrent {name} {}", milliseconds(*time)));
        }
    }
}
