//! `java.security.AccessController` before JDK 24: the protection domains on the stack.

use peaberry_runtime::class::Reference;
use peaberry_runtime::frame::{PhysicalFrame, Stack};
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj, Throws};
use peaberry_vm::conventions::is_privileged_entry;
use peaberry_vm::known::{KnownClass, KnownField, THREAD};
use peaberry_vm::loading::mirror;
use peaberry_vm::objects;

static PROTECTION_DOMAIN: KnownClass = KnownClass::new("java/security/ProtectionDomain");
static CONTEXT: KnownClass = KnownClass::new("java/security/AccessControlContext");
static DOMAINS: KnownField<Reference> = CONTEXT.field("context");
static PRIVILEGED_CONTEXT: KnownField<Reference> = CONTEXT.field("privilegedContext");
static IS_PRIVILEGED: KnownField<u8> = CONTEXT.field("isPrivileged");
static IS_AUTHORIZED: KnownField<u8> = CONTEXT.field("isAuthorized");
static INHERITED_CONTEXT: KnownField<Reference> = THREAD.field("inheritedAccessControlContext");

builtins! {
    "java/security/AccessController" {
        "getProtectionDomain" => |thread: &'s Mutator, class: ClassRef| mirror::protection_domain(thread, class),
        "ensureMaterializedForStackWalk" => |_: &Mutator, _: Option<Obj>| (),
        "getStackAccessControlContext" => stack_context,
        "getInheritedAccessControlContext" => |thread: &'s Mutator| INHERITED_CONTEXT.get(thread.current()?),
    }
}

fn stack_context<'s>(thread: &mut Mutator<'s>) -> Throws<Option<Handle<'s>>> {
    let mut domains = Vec::<Handle>::new();
    let mut add = |class| match mirror::protection_domain(thread, class) {
        Some(domain) if domains.last().is_none_or(|last| last.obj(thread) != domain) => {
            domains.push(thread.handle(domain))
        }
        _ => {}
    };
    let (mut is_privileged, mut privileged_context) = (false, None);
    for frame in Stack::of(thread).physical_frames() {
        match frame {
            PhysicalFrame::Interpreted(frame, method) if is_privileged_entry(method) => {
                // SAFETY: these are the parameters `context` and `caller`, which the method keeps alive to its end.
                let [context, caller] =
                    [1, 2].map(|local| unsafe { Obj::from_bits(thread, *frame.registers.add(local)) });
                caller.map(Obj::mirrored_class).into_iter().for_each(&mut add);
                (is_privileged, privileged_context) = (true, context.map(|context| thread.handle(context)));
                break;
            }
            PhysicalFrame::Interpreted(_, method) => add(method.holder()),
            PhysicalFrame::Compiled(frame) => frame.java_frames().for_each(|frame| add(frame.method.holder())),
        }
    }
    if domains.is_empty() && is_privileged && privileged_context.is_none() {
        return Ok(None);
    }
    let context = CONTEXT.instantiate(thread)?;
    if !domains.is_empty() {
        DOMAINS.set(context, Some(objects::array_of(thread, PROTECTION_DOMAIN.get(), &domains)?));
    }
    PRIVILEGED_CONTEXT.set(context, privileged_context);
    IS_PRIVILEGED.set(context, is_privileged.into());
    IS_AUTHORIZED.set(context, 1);
    Ok(Some(context))
}
