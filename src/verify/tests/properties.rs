//! What holds for any input.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::answers::FAITHFUL;
use super::{runbooks, with_citations};
use crate::corpus::Document;
use crate::verify::{check, refusal, settled};

const SCRAPS: &str = r#"(\PC|[ \n`*#>|\\'"(\[\]).:é。-]|\n\n|\n1\. |```|</?code>|</?pre>|<p>|\(kb/a\.md\)|kb/| run |rm -rf |not |5 min|NOT_IN_KB|\]\(x\)){0,40}"#;
const WORD: &str = "(--?|/)?[a-z]{2,6}";

fn document(text: String) -> [Arc<Document>; 1] {
    [Arc::new(Document::parse("kb/a.md", text))]
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_text_is_too_odd_to_check(answer in SCRAPS, text in SCRAPS) {
        check(&format!("{answer} (kb/a.md)"), &document(text.clone()), &text, None);
        check(&format!("(kb/a.md) {answer}"), &document(answer.clone()), "", None);
        prop_assert!(refusal(&answer).is_none_or(|reason| !reason.contains('\n')));
        prop_assert!(answer.starts_with(settled(&answer)));
    }

    #[test]
    fn a_command_passes_whole_and_never_with_a_word_missing(
        words in prop::collection::vec(WORD, 2..6),
        dropped: prop::sample::Index,
        joint in prop::sample::select(vec![" ", " \\\n  "]),
        form in prop::sample::select(vec!["```\n$ {}\n```\n", "    {}\n\n", "Run `{}`", "Run <code>{}</code>"]),
    ) {
        let shown = document(format!("```\nfixit {}\n```", words.join(joint)));
        let passes = |words: &[String]| {
            let answer = form.replace("{}", &format!("fixit {}", words.join(" "))) + " (kb/a.md)";
            check(&answer, &shown, "", None).faults.is_empty()
        };
        prop_assert!(passes(&words));
        let mut fewer = words.clone();
        fewer.remove(dropped.index(words.len()));
        prop_assert!(!passes(&fewer));
    }
}

#[test]
fn what_has_settled_stays_settled_and_passes() {
    let answer = with_citations(&[1, 0, 10, 7, 2, 5, 11].map(|at| FAITHFUL[at]).join("\n\n"));
    let mut prefixes: Vec<&str> = answer.char_indices().map(|(end, _)| settled(&answer[..end])).collect();
    prefixes.dedup();
    assert!(prefixes.len() > 2 && prefixes.is_sorted_by_key(|prefix| prefix.len()), "{prefixes:#?}");
    for prefix in &prefixes[1..] {
        assert_eq!(check(prefix, &runbooks(), "", None).faults, [], "{prefix}");
        assert_eq!(prefix.contains("1. "), prefix.contains("3. "), "{prefix}");
    }
}
