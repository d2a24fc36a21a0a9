//! What a template can print and read, whatever its data.

use super::Template;
use super::syntax::{Node, Operand, Pipeline, ROOT, Term};

/// Something that a template may print.
pub(crate) enum Piece<'a> {
    Text(&'a str),
    /// An action that is no more than a field of the data, as `{{ .a.b }}` is.
    Field(Vec<&'a str>),
    Computed,
}

impl Template {
    /// The pieces that the template may print, across all branches.
    pub(crate) fn pieces(&self) -> Vec<Piece<'_>> {
        let mut pieces = Vec::new();
        walk(self.root(), true, &mut |node, is_at_root| match node {
            Node::Text(span) => pieces.push(Piece::Text(span.of(&self.source))),
            Node::Action(pipeline) if pipeline.variables.is_empty() => {
                let field = match &pipeline.commands[..] {
                    [sole] if sole.arguments.is_empty() => self.field(&sole.head, is_at_root),
                    _ => None,
                };
                pieces.push(field.map_or(Piece::Computed, Piece::Field));
            }
            Node::Template(_) => pieces.push(Piece::Computed),
            _ => {}
        });
        pieces
    }

    /// The fields of the data that the template names directly, as in `.a.b` or `$.a.b`.
    pub(crate) fn fields(&self) -> Vec<Vec<&str>> {
        let mut fields = Vec::new();
        walk(self.root(), true, &mut |node, is_at_root| match node {
            Node::Action(pipeline) => self.fields_in(pipeline, is_at_root, &mut fields),
            Node::Range(branch, _) => self.fields_in(&branch.pipeline, is_at_root, &mut fields),
            Node::Choice(choice) => {
                for branch in &choice.branches {
                    self.fields_in(&branch.pipeline, is_at_root, &mut fields);
                }
            }
            _ => {}
        });
        fields
    }

    fn root(&self) -> &[Node] {
        self.definitions.get(ROOT).map_or(&[], Vec::as_slice)
    }

    fn fields_in<'a>(
        &'a self,
        pipeline: &Pipeline,
        is_at_root: bool,
        fields: &mut Vec<Vec<&'a str>>,
    ) {
        for command in &pipeline.commands {
            for operand in [&command.head].into_iter().chain(&command.arguments) {
                match &operand.term {
                    Term::Group(inner) => self.fields_in(inner, is_at_root, fields),
                    _ => fields.extend(self.field(operand, is_at_root)),
                }
            }
        }
    }

    fn field(&self, operand: &Operand, is_at_root: bool) -> Option<Vec<&str>> {
        let is_data = match operand.term {
            Term::Dot => is_at_root,
            Term::Variable(name) => name.of(&self.source) == "$",
            _ => false,
        };
        let keys = operand
            .fields
            .iter()
            .map(|key| key.of(&self.source).trim_start_matches('.'));
        (is_data && !operand.fields.is_empty()).then(|| keys.collect())
    }
}

/// `visit` is also told whether the dot is still the data.
fn walk<'a>(nodes: &'a [Node], is_at_root: bool, visit: &mut impl FnMut(&'a Node, bool)) {
    for node in nodes {
        visit(node, is_at_root);
        match node {
            Node::Choice(choice) => {
                for branch in &choice.branches {
                    walk(&branch.body, is_at_root && !choice.sets_dot, visit);
                }
                walk(&choice.otherwise, is_at_root, visit);
            }
            Node::Range(branch, otherwise) => {
                walk(&branch.body, false, visit);
                walk(otherwise, is_at_root, visit);
            }
            _ => {}
        }
    }
}
