//! Deriving a class from a class file (JVMS 5.3.5).

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use peaberry_classfile::{ClassFile, FormatError, FormatErrorKind, FormatOptions, Mutf8, descriptor};
use peaberry_options::{Verification, VmOptions};
use peaberry_runtime::class::{ClassBytes, Contention, Definition};
use peaberry_runtime::collection::Cause;
use peaberry_runtime::events::{Loading, Purpose, Transformed};
use peaberry_runtime::loader::{LoaderKind, package_name};
use peaberry_runtime::{Class, ClassRef, Domain, Handle, Loader, Mutator, Thrown, Throws, events, metaspace};

use super::{lock_creation, log, mirror, package_access, supertypes};
use crate::cache::checks::Record;
use crate::exception::Failure;
use crate::known::{CLASS_LOADER, KnownMethod};
use crate::linking::{access, constraints};
use crate::{Exception, describe, exception, vm};

/// The module image's pages are released each time so many classes have been defined.
const RELEASE_PERIOD: u64 = 512;

/// The list is not what keeps classes alive here, but tools read it.
static ADD_CLASS: KnownMethod = CLASS_LOADER.method("addClass", "(Ljava/lang/Class;)V");

pub struct Request<'a> {
    pub loader: &'static Loader,
    /// In internal form. A hidden class takes this name; any other must have it.
    pub name: Option<&'a Mutf8>,
    pub bytes: ClassBytes,
    pub protection_domain: Option<Handle<'a>>,
    pub source: Option<&'a str>,
    pub hidden: Option<Hidden<'a>>,
}

#[derive(Clone, Copy)]
pub struct Hidden<'a> {
    pub nest_host: Option<ClassRef>,
    /// Whether it stays loaded for as long as its loader does.
    pub is_strong: bool,
    pub trusts_annotations: bool,
    pub class_data: Option<Handle<'a>>,
    /// Whether the VM has written it. It has no stack maps, and its pool may make sense only once it is filled in.
    pub is_spun: bool,
}

enum Outcome {
    Defined(ClassRef),
    Exists(ClassRef),
    Refused(Failure),
}

/// Returns the mirror, which is all that keeps a hidden class loaded.
pub fn define<'s>(thread: &mut Mutator<'s>, request: Request) -> Throws<Handle<'s>> {
    let loader = request.loader;
    match derive(thread, request)? {
        Outcome::Defined(class) => Ok(thread.mirror_of(class)),
        Outcome::Exists(class) => {
            let (loader, kind, place) =
                (describe::loader(thread, loader), describe::kind(class), describe::place_with_parent(thread, class));
            throw!(thread, LinkageError, "loader {loader} attempted duplicate {kind} definition for {class}. ({place})")
        }
        Outcome::Refused(failure) => Err(failure.raise(thread)),
    }
}

/// For the boot loader, in which threads race to define a class.
pub(super) fn define_or_find(thread: &mut Mutator, request: Request) -> Throws<ClassRef> {
    match derive(thread, request)? {
        Outcome::Defined(class) | Outcome::Exists(class) => Ok(class),
        Outcome::Refused(failure) => Err(failure.raise(thread)),
    }
}

