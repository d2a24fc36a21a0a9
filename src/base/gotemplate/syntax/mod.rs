//! From source text to a tree.

mod lexer;
mod parser;
mod pipeline;
mod tree;

pub(super) use parser::parse;
pub use tree::*;
