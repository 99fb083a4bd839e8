//! `-Xlog:gc*`, in the words that tools know from HotSpot's collectors.

use std::time::Duration;

use peaberry_options::VmOptions;
use peaberry_runtime::collection::{Collection, ConcurrentPhase, Kind};
use peaberry_runtime::events::Listener;
use peaberry_vm::vm;

pub(crate) struct GcLog;

fn milliseconds(time: Duration) -> String {
    format!("{:.3}ms", time.as_secs_f64() * 1e3)
}

impl Listener for GcLog {
    fn collected(&self, &Collection { kind, ordinal, cause, start, end, before, after, work, .. }: &Collection) {
        let VmOptions { gc_log, gc_start_log, gc_heap_log, gc_stats_log, .. } = &vm().options;
        if ![gc_log, gc_start_log, gc_heap_log, gc_stats_log].iter().any(|log| log.is_enabled()) {
            return;
        }
        let name = match kind {
            Kind::Young => format!("Young ({})", cause.name()),
            Kind::Remark => "Remark".into(),
            Kind::Full => format!("Full ({})", cause.name()),
        };
        // Only its end shows what kind a pause is.
        gc_start_log.line(format_args!("GC({ordinal}) Pause {name}"));
        gc_stats_log.line(format_args!(
            "GC({ordinal}) Reaching safepoint: {}, serial: {}, shared by up to {} threads: {}, dirty cards: {}, promoted: {}K, \
             evacuated regions: {}, tenuring threshold: {}",
            milliseconds(vm().threads.time_to_stop()),
milliseconds((end - start).saturating_sub(work.shared)),
            work.workers,
            milliseconds(work.shared),
            work.dirty_cards,
            work.promoted >> 10,
            work.evacuated_regions,
            work.tenuring_threshold
        ));
        for (generation, sizes) in [
            ("DefNew", [before.young_used, after.young_used, after.young_committed]),
            ("Tenured", [before.old_used, after.old_used, after.old_committed]),
        ] {
            let [before, after, committed] = sizes.map(|bytes| bytes >> 10);
            gc_heap_log.line(format_args!("GC({ordinal}) {generation}: {before}K->{after}K({committed}K)"));
        }
        let sizes = format!("{}M->{}M({}M)", before.used() >> 20, after.used() >> 20, after.committed() >> 20);
        gc_log.line(format_args!("GC({ordinal}) Pause {name} {sizes} {}", milliseconds(end - start)));
    }

    fn cycle_advanced(&self, ConcurrentPhase { ordinal, name, time }: &ConcurrentPhase) {
        let time = time.map(|time| format!(" {}", milliseconds(time))).unwrap_or_default();
        vm().options.gc_log.line(format_args!("GC({ordinal}) Concurrent {name}{time}"));
    }
}