impl Request<'_> {
    fn is_spun(&self) -> bool {
        self.hidden.is_some_and(|hidden| hidden.is_spun)
    }

    /// Whether the class is the JDK's own, and so is neither format-checked nor verified.
    fn is_trusted(&self) -> bool {
        let is_of_jdk = |source: &str| source.starts_with("jrt:/java.") || source.starts_with("jrt:/jdk.");
        match vm().options.verification {
            _ if self.is_spun() => true,
            Verification::None => true,
            Verification::Remote if self.loader.kind == LoaderKind::Custom => false,
            Verification::Remote if self.loader.is_boot() && self.hidden.is_some() => true,
            Verification::Remote => self.source.is_some_and(is_of_jdk),
            Verification::All => false,
        }
    }

    fn parse(&self, thread: &mut Mutator, bytes: &'static [u8]) -> Throws<(ClassFile<'static>, Record)> {
        let options = FormatOptions {
            class_name: self.name.filter(|_| self.hidden.is_none()),
            release: vm().jdk.release,
            preview: vm().options.enable_preview,
        };
        let is_sound = self.is_spun() || (self.is_trusted() && vm().options.verification != Verification::None);
        let (record, is_known) =
            if is_sound || self.hidden.is_some() { Default::default() } else { Record::of(thread, bytes) };
        let is_as_named = |file: &ClassFile| is_sound || options.class_name.is_none_or(|name| name == file.name());
        let unchecked = (is_sound || (is_known && !vm().options.verifies_cache)).then(|| ClassFile::parse(bytes));
        let parsed = unchecked.filter(|it| it.as_ref().map_or(true, is_as_named));
        let parsed = parsed.unwrap_or_else(|| ClassFile::parse_checked(bytes, &options));
        let file = parsed.map_err(|error| raise_format_error(thread, error))?;
        if !is_known {
            record.note_well_formed();
        }
        let name = self.name.unwrap_or(file.name());
        if name.starts_with(b"java/") && !self.loader.is_privileged() {
            throw!(
                thread,
                SecurityException,
                "Prohibited package name: {}",
                descriptor::external_name(package_name(name))
            );
        }
        Ok((file, record))
    }

    fn domain(&self) -> &'static Domain {
        let own = self.loader.domain();
        match self.hidden {
            Some(hidden) if !hidden.is_strong || (hidden.trusts_annotations && !own.trusts_annotations()) => {
                let domain = Domain::for_hidden_class(self.loader, hidden.trusts_annotations);
                if hidden.is_strong {
                    own.depend_on(domain);
                }
                domain
            }
            _ => own,
        }
    }
}

fn raise_format_error(thread: &mut Mutator, FormatError { kind, message }: FormatError) -> Thrown {
    let exception = match kind {
        FormatErrorKind::ClassFormat => Exception::ClassFormatError,
        FormatErrorKind::UnsupportedClassVersion => Exception::UnsupportedClassVersionError,
        FormatErrorKind::NoClassDefFound => Exception::NoClassDefFoundError,
    };
    Failure(exception, message).raise(thread)
}

/// Shows a class file to the agents. Gives what is to be parsed and, if that differs, what a retransformation starts from.
pub(crate) fn transform(thread: &mut Mutator, file: &Loading) -> (Option<Vec<u8>>, Option<ClassBytes>) {
    let mut transformed = Transformed::default();
    events::announce(|listener| listener.class_loading(thread, file, &mut transformed));
    match transformed {
        Transformed { once, repeatably: None } => (once, None),
        Transformed { once, repeatably } => (repeatably, Some(once.unwrap_or_else(|| file.bytes.into()).into())),
    }
}

pub(crate) fn make_room(thread: &mut Mutator) -> Throws<()> {
    if metaspace::is_full() {
        vm().heap.collect_concurrently(thread, Cause::Metadata);
    } else if metaspace::wants_unloading() {
        vm().heap.begin_cycle(thread, Cause::Metadata);
    }
    if metaspace::is_full() {
        vm().heap.collect(thread, Cause::MetadataLastResort);
    }
    if metaspace::is_full() { Err(exception::out_of_memory(thread, "Metaspace")) } else { Ok(()) }
}

