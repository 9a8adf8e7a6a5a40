//! The streams, or the learners, by name.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use foretide_data::words::quote;
use tokio::sync::oneshot;

use crate::limits;
use crate::problem::{Problem, Result};
use crate::resource::Message;
use crate::resource::{Handle, Resource, Resources};
use crate::retries::Taken;
use crate::snapshot::encode_snapshot;
use crate::store::checksum;
use crate::threads::alone;
use crate::worker;

pub(crate) struct Registry<S: Resource> {
    resources: Arc<Resources>,
    handles: RwLock<BTreeMap<String, Arc<Handle<S>>>>,
    /// Held while one is created or deleted, which is too slow to do under the lock that every request takes.
    changing: Mutex<()>,
}

impl<S: Resource> Registry<S> {
    /// Starts all that are stored. Each loads on its own thread.
    pub(crate) fn open(resources: &Arc<Resources>) -> Result<Arc<Self>> {
        let mut handles = BTreeMap::new();
        for entry in resources.store.list(S::KIND)? {
            handles.insert(entry.name.clone(), worker::start(entry, resources.clone())?);
        }
        Ok(Arc::new(Self { resources: resources.clone(), handles: handles.into(), changing: Mutex::default() }))
    }

    pub(crate) fn get(&self, name: &str) -> Result<Arc<Handle<S>>> {
        let handle = self.handles.read().unwrap_or_else(PoisonError::into_inner).get(name).cloned();
        handle.ok_or_else(|| Problem::not_found(format!("there is no {} {}; create it with PUT", S::KIND, quote(name))))
    }

    pub(crate) fn all(&self) -> Vec<Arc<Handle<S>>> {
        self.handles.read().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }

    /// The status of each, by name, once all are loaded.
    pub(crate) async fn statuses(&self) -> Vec<S::Status> {
        let mut statuses = Vec::new();
        for handle in self.all() {
            statuses.push(handle.current_status().await);
        }
        statuses
    }

    /// Creates what `make` gives, and says whether it is new. One that exists is [adjusted](Resource::adjust).
    pub(crate) async fn create(
        self: &Arc<Self>,
        name: String,
        make: impl FnOnce() -> Result<S> + Send + 'static,
    ) -> Result<(bool, S::Status)> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        let starts_well = name.starts_with(|first: char| first.is_ascii_alphanumeric());
        if !starts_well || name.len() > limits::NAME || !name.bytes().all(is_allowed) {
            let rule = format!("a letter or digit, then up to {} of those, '-', '_' or '.'", limits::NAME - 1);
            return Err(Problem::invalid(format!("a name is {rule}, not {}", quote(&name))).in_field("name"));
        }
        let registry = self.clone();
        let (is_new, handle) = alone(move || registry.add(name, make)).await?;
        Ok((is_new, handle.current_status().await))
    }

    fn add(&self, name: String, make: impl FnOnce() -> Result<S>) -> Result<(bool, Arc<Handle<S>>)> {
        let wanted = make()?;
        let kind = S::KIND;
        let snapshot = encode_snapshot(&Taken::default(), &wanted);
        let changing = self.changing.lock().unwrap_or_else(PoisonError::into_inner);
        if let Ok(handle) = self.get(&name) {
            drop(changing);
            return handle.adjust(wanted, handle.entry.origin == checksum(&snapshot)).map(|()| (false, handle));
        }
        drop(wanted);
        limits::check(&format!("{kind}s"), self.all().len() + 1, limits::RESOURCES, "delete one first")?;
        let handle = worker::start(self.resources.store.create(kind, &name, &snapshot)?, self.resources.clone())?;
        tracing::info!(kind, subject = name, "created");
        self.handles.write().unwrap_or_else(PoisonError::into_inner).insert(name, handle.clone());
        Ok((true, handle))
    }

    pub(crate) async fn delete(self: &Arc<Self>, name: String) -> Result<()> {
        let registry = self.clone();
        let delete = move || {
            let _changing = registry.changing.lock().unwrap_or_else(PoisonError::into_inner);
            let handle = registry.get(&name)?;
            registry.resources.store.delete(handle.entry.id)?;
            registry.handles.write().unwrap_or_else(PoisonError::into_inner).remove(&name);
            tracing::info!(kind = S::KIND, subject = name, "deleted");
            _ = handle.inbox.send(Message::Stop(None));
            Ok(())
        };
        alone(delete).await
    }

    /// Lets each finish its queue and take a snapshot.
    pub(crate) async fn close(&self) {
        for handle in self.all() {
            let (waiter, stopped) = oneshot::channel();
            _ = handle.inbox.send(Message::Stop(Some(waiter)));
            _ = stopped.await;
        }
    }
}
