//! What a Cluster needs beside the objects that Cluster API makes.

mod kind;

pub(crate) use kind::Kind;
