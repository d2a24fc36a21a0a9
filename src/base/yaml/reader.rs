//! Builds [`Node`]s from the parser's events, with aliases expanded within the limits.

use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{Event, Parser, Span, StrInput};
use serde_json::Value;

use super::error::Limit;
use super::node::{Content, Node};
use crate::base::yaml::{
    Count, Error, MAX_ALIASED_NODES, MAX_DEPTH, MAX_TEXT_BYTES, Quota, scalar,
};

/// Threads share a quota, so each pays it for this many nodes at a time.
const BATCH: usize = 1024;
/// Text that an alias repeats counts as nodes that take as much memory.
const BYTES_PER_NODE: usize = 64;

struct Reader<'t> {
    text: &'t str,
    parser: Parser<'t, StrInput<'t>>,
    anchors: HashMap<usize, Node>,
    /// What aliases have repeated so far.
    aliased_nodes: usize,
    aliased_bytes: usize,
    quota: &'t Quota<'t>,
    unpaid: Count,
}

/// Reads the first document of `text` that is not empty, with the place of each node.
pub(crate) fn parse(text: &str, quota: &Quota) -> Result<Option<Node>, Error> {
    let options = granit_parser::options! { emit_comments: false };
    let mut reader = Reader {
        text,
        parser: Parser::new_from_str_with_options(text, options),
        anchors: HashMap::new(),
        aliased_nodes: 0,
        aliased_bytes: 0,
        quota,
        unpaid: Count::default(),
    };
    let is_filled = |node: &Node| !matches!(node.content, Content::Scalar(Value::Null));
    let documents = reader.nodes(0)?;
    quota.spend(reader.unpaid).map_err(Error::past)?;
    Ok(documents.into_iter().find(is_filled))
}

impl Reader<'_> {
    /// Reads to the end of the open collection, or else of the text.
    fn nodes(&mut self, depth: usize) -> Result<Vec<Node>, Error> {
        let mut nodes = Vec::new();
        while let Some(parsed) = self.parser.next_event() {
            let (event, span) = parsed.map_err(|error| Error::from_parser(&error, self.text))?;
            let content = match &event {
                Event::Scalar {
                    value, style, tag, ..
                } => scalar::read(value, *style, tag.as_deref())
                    .map_err(|message| self.place(Error::unplaced(message), span))?,
                Event::SequenceStart { .. } => Content::List(self.members(depth, span)?),
                Event::MappingStart { .. } => Content::Mapping(self.members(depth, span)?),
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                Event::Alias { anchor_id, .. } => {
                    let node = self.alias(*anchor_id, depth);
                    nodes.push(node.map_err(|error| self.place(error, span))?);
                    continue;
                }
                _ => continue,
            };
            self.count(&content).map_err(Error::past)?;
            let node = Node {
                span: span.byte_range().unwrap_or_default(),
                is_aliased: false,
                content,
            };
            if let Some(id) = event.anchor_id() {
                self.anchors.insert(id, node.clone());
            }
            nodes.push(node);
        }
        Ok(nodes)
    }

    fn count(&mut self, content: &Content) -> Result<(), Limit> {
        self.unpaid.nodes += 1;
        self.unpaid.mappings +=
            usize::from(matches!(content, Content::Mapping(all) if !all.is_empty()));
        if self.unpaid.nodes < BATCH {
            return Ok(());
        }
        self.quota.spend(std::mem::take(&mut self.unpaid))
    }

    fn members(&mut self, depth: usize, start: Span) -> Result<Arc<[Node]>, Error> {
        if depth == MAX_DEPTH {
            return Err(self.place(Error::past(Limit::Depth), start));
        }
        self.nodes(depth + 1).map(Arc::from)
    }

    fn alias(&mut self, id: usize, depth: usize) -> Result<Node, Error> {
        // The parser refuses an unknown anchor, so a missing one is an anchor whose value is still
        // being read.
        let anchored = self.anchors.get(&id).cloned();
        let anchored = anchored.ok_or_else(|| Error::unplaced("a value cannot contain itself"))?;
        self.repeat(&anchored, depth).map_err(Error::past)
    }

    fn repeat(&mut self, node: &Node, depth: usize) -> Result<Node, Limit> {
        self.aliased_nodes += 1;
        if let Content::Scalar(Value::String(text)) = &node.content {
            self.aliased_bytes += text.len();
            self.unpaid.nodes += text.len() / BYTES_PER_NODE;
        }
        if self.aliased_nodes > MAX_ALIASED_NODES {
            return Err(Limit::AliasedValues);
        }
        if self.aliased_bytes > MAX_TEXT_BYTES {
            return Err(Limit::AliasedText);
        }
        self.count(&node.content)?;
        let mut content = node.content.clone();
        if let Content::List(members) | Content::Mapping(members) = &mut content {
            if depth == MAX_DEPTH {
                return Err(Limit::Depth);
            }
            let repeated = members.iter().map(|member| self.repeat(member, depth + 1));
            *members = repeated.collect::<Result<_, _>>()?;
        }
        Ok(Node {
            span: node.span.clone(),
            is_aliased: true,
            content,
        })
    }

    fn place(&self, error: Error, span: Span) -> Error {
        error.at(self.text, span.start.byte_offset().unwrap_or(0))
    }
}
