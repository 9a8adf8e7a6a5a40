//! Notes and a progress bar on standard error.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use foretide::{Note, Observer};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::Global;

/// A task that has been silent this long gives the bar up to another. Quicker jobs show no bar at all.
const PATIENCE: Duration = Duration::from_millis(150);

/// Shows a bar if standard error is a terminal, and clears it when dropped.
pub(crate) struct Progress<'a> {
    global: &'a Global,
    bar: ProgressBar,
    /// The task on show, and when it last reported. Several run at once, and the bar should not flicker among them.
    shown: Mutex<(String, Instant)>,
}

impl Global {
    pub(crate) fn progress(&self) -> Progress<'_> {
        let style = ProgressStyle::with_template("{msg:>14} {bar:32} {percent:>3}%").expect("the template is valid");
        let bar = if self.quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
        Progress { global: self, bar, shown: Mutex::new((String::new(), Instant::now())) }
    }
}

impl Observer for Progress<'_> {
    fn note(&self, note: &str) {
        self.bar.suspend(|| self.global.note(note));
    }

    fn report(&self, note: &Note) {
        self.bar.suspend(|| self.global.report(note));
    }

    fn detail(&self, note: &Note) {
        if self.global.verbose {
            self.report(note);
        }
    }

    fn progress(&self, task: &str, done: usize, total: usize) {
        let Ok(mut shown) = self.shown.try_lock() else { return };
        if self.bar.is_hidden() || (shown.0 != task && shown.1.elapsed() < PATIENCE) {
            return;
        }
        if shown.0 != task {
            task.clone_into(&mut shown.0);
            self.bar.set_message(task.to_owned());
        }
        shown.1 = Instant::now();
        self.bar.update(|state| {
            state.set_len(total as u64);
            state.set_pos(done as u64);
        });
    }
}
