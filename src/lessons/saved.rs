//! A JSON file of what people decided, in `.kb/state`: versioned, changed under a lock, and never wiped.

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::files;
use crate::root::Root;

pub trait Saved: Default + Serialize + DeserializeOwned {
    const FILE: &str;
    const FORMAT: u32;

    /// Empty if there is no file. A damaged one is an error, so that it is not written over.
    fn load(root: &Root) -> Result<Self> {
        let path = root.state_dir().join(Self::FILE);
        let Some(text) = files::read_text_if_present(&path)? else { return Ok(Self::default()) };
        let damaged = || format!("{} is damaged; mend it or move it away", path.display());
        let Versioned { format, content: Nothing {} } = serde_json::from_str(&text).with_context(damaged)?;
        ensure!(format == Self::FORMAT, "{} has format {format}, which needs another version of kb", path.display());
        serde_json::from_str(&text).with_context(damaged)
    }

    /// Blocks while another thread or process changes the file.
    fn change<T>(root: &Root, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        let path = root.state_dir().join(Self::FILE);
        root.prepare()?;
        let lock = std::fs::create_dir_all(root.state_dir())
            .and_then(|()| std::fs::File::options().create(true).append(true).open(path.with_extension("lock")))
            .with_context(|| format!("cannot write {}", path.display()))?;
        lock.lock()?;
        let mut content = Self::load(root)?;
        let outcome = change(&mut content);
        files::write_atomically(&path, &serde_json::to_vec_pretty(&Versioned { format: Self::FORMAT, content })?)?;
        Ok(outcome)
    }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Deserialize)]
struct Nothing {}
