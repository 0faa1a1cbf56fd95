//! Calls to Slack's Web API.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use reqwest::{RequestBuilder, StatusCode};
use serde_json::Value;

use crate::config::team::{self, Slack};

const TIMEOUT: Duration = Duration::from_secs(15);
const ATTEMPTS: u32 = 4;
const LONGEST_WAIT_SECONDS: u64 = 60;

pub struct Api {
    http: reqwest::Client,
    base_url: String,
    is_loopback: bool,
    app_token: String,
    bot_token: String,
}

impl Api {
    pub fn new(settings: &Slack) -> Result<Self> {
        let is_loopback = team::is_loopback(&settings.base_url);
        ensure!(
            settings.base_url.scheme() == "https" || is_loopback,
            "`base_url` under [slack] would carry the tokens unencrypted; use https"
        );
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(TIMEOUT);
        Ok(Self {
            http: if is_loopback { http.no_proxy() } else { http }.build()?,
            base_url: settings.base_url.as_str().trim_end_matches('/').into(),
            is_loopback,
            app_token: team::secret(&settings.app_token_env, "`app_token_env` under [slack]")?,
            bot_token: team::secret(&settings.bot_token_env, "`bot_token_env` under [slack]")?,
        })
    }

    /// Good for one connection.
    pub async fn socket_url(&self) -> Result<String> {
        let reply = self.call("apps.connections.open", &self.app_token, |request| request.form(&[("", ""); 0])).await?;
        let url: url::Url = reply["url"].as_str().unwrap_or_default().parse().context("Slack named no socket")?;
        ensure!(url.scheme() == "wss" || (self.is_loopback && team::is_loopback(&url)), "the socket is not encrypted");
        Ok(url.into())
    }

    /// Methods that read take only forms.
    pub async fn read(&self, method: &str, arguments: &[(&str, &str)]) -> Result<Value> {
        self.call(method, &self.bot_token, |request| request.form(arguments)).await
    }

    pub async fn write(&self, method: &str, body: Value) -> Result<()> {
        let json =
            |request: RequestBuilder| request.header("content-type", "application/json; charset=utf-8").json(&body);
        self.call(method, &self.bot_token, json).await.map(drop)
    }

    /// Tries again only where Slack cannot have acted, so that nothing is posted twice.
    async fn call(&self, method: &str, token: &str, fill: impl Fn(RequestBuilder) -> RequestBuilder) -> Result<Value> {
        for _ in 0..ATTEMPTS {
            let request = fill(self.http.post(format!("{}/{method}", self.base_url)).bearer_auth(token));
            let response = request.send().await.with_context(|| format!("cannot reach Slack for {method}"))?;
            if response.status() == StatusCode::TOO_MANY_REQUESTS {
                let asked = response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.parse().ok());
                tokio::time::sleep(Duration::from_secs(asked.unwrap_or(1).min(LONGEST_WAIT_SECONDS))).await;
                continue;
            }
            let reply: Value = response.error_for_status()?.json().await?;
            let error = reply["error"].as_str().unwrap_or("no reason");
            ensure!(
                reply["ok"] == true,
                "Slack refused {method} ({error:.80}); check the tokens and scopes in docs/slack.md"
            );
            return Ok(reply);
        }
        bail!("Slack is still limiting {method} after {ATTEMPTS} tries")
    }
}
