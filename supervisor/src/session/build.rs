//! Builds the sandbox that a context asks for.

use anyhow::{anyhow, bail, ensure};
use cordon_guard::Context;
use cordon_limits::{Enclosure, Resource};
use cordon_plan::{Layout, Relocation, Warden};
use cordon_policy::config::{Backend, Config, DEFAULT_PIDS, KernelLayer, Limits, Size};
use cordon_shim::{Access, Content, MIN_LANDLOCK_ABI, Mount, Nascent, Plan, Sandbox, Source, Stage, landlock_abi};
use rustix::process::{geteuid, getrlimit};

use super::enforced::Enforced;
use super::obstacle::Machine;

/// How often the build starts over because files moved under it.
pub const ATTEMPTS: usize = 8;
/// Less than these does not hold the sandbox itself.
const LEAST_MEMORY: Size = Size(8 << 20);
const LEAST_TMP: Size = Size(1 << 20);

/// PID 1, which gets its namespaces ready while the plan is made.
pub struct Begun {
    nascent: Nascent,
    enclosure: Enclosure,
}

pub struct Built {
    pub sandbox: Sandbox,
    pub enclosure: Enclosure,
    /// There is one only without namespaces.
    pub relocation: Option<Relocation>,
    /// There is none for a command that is not confined.
    pub warden: Option<Warden>,
    pub enforced: Enforced,
}

pub fn has_namespaces(config: &Config) -> bool {
    !config.sandbox.without.contains(&KernelLayer::Namespaces)
}

/// There is no `config` for a command that is not confined.
pub fn begin(config: Option<&Config>) -> anyhow::Result<Begun> {
    config.map(check).transpose()?;
    explained(config.map_or_else(|| Enclosure::none(false), |config| enclose(config, has_namespaces(config))))
}

/// Unless the kernel `counts` the sandbox's processes by itself, the default cap takes a cgroup.
fn enclose(config: &Config, counts: bool) -> Result<(Nascent, Enclosure), cordon_limits::Error> {
    let (limits, backend, namespaces) = (&config.limits, config.sandbox.backend, has_namespaces(config));
    let is_uncapped = !counts && limits.pids.is_none() && backend == Backend::Native;
    let capped = is_uncapped.then(|| Enclosure::with_default(limits, default_pids(), namespaces)).flatten();
    capped.map_or_else(|| Enclosure::start(limits, backend, namespaces), Ok)
}

/// On a small machine, the user's other processes need their share.
fn default_pids() -> u32 {
    let share = getrlimit(rustix::process::Resource::Nproc).current.and_then(|all| u32::try_from(all / 2).ok());
    DEFAULT_PIDS.min(share.unwrap_or(u32::MAX))
}

fn explained(started: Result<(Nascent, Enclosure), cordon_limits::Error>) -> anyhow::Result<Begun> {
    match started {
        Ok((nascent, enclosure)) => Ok(Begun { nascent, enclosure }),
        Err(cordon_limits::Error::Sandbox(error)) => Err(with_remedy(error)),
        Err(error) => Err(error.into()),
    }
}

/// Refuses settings that no machine could honour.
fn check(config: &Config) -> anyhow::Result<()> {
    let (Limits { memory, tmp, .. }, sandbox) = (&config.limits, &config.sandbox);
    for (flag, size, least) in [("--memory", memory, LEAST_MEMORY), ("--tmp-size", tmp, LEAST_TMP)] {
        if let Some(size) = size.filter(|size| *size < least) {
            bail!("{flag} is {size}, and nothing starts in under {least}; write it with its unit, like 512M or 2G");
        }
    }
    if has_namespaces(config) {
        return Ok(());
    }
    ensure!(
        !sandbox.without.contains(&KernelLayer::Landlock),
        "without both namespaces and Landlock, nothing would keep a command from any file; keep one of them"
    );
    ensure!(
        sandbox.accept_unprotected_workspace,
        "without namespaces, a command can read and change every file in the workspace, .env and git hooks included; \
         the user can see all that is lost with `cordon doctor --without namespaces`, and accept it with \
         `sandbox: {{acceptUnprotectedWorkspace: true}}` in {}",
        cordon_guard::context::user_file()?.display()
    );
    for (flag, is_set) in [("--rootfs", sandbox.rootfs.is_some()), ("--tmp-size", tmp.is_some())] {
        ensure!(!is_set, "cannot enforce {flag} without namespaces; leave out one of the two");
    }
    Ok(())
}

