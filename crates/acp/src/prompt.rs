//! An editor's prompt, as a message and what comes with it.

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource};
use base64::Engine;
use kinglet_core::Material;
use std::path::{Path, PathBuf};
use url::Url;

/// Lines are marked as `#L10:25` or `#L10-L25`.
fn file(uri: &str) -> Option<(PathBuf, Option<std::ops::RangeInclusive<usize>>)> {
    let url = Url::parse(uri).ok().filter(|url| url.scheme() == "file")?;
    let mut numbers =
        url.fragment().unwrap_or_default().split(['L', ':', '-']).filter_map(|number| number.parse().ok());
    let lines = numbers.next().map(|first| first..=numbers.next().unwrap_or(first));
    Some((url.to_file_path().ok()?, lines))
}

pub fn read(blocks: Vec<ContentBlock>, directory: &Path) -> Result<(String, Vec<Material>), String> {
    let (mut message, mut materials) = (String::new(), Vec::new());
    let name_of = |uri: &str| match file(uri) {
        Some((path, _)) => path.strip_prefix(directory).unwrap_or(&path).display().to_string(),
        None => uri.to_owned(),
    };
    let bytes = |name: String, encoded: &str| match base64::engine::general_purpose::STANDARD.decode(encoded) {
        Ok(bytes) => Ok(Material::Bytes { name, bytes }),
        Err(_) => Err(format!("{name} is not in base64; attach it again")),
    };
    for block in blocks {
        let (uri, material) = match block {
            ContentBlock::Text(text) => {
                message += &text.text;
                continue;
            }
            ContentBlock::Image(image) => (None, Some(bytes("image.png".to_owned(), &image.data)?)),
            ContentBlock::ResourceLink(link) => {
                let material = file(&link.uri).map(|(path, lines)| Material::File { path, lines });
                (Some(link.uri), material)
            }
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(it) => {
                    let material = Material::Text { name: name_of(&it.uri), text: it.text };
                    (Some(it.uri), Some(material))
                }
                EmbeddedResourceResource::BlobResourceContents(it) => (None, Some(bytes(name_of(&it.uri), &it.blob)?)),
                _ => (None, None),
            },
            _ => return Err("Kinglet takes text, files and images; leave out the rest".to_owned()),
        };
        // A mention is also a word of the sentence.
        if let Some(uri) = uri {
            message = format!("{} {} ", message.trim_end_matches(' '), name_of(&uri));
        }
        materials.extend(material);
    }
    Ok((message, materials))
}
