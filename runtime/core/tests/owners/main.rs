//! The heap, the monitors and the threads without a VM around them, against simple models. Every run is seeded.

mod bodies;
mod collector;
mod machine;
mod monitors;
mod safepoints;
