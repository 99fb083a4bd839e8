//! The VM's side of `java.lang.invoke`.
//!
//! Nearly all of that package is Java code. The VM asks it to link call sites and constants (`link`), resolves the
//! members that it names (`member`), and supplies the methods through which its lambda forms call (`intrinsic`). The
//! commonest sites and forms it links itself (`spin`).

mod intrinsic;
pub mod member;

mod resolve;
mod spin;

mod link;

pub use self::intrinsic::{entry, target};
pub use self::link::{link_call_site, link_polymorphic, resolve_constant};
pub use self::resolve::{Member, SymbolicReference};
pub use self::spin::{compile_form, stand_in};
