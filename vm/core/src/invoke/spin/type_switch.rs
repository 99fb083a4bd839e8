//! `SwitchBootstraps.typeSwitch` over classes: the first label, from a given one on, of which the value is an instance.

use peaberry_classfile::BasicType::{Int, Reference};
use peaberry_classfile::opcode::*;
use peaberry_runtime::body::LinkedCall;
use peaberry_runtime::{Mutator, Throws};

use super::Site;
use super::spinner::{FORCE_INLINE, Spinner};
use crate::known::{KnownClass, KnownMethod};

static OBJECTS: KnownClass = KnownClass::new("java/util/Objects");
static CHECK_INDEX: KnownMethod = OBJECTS.method("checkIndex", "(II)I");

/// Branches reach no further.
const MOST_LABELS: usize = 1000;
const MOST_LABELS_IN_LINE: usize = 24;

pub(super) fn link(thread: &mut Mutator, site: &Site) -> Throws<Option<LinkedCall>> {
    let count = site.arguments.len();
    if site.descriptor != "(Ljava/lang/Object;I)I" || count > MOST_LABELS {
        return Ok(None);
    }
    site.types(thread)?;
    let mut spinner = Spinner::new("java/lang/invoke/TypeSwitch");
    spinner.begin(2, 2);
    spinner.load(Int, 1).int(count as i32 + 1).call(CHECK_INDEX.get(thread)?).op(POP);
    spinner.load(Reference, 0).branch(IFNONNULL, "0").int(-1).op(IRETURN).label("0");
    for nth in 0..count {
        let (Some(label), next) = (site.class(thread, nth)?, (nth + 1).to_string()) else { return Ok(None) };
        spinner.load(Int, 1).int(nth as i32).branch(IF_ICMPGT, &next);
        spinner.load(Reference, 0).with_class(INSTANCEOF, label).branch(IFEQ, &next);
        spinner.int(nth as i32).op(IRETURN).label(&next);
    }
    spinner.int(count as i32).op(IRETURN);
    let annotations: &[_] = if count <= MOST_LABELS_IN_LINE { &[FORCE_INLINE] } else { &[] };
    spinner.link(thread, site.pool, "typeSwitch", site.descriptor, annotations).map(Some)
}