/// For a command that the user let out, or that is in a sandbox already. It still leaves no process behind.
pub fn unconfined(Begun { nascent, enclosure }: Begun) -> anyhow::Result<Built> {
    let sandbox = nascent.build(&Plan::default())?;
    Ok(Built { sandbox, enclosure, relocation: None, warden: None, enforced: Enforced::default() })
}

/// The calling process must still have one thread, since PID 1 may have to be started again.
pub fn confined(mut begun: Begun, context: &Context) -> anyhow::Result<Built> {
    let config = &context.config;
    let (namespaces, landlock) = (has_namespaces(config), landlock(config)?);
    let mut warden = Warden::new(cordon_guard::known::scope(context)?)?;
    let relocation = (!namespaces).then(|| Relocation::new(&warden)).transpose()?;
    let mut layout = Layout { config, landlock, shift: namespaces };
    for attempt in 1.. {
        let (mut plan, covers) = (layout.plan(&mut warden)?, warden.missing());
        plan.covers.extend(covers.iter().cloned());
        relocation.iter().for_each(|relocation| relocation.amend(&mut plan));
        let enforced = limit(&mut plan, config, &begun.enclosure)?;
        match begun.nascent.build(&plan) {
            Ok(sandbox) => {
                warden.confirm(&covers);
                return Ok(Built { sandbox, enclosure: begun.enclosure, relocation, warden: Some(warden), enforced });
            }
            Err(error) if error.stage == Stage::Shift && layout.shift => layout.shift = false,
            Err(error) if error.stage == Stage::Moved && attempt < ATTEMPTS => warden.refresh(),
            Err(error) => return Err(with_remedy(error)),
        }
        begun = explained(enclose(config, layout.shift))?;
    }
    unreachable!("the attempts are bounded")
}

/// Adds the limits that need no cgroup, and a view of those that have one.
fn limit(plan: &mut Plan, config: &Config, enclosure: &Enclosure) -> anyhow::Result<Enforced> {
    let (limits, namespaces) = (&config.limits, has_namespaces(config));
    let stays_root = plan.shift.is_none() && geteuid().is_root();
    let pids = limits.pids.map_or_else(default_pids, Into::into);
    // The kernel counts processes for each user namespace, but lets the real root off. PID 1 is one more.
    plan.processes = (namespaces && !stays_root && !enclosure.holds(Resource::Pids)).then_some(u64::from(pids) + 1);
    let caps_pids = plan.processes.is_some() || enclosure.holds(Resource::Pids);
    ensure!(
        caps_pids || limits.pids.is_none(),
        "cannot enforce --pids for root here, with no cgroup to write; run Cordon as another user, or leave out --pids"
    );
    let memory = rustix::system::sysinfo();
    let half = memory.totalram * u64::from(memory.mem_unit) / 2;
    plan.scratch_bytes = namespaces.then(|| limits.tmp.map_or(half, |size| size.0.min(half)));
    for (target, folder) in enclosure.views() {
        let content = Content::Bind(Source { path: folder.into(), owned: false }, Access::Read);
        plan.mounts.push(Mount { target: target.into(), content });
    }
    Ok(Enforced {
        namespaces,
        landlock_abi: plan.landlock,
        seccomp: true,
        stays_root,
        cgroup: enclosure.mechanism(),
        memory_bytes: limits.memory.map(|size| size.0),
        pids: caps_pids.then_some(pids),
        cpus: limits.cpus.map(|cpus| cpus.get()),
        tmp_bytes: plan.scratch_bytes,
    })
}

fn landlock(config: &Config) -> anyhow::Result<Option<u8>> {
    if config.sandbox.without.contains(&KernelLayer::Landlock) {
        return Ok(None);
    }
    match landlock_abi().min(config.sandbox.landlock_abi.unwrap_or(u8::MAX)) {
        abi if abi >= MIN_LANDLOCK_ABI => Ok(Some(abi)),
        abi => Err(Machine::here().landlock_obstacle(abi).into()),
    }
}

fn with_remedy(error: cordon_shim::Error) -> anyhow::Error {
    match (error.stage, Machine::here().obstacle(&error)) {
        (Stage::Moved, _) => anyhow!("{error}; protected files keep moving, so try again when they are at rest"),
        (_, Some(obstacle)) => anyhow!(obstacle).context(error),
        (_, None) => error.into(),
    }
}