fn derive(thread: &mut Mutator, mut request: Request) -> Throws<Outcome> {
    if !request.loader.is_boot() || request.hidden.is_some() {
        make_room(thread)?;
    }
    let (since, mut bytes) = (Instant::now(), std::mem::take(&mut request.bytes));
    let Request { loader, name, protection_domain, .. } = request;
    let loading = Loading { loader, name, protection_domain, bytes: &bytes, purpose: Purpose::Definition };
    let (transformed, mut untransformed) =
        if request.hidden.is_none() { transform(thread, &loading) } else { (None, None) };
    let is_transformed = transformed.is_some();
    if let Some(transformed) = transformed {
        // What an agent has made is not the JDK's own, and so is checked.
        (bytes, request.source) = (transformed.into(), Some("an agent's transformer"));
    }
    // SAFETY: the class keeps `bytes`, whose contents never move, for as long as it keeps what borrows from them.
    let (mut file, mut record) = request.parse(thread, unsafe { &*std::ptr::from_ref::<[u8]>(&bytes) })?;
    let (superclass, interfaces) = supertypes::load(thread, request.loader, &file, request.hidden.is_some())?;
    let extend = |file: &ClassFile, bytes: &[u8]| {
        superclass.and_then(|parent| events::listeners().find_map(|it| it.class_extending(file, bytes, parent)))
    };
    if let Some(extended) = extend(&file, &bytes) {
        let again = untransformed.as_ref().and_then(|first| extend(&ClassFile::parse(first).ok()?, first));
        let extended = ClassBytes::from(extended);
        // SAFETY: as above.
        (file, record) = request.parse(thread, unsafe { &*std::ptr::from_ref::<[u8]>(&extended) })?;
        (bytes, untransformed) = (extended, again.map(ClassBytes::from));
    }
    for &parent in interfaces.iter().chain(&superclass) {
        package_access::check_domain(thread, loader, protection_domain, loader, parent)?;
    }
    let hidden_name = request.hidden.map(|_| request.name.unwrap_or(file.name()).to_owned());

    let creating = lock_creation(thread);
    if let Some(class) = request.loader.find(file.name()).filter(|_| request.hidden.is_none()) {
        return Ok(Outcome::Exists(class));
    }
    let domain = request.domain();
    let is_trusted =
        request.is_trusted() || superclass.is_some_and(|class| access::is_accessor(thread, request.loader, class));
    let VmOptions { contended, restrict_contended, contended_padding: padding, finalization, .. } = vm().options;
    let contention =
        (contended && (!restrict_contended || domain.trusts_annotations())).then_some(Contention { padding });
    let class = Class::derive(Definition {
        file,
        bytes,
        untransformed,
        domain,
        hidden_name,
        superclass,
        interfaces,
        is_trusted,
        is_transformed,
        contention,
        finalization,
    });
    *class.verification.lock() = record.0;
    domain.pinned(|| {
        if let Some(hidden) = request.hidden {
            class.nest_host.set(Some(hidden.nest_host.unwrap_or(class)));
            hidden.nest_host.into_iter().for_each(|host| domain.depend_on(host.domain));
        }
        mirror::create(thread, class, request.protection_domain, request.hidden.and_then(|hidden| hidden.class_data))?;
        events::announce(|listener| listener.class_derived(thread, class));
        if let Err(failure) = publish(thread, class, &request) {
            return Ok(Outcome::Refused(failure));
        }
        drop(creating);
        events::announce(|listener| listener.class_defined(thread, class, since));
        if let Some(object) = loader.object.handle(thread).filter(|_| !class.is_hidden) {
            ADD_CLASS.call::<()>(thread, &[object.into(), class.into()])?;
        }
        Ok(Outcome::Defined(class))
    })
}

fn publish(thread: &Mutator, class: ClassRef, request: &Request) -> Result<(), Failure> {
    if !class.is_trusted {
        supertypes::check(thread, class)?;
    }
    if !class.is_hidden {
        constraints::record(thread, request.loader, class)?;
    }
    static DEFINED: AtomicU64 = AtomicU64::new(0);
    if DEFINED.fetch_add(1, Ordering::Relaxed) % RELEASE_PERIOD == RELEASE_PERIOD - 1 {
        vm().image.release_pages();
    }
    log::note_loaded(class, request.source);
    Ok(())
}
