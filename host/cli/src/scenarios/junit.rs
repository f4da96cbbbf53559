//! Results as JUnit XML.

use kubegraft_core::model::text;

use crate::scenarios::case::{Case, CaseResult};

pub fn report(cases: &[Case], results: &[CaseResult]) -> String {
    let failures = results.iter().filter(|result| result.failure.is_some()).count();
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n\
         <testsuite name=\"kubegraft\" tests=\"{}\" failures=\"{failures}\">\n",
        cases.len()
    );
    for (case, CaseResult { time, failure }) in cases.iter().zip(results) {
        let (file, name) = (escape(&case.file.display().to_string()), escape(&case.name));
        let time = time.as_secs_f64();
        xml += &format!(
            "<testcase classname=\"{file}\" file=\"{file}\" name=\"{name}\" time=\"{time:.3}\">"
        );
        if let Some(why) = failure {
            let lines: Vec<_> = why.lines().map(escape).collect();
            let first = lines.first().map_or("", String::as_str);
            xml += &format!("<failure message=\"{first}\">{}</failure>", lines.join("\n"));
        }
        xml += "</testcase>\n";
    }
    xml + "</testsuite>\n</testsuites>\n"
}

/// XML has no way to write most control characters, so they are spelled out.
fn escape(line: &str) -> String {
    let line = text::line(line, usize::MAX).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
