//! Nests (JVMS 5.4.4).

use peaberry_runtime::{ClassRef, Mutator, Throws};

use super::pool_class;
use crate::{Exception, describe, exception};

/// A class whose claim to a nest does not hold is its own host. Only running out of stack or memory throws.
pub fn nest_host(thread: &mut Mutator, class: ClassRef) -> Throws<ClassRef> {
    if let Some(host) = class.nest_host.get() {
        return Ok(host);
    }
    let host = claimed_host(thread, class)?.unwrap_or(class);
    class.nest_host.set(Some(host));
    Ok(host)
}

/// The inner error says why the claim does not hold.
pub(super) fn claimed_host(thread: &mut Mutator, class: ClassRef) -> Throws<Result<ClassRef, String>> {
    let Some(index) = class.file().and_then(|file| file.attributes.nest_host(&file.pool)).filter(|_| !class.is_hidden)
    else {
        return Ok(Ok(class));
    };
    let host = match pool_class(thread, &class.pool, index) {
        Ok(host) => host,
        Err(thrown) if Exception::VirtualMachineError.is_pending(thread) => return Err(thrown),
        Err(thrown) => {
            let name = class.constants().class_name(index).map(ToString::to_string).unwrap_or_default();
            let error = exception::caught(thread, thrown);
            return Ok(Err(format!("Nest host resolution of {class} with host {name} failed: {error}")));
        }
    };
    let lists_it = host.file().is_some_and(|file| {
        file.attributes.nest_members(&file.pool).iter().any(|member| file.pool.class_name(member) == Some(class.name))
    });
    let reason = match (host.shares_package_with(class), lists_it) {
        _ if host.is_array() => "host is not an instance class",
        (true, true) => return Ok(Ok(host)),
        (true, false) => "current type is not listed as a nest member",
        (false, _) => "types are in different packages",
    };
    let (own, theirs) = (describe::loader(thread, class.loader()), describe::loader(thread, host.loader()));
    Ok(Err(format!("Type {class} (loader: {own}) is not a nest member of type {host} (loader: {theirs}): {reason}")))
}
