//! What a place in an object is for, as far as the keys on the way to it tell.

use serde_json::Value;

/// A place in an object. [`Field::enter`] steps down from the default, which is the object itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Field {
    #[default]
    Other,
    /// Names or refers to something, such as an object or an image.
    Name,
    Port,
    Labels,
    Label,
    Annotations,
    Annotation,
    /// A ConfigMap's `data`.
    Data,
    /// A ConfigMap's `binaryData`.
    BinaryData,
    Binary,
    /// An entry of `data`, a command or an argument.
    Text,
    Variables,
    Variable,
    Headers,
    Header,
    /// A variable or header whose name says that it holds a credential.
    CredentialItem,
    Credential,
}

fn ends_with_any(key: &str, endings: &[&str]) -> bool {
    let key = key.to_ascii_lowercase().replace(['-', '_', '.'], "");
    endings.iter().any(|ending| key.ends_with(ending))
}

fn is_credential(key: &str) -> bool {
    let endings =
        ["password", "passwd", "token", "apikey", "accesskey", "secretkey", "authorization"];
    ends_with_any(key, &endings)
}

impl Field {
    /// The place under this key.
    pub fn enter(self, key: &str) -> Self {
        match (self, key) {
            (Self::BinaryData, _) => Self::Binary,
            (_, "labels" | "matchLabels" | "selector" | "nodeSelector")
                if matches!(self, Self::Other | Self::Labels) =>
            {
                Self::Labels
            }
            (Self::Labels | Self::Label, _) => Self::Label,
            _ if is_credential(key) => Self::Credential,
            (Self::Annotations, _) => Self::Annotation,
            (Self::Data | Self::Text, _) => Self::Text,
            (Self::Variables, "value") => Self::Variable,
            (Self::Headers, "value") => Self::Header,
            (Self::CredentialItem, "value") => Self::Credential,
            (_, "annotations") => Self::Annotations,
            (_, "data" | "stringData") => Self::Data,
            (_, "binaryData") => Self::BinaryData,
            (_, "args" | "command") => Self::Text,
            (_, "env" | "envs" | "extraEnv") => Self::Variables,
            (_, "httpHeaders") => Self::Headers,
            (_, "key" | "image" | "kind" | "apiVersion") => Self::Name,
            _ if ends_with_any(key, &["name", "namespace", "secret", "ref"])
                && !ends_with_any(key, &["username"]) =>
            {
                Self::Name
            }
            _ if ends_with_any(key, &["port"]) => Self::Port,
            _ => Self::Other,
        }
    }

    /// The place of the list's item that has this `name`.
    pub fn item(self, name: &str) -> Self {
        let credential = || is_credential(name) || ends_with_any(name, &["secret", "cookie"]);
        match self {
            Self::Variables | Self::Headers if credential() => Self::CredentialItem,
            _ => self,
        }
    }

    /// Whether users choose the keys here, and no schema does.
    pub fn has_free_keys(self) -> bool {
        matches!(self, Self::Labels | Self::Annotations | Self::Data | Self::BinaryData)
    }

    /// Whether this is what a container is configured with, which is where Secrets get copied to.
    pub fn is_configuration(self) -> bool {
        matches!(self, Self::Text | Self::Binary | Self::Variable | Self::Header | Self::Credential)
    }

    /// Whether any text at all can stand here.
    pub fn is_free_text(self) -> bool {
        self.is_configuration() || matches!(self, Self::Annotation | Self::Label)
    }

    /// Calls `visit` with each text in a value that stands at this place.
    pub fn each_text(self, value: &Value, visit: &mut impl FnMut(Self, &str)) {
        match value {
            Value::String(text) => visit(self, text),
            Value::Array(items) => {
                items.iter().for_each(|item| self.of(item).each_text(item, visit))
            }
            Value::Object(fields) => {
                fields.iter().for_each(|(key, value)| self.enter(key).each_text(value, visit));
            }
            _ => {}
        }
    }

    /// The place of this item of a list.
    pub fn of(self, item: &Value) -> Self {
        self.item(item["name"].as_str().unwrap_or_default())
    }
}
