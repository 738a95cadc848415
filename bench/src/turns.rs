//! Lets several runs take turns on one core, so that a noisy machine slows them all alike.

use anyhow::Result;
use std::time::Duration;

/// Calls `run` on each of `runners` at once, and returns the results in their order.
pub fn in_turns<T: Send, R: Send>(
    runners: &mut [T],
    run: impl Fn(&mut T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    std::thread::scope(|scope| {
        let start = |runner| scope.spawn(|| system::join_turns(0).and_then(|()| run(runner)));
        let threads: Vec<_> = runners.iter_mut().map(start).collect();
        threads.into_iter().map(|thread| thread.join().expect("a run does not panic")).collect()
    })
}

pub(crate) use system::{join_turns, thread_time};

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod system {
    use super::{Duration, Result};
    use anyhow::ensure;
    use std::{io, mem};

    /// Long beside the time that caches take to refill, and short beside changes in the noise.
    /// Linux before 6.12 keeps to its own few milliseconds.
    const TURN: Duration = Duration::from_millis(20);

    /// Moves the thread with this `id`, or the caller for 0, to the first core that it may use.
    pub fn join_turns(id: libc::pid_t) -> Result<()> {
        // SAFETY: both structures are plain numbers, and each call is given the size of its own.
        let has_joined = unsafe {
            let (mut allowed, mut chosen) = mem::zeroed::<(libc::cpu_set_t, libc::cpu_set_t)>();
            libc::sched_getaffinity(0, size_of_val(&allowed), &mut allowed);
            let core =
                (0..libc::CPU_SETSIZE as usize).find(|&core| libc::CPU_ISSET(core, &allowed));
            libc::CPU_SET(core.unwrap_or(0), &mut chosen);
            let policy = libc::sched_attr {
                size: size_of::<libc::sched_attr>() as u32,
                sched_nice: libc::getpriority(libc::PRIO_PROCESS, 0),
                sched_runtime: TURN.as_nanos() as u64,
                ..mem::zeroed()
            };
            libc::sched_setaffinity(id, size_of_val(&chosen), &chosen) == 0
                && libc::syscall(libc::SYS_sched_setattr, id, &policy, 0) == 0
        };
        ensure!(has_joined, "cannot keep a thread to one core: {}", io::Error::last_os_error());
        Ok(())
    }

    /// Returns the CPU time that this thread has used.
    pub fn thread_time() -> Duration {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the pointer is valid.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}

/// Tests run programs here too, but nothing is timed.
#[cfg(not(target_os = "linux"))]
mod system {
    use super::{Duration, Result};

    pub fn join_turns(_: i32) -> Result<()> {
        anyhow::bail!("run times can only be measured on Linux")
    }

    pub fn thread_time() -> Duration {
        Duration::ZERO
    }
}
