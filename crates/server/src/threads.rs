//! Where work runs, and how it is kept to `--threads` cores.
//!
//! Questions are answered on a pool of that many threads. Each stream's learning, and each fit, has one thread to
//! itself: no stream can hold up another, and no model depends on the machine's size. Long jobs among those sleep
//! whenever the process has used more than its share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use foretide::Observer;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use crate::problem::{Problem, Result, contained};

/// A long job runs for this long between looks at the process's use of CPU.
const SLICE: Duration = Duration::from_millis(20);
/// It sleeps no longer than this at a time, so that it ends even while questions take every core.
const LONGEST_SLEEP: Duration = Duration::from_millis(400);

pub(crate) struct Threads {
    count: usize,
    answering: ThreadPool,
    fits: Arc<Semaphore>,
}

fn pool(name: &'static str, count: usize) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(count).thread_name(move |_| name.to_owned()).build();
    pool.map_err(|cause| Problem::internal(format_args!("cannot start a thread: {cause}")))
}

/// Runs `work` on a new thread, to which the library's parallel loops then keep.
pub(crate) fn spawn_alone(name: &'static str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    // A dropped pool first finishes what it was given.
    pool(name, 1).map(|pool| pool.spawn(work))
}

/// Runs `work` as [`spawn_alone`] does, and waits for it. It goes on to its end even if the waiting is given up.
pub(crate) async fn alone<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, outcome) = oneshot::channel();
    spawn_alone("errand", move || _ = sender.send(contained(work)))?;
    outcome.await.map_err(Problem::internal)?
}

impl Threads {
    pub(crate) fn new(count: usize) -> Result<Self> {
        // One core is left to answer questions, if there are two.
        Ok(Self { count, answering: pool("answer", count)?, fits: Arc::new(Semaphore::new((count - 1).max(1))) })
    }

    pub(crate) async fn answer<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, outcome) = oneshot::channel();
        self.answering.spawn_fifo(move || {
            if !sender.is_closed() {
                _ = sender.send(contained(work));
            }
        });
        outcome.await.map_err(Problem::internal)?
    }

    /// Waits for the right to run a long fit.
    pub(crate) async fn turn_to_fit(&self) -> Option<OwnedSemaphorePermit> {
        self.fits.clone().acquire_owned().await.ok()
    }

    /// The observer of one job.
    pub(crate) fn pace(&self) -> Pace {
        Pace { cores: self.count as u32, is_cancelled: AtomicBool::new(false), mark: Mutex::new(None) }
    }
}

/// Slows a job down to the process's share of the CPU, and can cancel it.
pub(crate) struct Pace {
    cores: u32,
    is_cancelled: AtomicBool,
    mark: Mutex<Option<Mark>>,
}

/// The clocks when the job last looked, and when it will look again.
struct Mark {
    time: Instant,
    cpu: ProcessTime,
    next: Instant,
}

impl Pace {
    pub(crate) fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }
}

impl Observer for Pace {
    fn progress(&self, _: &str, _: usize, _: usize) {
        let mut mark = self.mark.lock().unwrap_or_else(PoisonError::into_inner);
        let time = Instant::now();
        let (due, cpu) = match &*mark {
            Some(mark) if time < mark.next => return,
            Some(mark) => (mark.time + mark.cpu.elapsed() / self.cores, ProcessTime::now()),
            None => (time, ProcessTime::now()),
        };
        // The CPU used so far is paid for at `due`. What others use during the sleep is counted the next time.
        let due = due.clamp(time, time + LONGEST_SLEEP);
        std::thread::sleep(due - time);
        *mark = Some(Mark { time: due, cpu, next: due + SLICE });
    }

    fn cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}
