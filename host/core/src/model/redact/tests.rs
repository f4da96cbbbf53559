use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::{Field, Redactor};
use crate::model::text;

const PASSWORD: &str = "c0r \"rect\"\\<hörse>?~~&'b/at+";

fn knowing(values: &[&str]) -> Redactor {
    let mut redactor = Redactor::default();
    values.iter().for_each(|value| redactor.add_value(value.as_bytes()));
    redactor
}

fn unquoted(value: &str) -> String {
    let quoted = json!(value).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

#[test]
fn a_value_is_hidden_in_every_spelling() {
    let percent = utf8_percent_encode(PASSWORD, NON_ALPHANUMERIC).to_string();
    let bytes = format!("{:?}", PASSWORD.as_bytes());
    for spelling in [
        PASSWORD.to_owned(),
        BASE64_STANDARD.encode(PASSWORD),
        BASE64_URL_SAFE_NO_PAD.encode(PASSWORD),
        BASE64_STANDARD.encode(BASE64_STANDARD.encode(PASSWORD)),
        BASE64_STANDARD.encode(json!({ "auth": PASSWORD }).to_string()),
        hex::encode(PASSWORD),
        hex::encode_upper(PASSWORD),
        percent.replace("%2F", "/").replace("%3C", "%3c"),
        percent,
        form_urlencoded::byte_serialize(PASSWORD.as_bytes()).collect(),
        unquoted(PASSWORD),
        unquoted(&unquoted(PASSWORD)),
        unquoted(PASSWORD).replace('<', "\\u003c").replace('ö', "\\u00f6"),
        unquoted(PASSWORD).replace('ö', "\\xc3\\xb6"),
        PASSWORD.escape_default().to_string(),
        PASSWORD.replace('&', "&amp;").replace('<', "&lt;"),
        PASSWORD.replace('\'', "''"),
    ] {
        let said = knowing(&[PASSWORD]).text(&format!("got ({spelling}) here"));
        assert_eq!(said, "got ((hidden)) here", "{spelling}");
    }
    assert_eq!(knowing(&[PASSWORD]).text(&bytes), "[(hidden)]");
}

#[test]
fn base64_is_found_at_every_alignment_and_across_lines() {
    let redactor = knowing(&["hunter22"]);
    for padding in 0..60 {
        let encoded = BASE64_STANDARD.encode(format!("{}:hunter22:", "u".repeat(padding)));
        let lines: Vec<_> = encoded.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
        let text = format!("Basic {}{}", "x".repeat(padding % 4), lines.join("\n"));
        assert_eq!(redactor.text(&text), "Basic (hidden)", "{text}");
    }
}

#[test]
fn a_value_that_a_limit_cut_is_hidden() {
    let redactor = knowing(&[PASSWORD]);
    for (spelling, shortest) in [
        (PASSWORD.to_owned(), 4),
        (unquoted(PASSWORD), 4),
        (BASE64_STANDARD.encode(PASSWORD), 6),
        (hex::encode(PASSWORD), 8),
    ] {
        for limit in shortest..spelling.len() - 1 {
            assert_eq!(redactor.text(&text::line(&spelling, limit)), "(hidden)…", "{limit}");
        }
    }
}

#[test]
fn a_short_value_is_hidden_where_it_is_a_value_and_nowhere_else() {
    let redactor = knowing(&["1", "42", "root"]);
    let plain = "1 of 11 pods of v1 at 10.0.0.1 run containers[1] with chroot, port 5442";
    assert_eq!(redactor.text(plain), plain);
    for (text, expected) in [
        ("1", "(hidden)"),
        ("NDI=", "(hidden)"),
        ("Invalid value: \"42\": no", "Invalid value: \"(hidden)\": no"),
        ("db://root:42@host?pin=1", "db://(hidden):(hidden)@host?pin=(hidden)"),
        ("log in as root now", "log in as (hidden) now"),
    ] {
        assert_eq!(redactor.text(text), expected);
    }
}

#[test]
fn a_part_of_a_file_or_url_is_hidden_alone() {
    let redactor = knowing(&[
        "postgres://app:s%40fe@db:5432/shop",
        "[client]\npassword = \"in a file\"\n",
        r#"{"auths":{"registry":{"password":"in json"}}}"#,
    ]);
    assert_eq!(redactor.text("s@fe, in a file, in json"), "(hidden), (hidden), (hidden)");
}

#[test]
fn a_name_stays_whole_and_a_value_that_equals_one_is_still_hidden() {
    let mut redactor = knowing(&["postgres"]);
    ["postgres", "shop/postgres", "postgres-0"].iter().for_each(|name| redactor.add_name(name));
    assert_eq!(
        redactor.text("Service shop/postgres has postgres-0. The password is postgres."),
        "Service shop/postgres has postgres-0. The password is (hidden)."
    );
    let mut container =
        json!({ "image": "postgres:16", "env": [{ "name": "PW", "value": "postgres" }] });
    redactor.value(Field::default(), &mut container);
    assert_eq!(
        container,
        json!({ "image": "postgres:16", "env": [{ "name": "PW", "value": "(hidden)" }] })
    );
}

#[test]
fn what_may_be_derived_is_hidden_only_by_a_pass_that_holds_a_value() {
    let container = |header: &str, sum: &str, pin| {
        json!({
            "httpHeaders": [{ "name": "X-Signature", "value": header }],
            "args": [format!("--sum={sum}"), "--level=info"],
            "pin": pin, "containerPort": 4711,
        })
    };
    let original = container("abc", "9f86d081884c7d659a2feaa0c55ad015", json!(4711));
    let (mut hidden, mut shown) = (original.clone(), original.clone());
    knowing(&["4711"]).value(Field::default(), &mut hidden);
    assert_eq!(hidden, container("(hidden)", "(hidden)", json!("(hidden)")));
    knowing(&[]).value(Field::default(), &mut shown);
    assert_eq!(shown, original);
}

#[test]
fn any_bytes_can_be_a_value_and_any_text_can_be_searched() {
    let pieces =
        ["\\", "u", "{", "}", "%", "4", "0x", ", ", "[", "é", "…", "=", "'", "&", "\n", "d8"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let text: String = (0..30).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let start = random.usize(..text.len() - 10);
        let value = text.as_bytes()[start..start + 10].trim_ascii();
        let mut redactor = Redactor::default();
        redactor.add_value(value);
        let left = memchr::memmem::find(redactor.text(&text).as_bytes(), value);
        assert!(left.is_none() || value.len() < 6, "{text:?}");
    }
}

#[test]
fn a_stock_account_is_no_secret_as_a_user_name_and_is_one_as_a_password() {
    let hidden = |data| {
        let mut redactor = Redactor::default();
        redactor.add_secret(&json!({ "stringData": data }));
        redactor.text("annotate confirm-root-password as alice")
    };
    assert_eq!(hidden(json!({ "username": "root" })), "annotate confirm-root-password as alice");
    assert_eq!(
        hidden(json!({ "password": "root" })),
        "annotate confirm-(hidden)-password as alice"
    );
    assert_eq!(
        hidden(json!({ "username": "alice" })),
        "annotate confirm-root-password as (hidden)"
    );
}
