//! `jmethodID`s. One is the address of a method or, with its low bit set, of a body that redefinition has made
//! obsolete. An agent may keep one after its class has gone, so each is looked up before it is used.

use std::collections::BTreeMap;

use parking_lot::RwLock;
use peaberry_runtime::class::Declaration;
use peaberry_runtime::space::Low;
use peaberry_runtime::{BodyRef, ClassRef, JavaFrame, MethodRef};

#[derive(Clone, Copy)]
enum Named {
    /// Methods that lie side by side.
    Methods(ClassRef, &'static [peaberry_runtime::Method]),
    Obsolete(BodyRef),
}

/// By the first id.
static KNOWN: RwLock<BTreeMap<usize, Named>> = RwLock::new(BTreeMap::new());

#[derive(Clone, Copy)]
pub struct MethodId {
    pub method: MethodRef,
    pub declaration: Declaration,
    pub is_obsolete: bool,
}

/// For a class that is new, or has been redefined.
pub fn enrol(class: ClassRef) {
    let added = (class.methods.len()..).map_while(|index| class.method_at(index)).map(std::slice::from_ref);
    let runs = added.chain([class.methods]).filter(|methods| !methods.is_empty());
    KNOWN.write().extend(runs.map(|methods| (of(&methods[0]), Named::Methods(class, methods))));
}

pub fn forget_unloading() {
    KNOWN.write().retain(|_, named| match named {
        Named::Methods(class, _) => !class.domain.is_unloading(),
        Named::Obsolete(body) => !body.method.holder().domain.is_unloading(),
    });
}

pub fn of(method: MethodRef) -> usize {
    method.address() as usize
}

/// The id of what a frame runs, and its `jlocation`.
pub fn of_frame(frame: JavaFrame) -> (usize, i64) {
    let obsolete = frame.at.map(|at| at.0).filter(|body| body.is_obsolete()).map(|body| {
        let id = body.address() as usize | 1;
        if KNOWN.write().insert(id, Named::Obsolete(body)).is_none() {
            body.pool.keep_for_good();
        }
        id
    });
    (obsolete.unwrap_or(of(frame.method)), frame.original_bci().map_or(-1, i64::from))
}

/// Only while running.
pub fn find(id: usize) -> Option<MethodId> {
    let (first, named) = KNOWN.read().range(..=id).next_back().map(|(&first, &named)| (first, named))?;
    match named {
        Named::Obsolete(body) => {
            (id == first).then(|| MethodId { method: body.method, declaration: body.declaration(), is_obsolete: true })
        }
        Named::Methods(_, methods) => {
            let method =
                methods.get((id - first) / size_of::<peaberry_runtime::Method>()).filter(|&method| of(method) == id)?;
            Some(MethodId { method, declaration: method.declaration(), is_obsolete: false })
        }
    }
}
