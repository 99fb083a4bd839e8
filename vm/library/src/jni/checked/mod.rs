//! `-Xcheck:jni`: a function table that checks each call before it is made. A wrong argument ends the process, and a
//! call at a wrong moment gets a warning. The messages are HotSpot's.

mod rules;

use std::sync::LazyLock;

use jni_sys::jobjectRefType;
use peaberry_classfile::BasicType;
use peaberry_platform::arch;
use peaberry_runtime::class::Shape;
use peaberry_runtime::{ClassRef, Mutator, Obj};
use peaberry_vm::known::{STRING, THROWABLE};
use peaberry_vm::{ending, threads};

use self::rules::{Argument, Moment, Rule, index};
use super::exceptions::{fail, say_with_stack};
use super::table::{
    Table, {self},
};
use super::{Env, Reference, Text, arrays, copies};

type Verdict<T = ()> = Result<T, String>;

pub(super) fn functions() -> &'static Table {
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        std::array::from_fn(
            |index| if table::functions()[index] == 0 { 0 } else { arch::inspected_entry::<Checks>(index) },
        )
    });
    &TABLE
}

struct Checks;

impl arch::Inspector for Checks {
    const COUNT: usize = size_of::<Table>() / size_of::<usize>();

    extern "C" fn inspect(index: usize, registers: &[u64; 6]) -> usize {
        inspect(index, registers)
    }
}

fn inspect(index: usize, registers: &[u64; 6]) -> usize {
    static RULES: LazyLock<Vec<Rule>> = LazyLock::new(rules::all);
    let Some(own) = threads::current() else {
        say!("FATAL ERROR in native method: Using JNIEnv in non-Java thread");
        ending::abort()
    };
    Env::of(own).run(|thread| {
        let (rule, arguments) = (&RULES[index], &registers[1..]);
        if Env::of(thread).0 as u64 != registers[0] {
            fail(thread, "Using JNIEnv in the wrong thread");
        }
        check_moment(thread, rule);
        let call = Call { thread, rule, first: arguments[0] };
        if let Err(message) = rule.arguments.iter().zip(arguments).try_for_each(|(&kind, &bits)| call.check(kind, bits))
        {
            fail(thread, &message);
        }
    });
    match index {
        _ if index == index!(GetPrimitiveArrayCritical) => enter_critical as *const () as usize,
        _ if index == index!(ReleasePrimitiveArrayCritical) => leave_critical as *const () as usize,
        _ => table::functions()[index],
    }
}

/// Lends a copy, whose guards show whether C code has stayed inside it.
extern "C" fn enter_critical(env: Env, array: Reference, is_copy: Option<&mut bool>) -> u64 {
    let copy = arrays::elements(env, array, is_copy);
    if copy != 0 {
        env.run(|thread| arrays::count_regions(thread, 1));
    }
    copy
}

unsafe extern "C" fn leave_critical(env: Env, array: Reference, copy: *mut u8, mode: i32) {
    // SAFETY: the copy has been checked.
    unsafe { arrays::release_elements(env, array, copy, mode) };
    env.run(|thread| arrays::count_regions(thread, -1));
}

fn check_moment(thread: &Mutator, rule: &'static Rule) {
    let warn = |what: &str| say_with_stack(thread, &format!("WARNING in native method: JNI call made {what}"));
    if thread.critical_regions.get() > 0 && !matches!(rule.moment, Moment::EntersCritical | Moment::LeavesCritical) {
        say!(
            "Warning: Calling other JNI functions in the scope of Get/ReleasePrimitiveArrayCritical or \
             Get/ReleaseStringCritical"
        );
    }
    let unchecked = &thread.unfinished().unchecked_call;
    match rule.moment {
        Moment::CleansUp | Moment::LeavesCritical => {}
        Moment::LooksForException => unchecked.set(None),
        moment => {
            if thread.pending_exception.is_set() {
                warn("with exception pending");
            }
            if let Some(name) = unchecked.replace((moment == Moment::CallsJava).then_some(&rule.name)) {
                warn(&format!("without checking exceptions when required to from {name}"));
            }
        }
    }
}

fn require(condition: bool, message: &str) -> Verdict {
    if condition { Ok(()) } else { Err(message.into()) }
}

/// The member at `address`, if the class declares or inherits it. C code may pass anything, so it is looked for first.
fn member<T>(class: ClassRef, members: fn(ClassRef) -> &'static [T], address: u64) -> Option<&'static T> {
    class.ancestry().chain(class.all_interfaces.iter().copied()).map(members).find_map(|members| {
        let offset = (address as usize).wrapping_sub(members.as_ptr().addr());
        members.get(offset / size_of::<T>()).filter(|_| offset.is_multiple_of(size_of::<T>()))
    })
}

struct Call<'a> {
    thread: &'a Mutator<'a>,
    rule: &'a Rule,
    first: u64,
}

