//! Tests through the module's API. Those against Go read the files in `tests/gotemplate/`.

mod api;
mod cases;
mod limits;
mod mutations;
