//! `-verbose:gc`.

use peaberry_runtime::collection::Collection;
use peaberry_runtime::events::Listener;
use peaberry_vm::vm;

pub(crate) struct GcLog;

impl Listener for GcLog {
    fn collected(&self, &Collection { is_full, ordinal, cause, start, end, before, after, .. }: &Collection) {
        let log = &vm().options.gc_log;
        if log.is_enabled() {
            let (kind, cause, pause) = (if is_full { "Full" } else { "Young" }, cause.name(), end - start);
            let sizes = format!("{}M->{}M({}M)", before.used() >> 20, after.used() >> 20, after.committed() >> 20);
            log.line(format_args!("GC({ordinal}) Pause {kind} ({cause}) {sizes} {:.3}ms", pause.as_secs_f64() * 1e3));
        }
    }
}
