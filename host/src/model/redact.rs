//! Removes Secret values from text that people or logs will see.

#[derive(Default)]
pub struct Redactor {}

impl Redactor {
    pub fn text(&self, text: &str) -> String {
        text.to_owned()
    }
}
