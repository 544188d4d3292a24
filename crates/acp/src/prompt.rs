//! Turns an editor's prompt into a message and its attachments.

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource};
use base64::Engine;
use kinglet_protocol::Material;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use url::Url;

/// A prompt in the backend's terms.
#[derive(Default)]
pub struct UserPrompt {
    /// The text, with the name of each mentioned file where the mention stood.
    pub message: String,
    pub materials: Vec<Material>,
}

impl UserPrompt {
    /// Reads a prompt's `blocks`. Files under `directory` get relative names. An error is a message for the user.
    pub fn parse(blocks: Vec<ContentBlock>, directory: &Path) -> Result<Self, String> {
        let mut prompt = Self::default();
        for block in blocks {
            prompt.add_block(block, directory)?;
        }
        Ok(prompt)
    }

    fn add_block(&mut self, block: ContentBlock, directory: &Path) -> Result<(), String> {
        match block {
            ContentBlock::Text(content) => self.message += &content.text,
            ContentBlock::Image(image) => self.attach_base64("image.png".to_owned(), &image.data)?,
            ContentBlock::ResourceLink(link) => {
                self.mention(&display_name(&link.uri, directory));
                if let Some(FileLocation { path, lines }) = FileLocation::parse(&link.uri) {
                    self.materials.push(Material::File { path, lines });
                }
            }
            ContentBlock::Resource(embedded) => self.add_resource(embedded.resource, directory)?,
            _ => return Err("Kinglet takes text, files and images; leave out the rest".to_owned()),
        }
        Ok(())
    }

    fn add_resource(&mut self, resource: EmbeddedResourceResource, directory: &Path) -> Result<(), String> {
        match resource {
            EmbeddedResourceResource::TextResourceContents(contents) => {
                let name = display_name(&contents.uri, directory);
                self.mention(&name);
                self.materials.push(Material::Text { name, text: contents.text });
            }
            EmbeddedResourceResource::BlobResourceContents(contents) => {
                self.attach_base64(display_name(&contents.uri, directory), &contents.blob)?;
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds `name` to the message. The user mentioned the file as part of a sentence, which would otherwise have a gap.
    fn mention(&mut self, name: &str) {
        self.message = format!("{} {name} ", self.message.trim_end_matches(' '));
    }

    fn attach_base64(&mut self, name: String, encoded: &str) -> Result<(), String> {
        let Ok(bytes) = base64::engine::general_purpose::STANDARD.decode(encoded) else {
            return Err(format!("{name} is not in base64; attach it again"));
        };
        self.materials.push(Material::Bytes { name, bytes });
        Ok(())
    }
}

/// What a `file:` URI points to.
struct FileLocation {
    path: PathBuf,
    lines: Option<RangeInclusive<usize>>,
}

impl FileLocation {
    /// Returns `None` for any other kind of URI. Lines are marked as `#L10:25` or `#L10-L25`.
    fn parse(uri: &str) -> Option<Self> {
        let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
        let fragment = url.fragment().unwrap_or_default();
        let mut numbers = fragment.split(['L', ':', '-']).filter_map(|number| number.parse::<usize>().ok());
        let lines = numbers.next().map(|first| first..=numbers.next().unwrap_or(first));
        Some(Self { path: url.to_file_path().ok()?, lines })
    }
}

/// Names a file by its path, relative to `directory` if it is under that, and anything else by its URI.
fn display_name(uri: &str, directory: &Path) -> String {
    match FileLocation::parse(uri) {
        Some(FileLocation { path, .. }) => path.strip_prefix(directory).unwrap_or(&path).display().to_string(),
        None => uri.to_owned(),
    }
}
