//! Builds the sandbox that a context asks for.

use anyhow::{anyhow, bail};
use cordon_guard::Context;
use cordon_plan::{Layout, Warden};
use cordon_policy::config::{Backend, Config, KernelLayer};
use cordon_shim::{MIN_LANDLOCK_ABI, Nascent, Plan, Sandbox, Stage, landlock_abi};
use serde::{Deserialize, Serialize};

/// How often the build starts over because files moved under it.
pub const ATTEMPTS: usize = 8;

/// The kernel layers that hold a command.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Enforced {
    pub namespaces: bool,
    pub landlock_abi: Option<u8>,
    pub seccomp: bool,
}

pub struct Built {
    pub sandbox: Sandbox,
    /// There is none for a command that is not confined.
    pub warden: Option<Warden>,
    pub enforced: Enforced,
}

pub fn has_namespaces(config: &Config) -> bool {
    !config.sandbox.without.contains(&KernelLayer::Namespaces)
}

/// Starts PID 1, which gets its namespaces ready while the plan is made.
pub fn begin(namespaces: bool) -> anyhow::Result<Nascent> {
    Nascent::start(namespaces).map_err(with_remedy)
}

/// For a command that the user let out, or that is in a sandbox already. It still leaves no process behind.
pub fn unconfined(nascent: Nascent) -> anyhow::Result<Built> {
    Ok(Built { sandbox: nascent.build(&Plan::default())?, warden: None, enforced: Enforced::default() })
}

/// The calling process must still have one thread, since PID 1 may have to be started again.
pub fn confined(mut nascent: Nascent, context: &Context) -> anyhow::Result<Built> {
    let config = &context.config;
    let enforced = Enforced { namespaces: has_namespaces(config), landlock_abi: landlock(config)?, seccomp: true };
    if config.sandbox.backend == Backend::Systemd || !enforced.namespaces {
        bail!("this build of Cordon has only the native backend, with namespaces");
    }
    let mut warden = Warden::new(cordon_guard::known::scope(context)?)?;
    let mut layout = Layout { config, landlock: enforced.landlock_abi, shift: enforced.namespaces };
    for attempt in 1.. {
        let (mut plan, covers) = (layout.plan(&mut warden)?, warden.missing());
        plan.covers.extend(covers.iter().cloned());
        match nascent.build(&plan) {
            Ok(sandbox) => {
                warden.confirm(&covers);
                return Ok(Built { sandbox, warden: Some(warden), enforced });
            }
            Err(error) if error.stage == Stage::Shift && layout.shift => layout.shift = false,
            Err(error) if error.stage == Stage::Moved && attempt < ATTEMPTS => warden.refresh(),
            Err(error) => return Err(with_remedy(error)),
        }
        nascent = begin(enforced.namespaces)?;
    }
    unreachable!("the attempts are bounded")
}

fn landlock(config: &Config) -> anyhow::Result<Option<u8>> {
    if config.sandbox.without.contains(&KernelLayer::Landlock) {
        return Ok(None);
    }
    match landlock_abi().min(config.sandbox.landlock_abi.unwrap_or(u8::MAX)) {
        abi if abi >= MIN_LANDLOCK_ABI => Ok(Some(abi)),
        _ => bail!(
            "this kernel has no usable Landlock; use Linux 6.1 or later with `landlock` in its `lsm=` boot option, \
             or accept less protection with --without landlock"
        ),
    }
}

fn with_remedy(error: cordon_shim::Error) -> anyhow::Error {
    match error.stage {
        Stage::Moved => anyhow!("{error}; protected files keep moving, so try again when they are at rest"),
        _ => anyhow!("{error}; `cordon doctor` names the cause and the fix"),
    }
}
