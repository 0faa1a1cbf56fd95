//! From the CLI's `stream-json` events to ours, and to the text of its answer.

use anyhow::{Result, bail, ensure};
use serde_json::Value;

use crate::answer::shortened;
use crate::engine::event::{Event, Observer, Usage};
use crate::engine::instructions::ANSWER_SKILL;

const OUR_TOOLS: &str = "mcp__kb__";

pub struct Output {
    observer: Observer,
    /// All since the last tool call. The `result` event would hold only the last part of a reply that was continued.
    written: String,
    /// The CLI's figure is a running total.
    cost_so_far: f64,
}

impl Output {
    pub fn new(observer: Observer) -> Self {
        Self { observer, written: String::new(), cost_so_far: 0.0 }
    }

    /// The answer, once this event ends it.
    pub fn take(&mut self, event: &Value) -> Result<Option<String>> {
        match (text(&event["type"]), text(&event["subtype"])) {
            ("system", "init") => check_set_up(event)?,
            ("system", "api_retry") => {
                (self.observer)(Event::Retry {
                    reason: format!("{} (status {})", text(&event["error"]), event["error_status"]),
                });
            }
            ("stream_event", _) if event["event"]["delta"]["type"] == "text_delta" => {
                (self.observer)(Event::Writing { text: text(&event["event"]["delta"]["text"]).to_owned() });
            }
            ("assistant" | "user", _) => {
                items(&event["message"]["content"])
                    .for_each(|block| self.take_block(block, event["type"] == "assistant"));
            }
            ("result", _) => return self.finish(event).map(Some),
            _ => {}
        }
        Ok(None)
    }

    fn take_block(&mut self, block: &Value, is_model_s: bool) {
        match text(&block["type"]) {
            "text" if is_model_s => self.written.push_str(text(&block["text"])),
            "tool_use" => {
                self.written.clear();
                let tool = text(&block["name"]).trim_start_matches(OUR_TOOLS).to_owned();
                (self.observer)(Event::Call {
                    id: text(&block["id"]).into(),
                    tool,
                    arguments: block["input"].to_string(),
                });
            }
            "tool_result" => {
                let parts = items(&block["content"]).map(|part| &part["text"]).chain([&block["content"]]);
                (self.observer)(Event::Result {
                    id: text(&block["tool_use_id"]).into(),
                    text: parts.map(text).collect(),
                    failed: block["is_error"] == true,
                });
            }
            _ => {}
        }
    }

    fn finish(&mut self, result: &Value) -> Result<String> {
        let cost = result["total_cost_usd"].as_f64();
        let mut usage = Usage { cost_usd: cost.map(|total| total - self.cost_so_far), ..Usage::default() };
        usage.update(&result["usage"]);
        self.cost_so_far = cost.unwrap_or(self.cost_so_far);
        (self.observer)(Event::Spent(usage));
        let said = text(&result["result"]);
        // A failed call to the API also has the subtype "success".
        match text(&result["subtype"]) {
            "error_max_turns" => bail!("the model had not answered after the steps that `max_steps` allows"),
            "error_max_budget_usd" => bail!("the run cost more than `max_cost_usd` allows"),
            _ if result["is_error"] == false && result["terminal_reason"] == "completed" => {}
            _ => {
                let reasons = items(&result["errors"]).map(text).chain([said, text(&result["terminal_reason"])]);
                let reason =
                    shortened(reasons.into_iter().find(|reason| !reason.is_empty()).unwrap_or("no reason given"), 400);
                bail!("the Claude Code CLI failed ({reason}); check that `claude` works for the user who runs kb")
            }
        }
        let written = std::mem::take(&mut self.written);
        Ok(if written.is_empty() { said.to_owned() } else { written })
    }
}

/// The CLI takes none of these for an error.
fn check_set_up(init: &Value) -> Result<()> {
    if let Some(tool) = items(&init["tools"]).map(text).find(|tool| !tool.starts_with(OUR_TOOLS)) {
        bail!(
            "this version of the Claude Code CLI gives the model the tool {tool}, though told not to; see docs/engines.md"
        );
    }
    let has_skill = items(&init["skills"]).any(|skill| skill == ANSWER_SKILL);
    ensure!(
        has_skill,
        "the Claude Code CLI did not load the skill {ANSWER_SKILL}; update it, and check its managed settings"
    );
    let has_tools = items(&init["mcp_servers"]).any(|server| server["status"] != "failed");
    ensure!(
        has_tools,
        "the Claude Code CLI could not reach kb's tools on 127.0.0.1; check its proxy and managed settings"
    );
    Ok(())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_continued_reply_is_joined_and_a_preamble_dropped() {
        let mut output = Output::new(std::sync::Arc::new(drop));
        let said = |text: &str| json!({ "type": "text", "text": text });
        for block in [said("Looking."), json!({ "type": "tool_use" }), said("1. Drain.\n"), said("2. Restart.")] {
            assert_eq!(output.take(&json!({ "type": "assistant", "message": { "content": [block] } })).unwrap(), None);
        }
        let result =
            json!({ "type": "result", "is_error": false, "terminal_reason": "completed", "result": "2. Restart." });
        assert_eq!(output.take(&result).unwrap().unwrap(), "1. Drain.\n2. Restart.");
    }

    #[test]
    fn a_run_that_is_not_confined_is_stopped() {
        let init =
            |tool| json!({ "tools": [tool], "skills": [ANSWER_SKILL], "mcp_servers": [{ "status": "connected" }] });
        assert!(check_set_up(&init("mcp__kb__read")).is_ok());
        assert!(check_set_up(&init("Bash")).unwrap_err().to_string().contains("Bash"));
    }
}
