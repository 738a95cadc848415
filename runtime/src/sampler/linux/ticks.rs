//! Divides the timer's ticks into computing and waiting.
//!
//! A signal cannot be delivered during a call such as `fsync`. The kernel then sends one when the
//! call returns, with the number of ticks that it stands for. The thread's CPU time tells how much
//! of that was spent computing.

use crate::registers::SystemCall;
use std::cell::Cell;
use std::time::Duration;

/// Time off the CPU that no tick has accounted for is carried over, up to this many ticks, so that
/// waits shorter than a tick get their share.
const MAX_CARRY: i64 = 2;

/// Times are in nanoseconds.
pub(super) struct Ticks {
    interval: i64,
    cpu_time: Cell<i64>,
    carry: Cell<i64>,
}

impl Ticks {
    pub fn new(interval: Duration, cpu_time: i64) -> Self {
        Self { interval: interval.as_nanos() as i64, cpu_time: cpu_time.into(), carry: 0.into() }
    }

    pub fn length(&self, ticks: usize) -> u64 {
        ticks as u64 * self.interval.cast_unsigned()
    }

    /// Goes on after a pause, as if the last tick had been at this `cpu_time`.
    pub fn restart(&self, cpu_time: i64) {
        self.cpu_time.set(cpu_time);
        self.carry.set(0);
    }

    /// Returns how many of `ticks` were spent computing, and how many waiting. Those in which the
    /// thread was stopped or preempted, outside any system call, are neither.
    pub fn divide(&self, ticks: i64, cpu_time: i64, call: SystemCall) -> [usize; 2] {
        let on_cpu = cpu_time - self.cpu_time.replace(cpu_time);
        let off_cpu = self.carry.get() + ticks * self.interval - on_cpu;
        let rounded = (off_cpu + self.interval / 2) / self.interval;
        let idle = match call {
            SystemCall::Interrupted => ticks,
            SystemCall::Returned => rounded.clamp(0, ticks),
            SystemCall::None => rounded.clamp(0, ticks - 1),
        };
        let most = MAX_CARRY * self.interval;
        self.carry.set((off_cpu - idle * self.interval).clamp(-most, most));
        [ticks - idle, if call == SystemCall::None { 0 } else { idle }].map(|ticks| ticks as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_divided_by_the_cpu_time_in_them() {
        let ticks = Ticks::new(Duration::from_nanos(100), 0);
        assert_eq!(ticks.divide(1, 100, SystemCall::None), [1, 0]);
        assert_eq!(ticks.divide(10, 400, SystemCall::Returned), [3, 7], "a write, and its flush");
        assert_eq!(ticks.divide(5, 900, SystemCall::None), [5, 0], "a long page fault");
        assert_eq!(ticks.divide(50, 1000, SystemCall::None), [1, 0], "the process was stopped");
        assert_eq!(ticks.divide(1, 1000, SystemCall::Interrupted), [0, 1]);

        let short_calls =
            (1..=100).map(|tick| ticks.divide(1, 1000 + 70 * tick, SystemCall::Returned));
        assert_eq!(short_calls.map(|[_, waiting]| waiting).sum::<usize>(), 30);
    }
}