impl Call<'_> {
    fn object(&self, bits: u64) -> Verdict<Option<Obj<'_>>> {
        // SAFETY: it is not followed unless it proves to be a reference.
        let reference = unsafe { Reference::from_bits(bits) };
        let is_valid = bits == 0 || !matches!(reference.verified_kind(self.thread), jobjectRefType::JNIInvalidRefType);
        require(is_valid, "Bad global or local ref passed to JNI").map(|()| reference.get(self.thread))
    }

    fn class(&self, bits: u64, may_be_primitive: bool) -> Verdict<ClassRef> {
        let mirror = self.object(bits)?.ok_or("Bad global or local ref passed to JNI")?;
        let class = (mirror.class().shape == Shape::Mirror).then(|| mirror.mirrored_class());
        let class = class.filter(|class| may_be_primitive || !class.is_primitive());
        Ok(class.ok_or("JNI received a class argument that is not a class")?)
    }

    fn element_type(&self, bits: u64) -> Verdict<BasicType> {
        let component = self.object(bits)?.and_then(|array| array.class().component);
        Ok(component.ok_or("Non-array passed to JNI array operations")?.basic_type)
    }

    /// The class in the first argument, or that of the object there.
    fn subject(&self) -> Verdict<ClassRef> {
        match self.rule.arguments[0] {
            Argument::Class => self.class(self.first, false),
            _ => Ok(self.object(self.first)?.ok_or("Null object passed to JNI")?.class()),
        }
    }

    fn check(&self, kind: Argument, bits: u64) -> Verdict {
        const NOT_THROWABLE: &str =
            "JNI Throw or ThrowNew received a class argument that is not a Throwable or Throwable subclass";
        const NOT_PRIMITIVE: &str = "Primitive type array expected but not received for JNI array operation";
        match kind {
            Argument::Unchecked => Ok(()),
            Argument::Object => self.object(bits).map(drop),
            Argument::Class => self.class(bits, false).map(drop),
            Argument::AnyClass => self.class(bits, true).map(drop),
            Argument::ThrowableClass => require(THROWABLE.is_supertype_of(self.class(bits, false)?), NOT_THROWABLE),
            Argument::Throwable => {
                require(self.object(bits)?.is_none_or(|it| THROWABLE.is_supertype_of(it.class())), NOT_THROWABLE)
            }
            Argument::ClassName => self.check_class_name(Text(bits as *const _, Default::default())),
            Argument::Text => require(
                self.object(bits)?.is_some_and(|text| STRING.is(text.class())),
                "JNI string operation received a non-string",
            ),
            Argument::Array => self.element_type(bits).map(drop),
            Argument::PrimitiveArray => require(self.element_type(bits)? != BasicType::Reference, NOT_PRIMITIVE),
            Argument::ArrayOf(wanted) => match (wanted, self.element_type(bits)?) {
                (wanted, given) if wanted == given => Ok(()),
                (BasicType::Reference, _) => {
                    Err("Object array expected but not received for JNI array operation".into())
                }
                (_, BasicType::Reference) => Err(NOT_PRIMITIVE.into()),
                _ => Err("Array element type mismatch in JNI".into()),
            },
            Argument::Deleted(wanted) => {
                self.object(bits)?;
                // SAFETY: it has just proved to be a reference.
                let given = unsafe { Reference::from_bits(bits) }.verified_kind(self.thread);
                let (kind, name) = (["", "local", "global", "weak global"][wanted as usize], &self.rule.name);
                require(
                    bits == 0 || given as u32 == wanted as u32,
                    &format!("Invalid {kind} JNI handle passed to {name}"),
                )
            }
            Argument::Method { is_static } => {
                let method = member(self.subject()?, |class| class.methods, bits);
                require(
                    method.is_some_and(|method| method.is_static() == is_static),
                    "Wrong object class or methodID passed to JNI call",
                )
            }
            Argument::Field { is_static, basic_type } => self.check_field(bits, is_static, basic_type),
            Argument::Copy => self.check_copy(bits),
        }
    }

    fn check_class_name(&self, name: Text) -> Verdict {
        name.get().ok_or("JNI received a null class name")?;
        let name = name.mutf8();
        if name.starts_with(b"L") && name.ends_with(b";") {
            let advice = "JNI FindClass received a bad class descriptor \"{}\".  A correct class descriptor has no leading \
                          \"L\" or trailing \";\".  Incorrect descriptors will not be accepted in future releases.";
            say_with_stack(
                self.thread,
                &format!("WARNING in native method: {}", advice.replace("{}", &name.to_str_lossy())),
            );
        }
        Ok(())
    }

    fn check_field(&self, id: u64, is_static: bool, basic_type: BasicType) -> Verdict {
        let (unknown, other_kind, kind) = match is_static {
            true => ("Wrong static field ID passed to JNI", "Non-static field ID passed to JNI", "static"),
            false => ("Wrong field ID passed to JNI", "Static field ID passed to JNI", "instance"),
        };
        let field = member(self.subject()?, |class| class.fields, id).ok_or(unknown)?;
        require(field.is_static() == is_static, other_kind)?;
        require(
            field.basic_type == basic_type,
            &format!("Field type ({kind}) mismatch in JNI get/set field operations"),
        )
    }

    fn check_copy(&self, copy: u64) -> Verdict {
        let array = self.object(self.first)?.filter(|object| object.class().is_array());
        let fits = |size| array.is_none_or(|array| size == array.length() << array.class().element_shift);
        let is_sound = (copy == 0 && array.is_none()) || copies::intact_size(copy as *const u8).is_some_and(fits);
        require(is_sound, &format!("{}: failed bounds check", self.rule.name))
    }
}
