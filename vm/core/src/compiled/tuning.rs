//! Every threshold of the tiering policy.
//!
//! Most methods of a program are warm rather than hot, and a quick compilation gets nearly all that there is to gain
//! from them at a third of the cost. Only those that stay hot are optimised. The queue serves the methods that run most
//! often, and drops those that have stopped running.

use std::time::Duration;

/// The interpreter consults the policy after this many calls. Calls do not poll, so it must stay short.
pub const CALL_PERIOD: u32 = 128;
/// The same for backward branches. A prime, so that nested loops take turns at it.
pub const LOOP_PERIOD: u32 = 1021;

/// A method's heat is its calls, plus its backward branches divided by this.
pub const ITERATIONS_PER_CALL: u32 = 8;
/// The heat at which a method is compiled quickly.
pub const HOT: u32 = 500;
/// The heat at which it is optimised. It is from the start if its loops have this many iterations for each call.
pub const VERY_HOT: u32 = 80_000;
pub const LONG_LOOPS: u32 = 200;
/// Code that was compiled quickly consults the policy after gaining this much heat.
pub const COMPILED_PERIOD: u32 = 2048;
/// The heat that a method must gain after losing its code or its place in the queue.
pub const REHEAT: u32 = 250;

/// Starting the compiler costs some milliseconds and 4 MB, which a short program never earns back. So it starts only
/// when methods that are hot already have run for this many periods.
pub const FIRST_REQUESTS: u32 = 400;

/// Stored code is looked for from this many on, which the smallest programs do not reach.
pub const FIRST_RECALLS: u32 = 16;
/// A method's is looked for after this many calls, and again each time that they have tripled.
pub const RECALL_CALLS: u32 = 2;
/// So many of its latest records are tried, for each tier.
pub const STORED_VERSIONS: usize = 4;

/// A loop is compiled for on-stack replacement when its method has taken this many backward branches,
pub const OSR_ITERATIONS: u32 = 40_000;
/// the last so many periods of them without being called again.
pub const OSR_PERIODS: u8 = 8;

/// The queue is served by rate: the heat gained in each millisecond of waiting, counting from this much,
pub const CREDIT: f32 = 16.0;
/// or from this much for a method whose code keeps trapping.
pub const TRAPPING_CREDIT: f32 = 2000.0;
/// Optimising saves less for each call than leaving the interpreter does, and costs more, so its rate is scaled by this.
pub const OPTIMISING_WORTH: f32 = 0.03;
/// A method is dropped if its rate is below this, after so many milliseconds.
pub const LEAST_RATE: f32 = 0.5;
pub const QUEUE_PATIENCE: f32 = 50.0;
/// Another compiler thread starts, if there is a processor for it, for each so many queued methods.
pub const TASKS_PER_THREAD: usize = 16;
pub const MOST_THREADS: usize = 6;
/// A compiler thread gives its memory back after a compilation that takes this long,
pub const LARGE_COMPILATION: Duration = Duration::from_millis(8);
/// and after waiting this long.
pub const IDLE: Duration = Duration::from_millis(500);

/// How often code of so many bytes may trap before it is compiled again. A trap costs about as much as compiling
/// a hundred bytes, and shows the interpreter a path that the next compilation should have.
pub fn tolerated_traps(size: usize) -> u32 {
    8 + (size / 128) as u32
}
/// Code is discarded without waiting for its successor when it has trapped so many times more than is tolerated.
pub const TRAP_PATIENCE: u32 = 3;
/// It is at once if the traps come less than this far apart.
pub const BURST_MICROSECONDS: u32 = 100;
/// Each trap out of a loop entered by on-stack replacement leaves native frames behind until the method returns.
pub const TOLERATED_OSR_TRAPS: u32 = 4;

/// An instruction that has trapped and is still not linked has usually failed to link, but may be just about to. So a
/// method is compiled again for its sake, up to this many times.
pub const LINKING_ATTEMPTS: u32 = 6;
/// After this many compilations a method is compiled without guesses,
pub const CAUTIOUS_COMPILATIONS: u32 = 24;
/// and after this many it is left to the interpreter.
pub const MOST_COMPILATIONS: u32 = 200;

/// A probe looks at what it has after each so many calls, and asks for a compilation after this many looks.
pub const PROBE_BATCH: u32 = 512;
pub const PROBE_BATCHES: u32 = 32;
/// They must come this close to each other, but for one pause.
pub const PROBE_INTERVAL: Duration = Duration::from_micros(3);
pub const PROBE_PATIENCE: Duration = Duration::from_millis(20);
/// A larger method is seldom inlined.
pub const PROBED_BYTECODE: usize = 250;
/// How long a probe rests the first time.
pub const PROBE_REST: Duration = Duration::from_secs(1);
/// Later compilations of a method have no probes.
pub const PROBED_COMPILATIONS: u32 = 12;
/// A call site that has changed its target this often under compiled code is called through. A dynamic language
/// relinks a site as it meets new types.
pub const MOST_RETARGETINGS: i32 = 4;

/// Class-hierarchy analysis gives up on a class with more subclasses than this.
pub const MOST_SUBCLASSES: usize = 1000;
/// Under `-XX:+DeoptimizeALot`, about one check in so many deoptimises.
pub const DEOPTIMISATION_PERIOD: i32 = 997;
