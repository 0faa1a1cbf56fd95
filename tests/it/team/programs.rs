//! Other people's servers, run on loopback for the length of a test.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use crate::support::eventually;

pub struct Program(Child);

impl Program {
    /// Returns once it listens on `port`. `names` are what it is called on different systems.
    pub async fn start(names: &[&str], args: &[String], port: u16) -> Self {
        let find = |name: &&str| which::which(name).or_else(|_| which::which_in(name, Some("/usr/sbin"), "/")).ok();
        let program = names.iter().find_map(find).unwrap_or_else(|| {
            panic!("{} is missing; on Debian, apt-get install prometheus-alertmanager nginx-light", names[0])
        });
        let mut running = Self(Command::new(program).args(args).env_clear().stdin(Stdio::null()).spawn().unwrap());
        eventually("it listens", async || {
            assert_eq!(running.0.try_wait().unwrap(), None, "{} ended", names[0]);
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        })
        .await;
        running
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// The first block of that language on a page of docs/, so that what is tested is what people copy.
pub fn documented(page: &str, language: &str) -> String {
    let text = std::fs::read_to_string(format!("{}/docs/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    text.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap().to_owned()
}
