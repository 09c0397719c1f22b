//! What all connections of one sandbox share.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use cordon_policy::config::Network;
use socket2::{Domain, Socket, Type};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::{Decision, Event, Supervisor, Via, dial, limits, transparent};

pub struct Gate {
    pub supervisor: Arc<dyn Supervisor>,
    pub transparent: Mutex<transparent::State>,
    pub resolved: Mutex<dial::Resolved>,
    network: watch::Sender<Arc<Network>>,
    /// True once the sandbox has ended. Each task that may still have its data to deliver holds a receiver.
    closing: watch::Sender<bool>,
    slots: OnceLock<Arc<Semaphore>>,
    failures: Mutex<Failures>,
}

struct Failures {
    second: Instant,
    count: u64,
}

impl Failures {
    fn new() -> Self {
        Self { second: Instant::now(), count: 0 }
    }
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Gate {
    pub fn new(supervisor: Arc<dyn Supervisor>) -> Self {
        Self {
            supervisor,
            transparent: Mutex::default(),
            resolved: Mutex::default(),
            network: watch::Sender::default(),
            closing: watch::Sender::default(),
            slots: OnceLock::new(),
            failures: Mutex::new(Failures::new()),
        }
    }

    pub fn network(&self) -> Arc<Network> {
        self.network.borrow().clone()
    }

    pub fn set_network(&self, network: &Network) {
        if *self.network() != *network {
            self.network.send_replace(Arc::new(network.clone()));
        }
    }

    pub fn watch_network(&self) -> watch::Receiver<Arc<Network>> {
        self.network.subscribe()
    }

    /// A TCP socket in the sandbox's network, of the family of `address`.
    pub fn inside_socket(&self, address: SocketAddr) -> io::Result<Socket> {
        Ok(self.supervisor.socket(Domain::for_address(address).into(), Type::STREAM.into(), 0)?.into())
    }

    /// The right to one connection, if any is left.
    pub fn slot(&self) -> Option<OwnedSemaphorePermit> {
        self.slots.get_or_init(|| Arc::new(Semaphore::new(limits::connections()))).clone().try_acquire_owned().ok()
    }

    /// A sandbox can fail far faster than a log should grow, so failures are rationed.
    pub fn report(&self, event: Event) {
        if matches!(event.decision, Decision::Deny | Decision::Fail) {
            let mut failures = locked(&self.failures);
            if failures.second.elapsed() >= Duration::from_secs(1) {
                self.end_second(&mut failures);
            }
            failures.count += 1;
            if failures.count > limits::FAILURES {
                return;
            }
        }
        self.tell(event);
    }

    /// One event stands for the failures that got none.
    fn end_second(&self, failures: &mut Failures) {
        if let Some(skipped) = failures.count.checked_sub(limits::FAILURES + 1) {
            let event = Event::new(String::new(), None, Via::Direct, Decision::Fail);
            self.tell(Event { skipped, reason: Some("too-many-failures".to_owned()), ..event });
        }
        *failures = Failures::new();
    }

    fn tell(&self, event: Event) {
        if self.supervisor.event(event).is_err() {
            self.set_network(&Network::default());
        }
    }

    pub fn close(&self) {
        self.closing.send_replace(true);
    }

    /// Shutting down waits while this is held.
    pub fn hold(&self) -> Hold {
        Hold(self.closing.subscribe())
    }

    /// Ends when the sandbox has ended and nothing is held any more, or the time for that is up.
    pub async fn drained(&self) {
        self.hold().closing().await;
        let _ = tokio::time::timeout(limits::DRAIN_TIME, self.closing.closed()).await;
        self.end_second(&mut locked(&self.failures));
    }
}

pub struct Hold(watch::Receiver<bool>);

impl Hold {
    /// Ends when the sandbox has ended.
    pub async fn closing(&mut self) {
        let _ = self.0.wait_for(|closing| *closing).await;
    }
}
