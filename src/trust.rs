//! A folder may be a stranger's clone: its risky settings count only after `kb trust`.

use anyhow::{Result, bail};

use crate::root::Root;

/// Fails, naming `kb trust`, unless the folder's settings are as last approved. `reason` says what needs them.
pub fn require(_root: &Root, reason: &str) -> Result<()> {
    bail!("{reason}; run `kb trust`")
}
