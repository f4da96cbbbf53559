//! The results of `converge` as an SVG bar chart.

use clap::ValueEnum;

use crate::contender::Contender;
use crate::names::name;
use crate::results::Results;
use crate::scenarios::Scenario::Converge;
use crate::statistics::number;

const PANELS: [(&str, &str); 3] =
    [("Time, s", "seconds"), ("Own CPU, s", "cpu"), ("Peak memory, MB", "peak_mb")];
const LEFT: usize = 90;
const TOP: usize = 56;
const PANEL: usize = 230;
const ROW: usize = 26;
const LONGEST_BAR: f64 = 175.0;

pub fn draw(results: &Results) -> String {
    let contenders = Contender::value_variants();
    let (width, height) = (LEFT + PANEL * PANELS.len(), TOP + ROW * contenders.len() + 6);
    let text = |x: usize, y: usize, text: &str| format!(r#"<text x="{x}" y="{y}">{text}</text>"#);
    let title = format!(
        "Converging {} new parents. Less is better. Bars are medians, and lines span the rounds.",
        results.size(Converge)
    );
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="13">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        text(10, 20, &title),
    ];
    for (row, who) in contenders.iter().enumerate() {
        parts.push(text(10, TOP + ROW * row + 14, &name(*who)));
    }
    for (panel, (title, figure)) in PANELS.into_iter().enumerate() {
        let x = LEFT + PANEL * panel;
        parts.push(text(x, TOP - 10, title));
        let values = contenders.iter().map(|who| results.median(Converge, (*who, figure)));
        let most =
            values.clone().flatten().fold(f64::MIN_POSITIVE, |most, figure| most.max(figure.high));
        let length = |value: f64| (value / most * LONGEST_BAR) as usize;
        for (row, value) in values.enumerate() {
            let (Some(value), y) = (value, TOP + ROW * row) else { continue };
            let fill = if matches!(contenders[row], Contender::Kubegraft | Contender::KubegraftGo) {
                "#2f7ed8"
            } else {
                "#b4bcc4"
            };
            let [bar, min, max] = [value.value, value.low, value.high].map(length);
            parts.extend([
                format!(r#"<rect x="{x}" y="{y}" width="{bar}" height="18" fill="{fill}"/>"#),
                format!(r#"<path d="M{} {}H{}" stroke="black"/>"#, x + min, y + 9, x + max),
                text(x + max + 5, y + 14, &number(value.value)),
            ]);
        }
    }
    parts.join("\n") + "\n</svg>\n"
}
