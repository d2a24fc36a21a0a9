//! Go's slices and maps. Both are references: a change shows through every copy.

use std::cell::{Ref, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::{Heap, Value};
use crate::base::gotemplate::error::{Fault, Result};
use crate::base::gotemplate::limits::Limit;

/// The declared type of a collection's values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Any,
    String,
    Int,
    /// `[]interface{}`, in the result of `chunk`.
    List,
}

/// A slice of shared items. The items are shared because `sortAlpha` sorts a `[]string` in place.
#[derive(Clone)]
pub struct List {
    storage: Rc<Storage>,
    window: Range<usize>,
}

struct Storage {
    items: RefCell<Vec<Value>>,
    element: Element,
    is_nil: bool,
    /// How many lists nest here with no dict between them, which is how deep a drop recurses.
    depth: usize,
}

impl List {
    pub(super) fn new(element: Element, items: Vec<Value>) -> Result<Self> {
        let inner = items.iter().filter_map(|item| match item {
            Value::List(list) => Some(list.storage.depth),
            _ => None,
        });
        let depth = Limit::ValueDepth.check(inner.max().unwrap_or(0) + 1)?;
        let window = 0..items.len();
        let storage = Storage {
            items: RefCell::new(items),
            element,
            is_nil: false,
            depth,
        };
        Ok(Self {
            storage: Rc::new(storage),
            window,
        })
    }

    /// Go's nil slice: empty, but `null` in JSON.
    pub fn nil(element: Element) -> Self {
        let storage = Storage {
            items: RefCell::default(),
            element,
            is_nil: true,
            depth: 1,
        };
        Self {
            storage: Rc::new(storage),
            window: 0..0,
        }
    }

    pub fn element(&self) -> Element {
        self.storage.element
    }

    pub fn is_nil(&self) -> bool {
        self.storage.is_nil
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.storage, &other.storage) && self.window == other.window
    }

    pub fn items(&self) -> Ref<'_, [Value]> {
        Ref::map(self.storage.items.borrow(), |items| {
            &items[self.window.clone()]
        })
    }

    /// Go's `list[start:end]`.
    pub fn slice(&self, start: usize, end: usize) -> Result<Self> {
        let length = self.window.len();
        if start > end {
            return Err(Fault::invalid(format!(
                "the start, {start}, is past the end, {end}"
            )));
        }
        if end > length {
            // Go allows this up to the capacity, which depends on its allocator.
            return Err(Fault::unsupported(format!(
                "slicing a list of {length} items up to {end}"
            )));
        }
        let window = self.window.start + start..self.window.start + end;
        Ok(Self {
            storage: Rc::clone(&self.storage),
            window,
        })
    }

    /// Sorts a `[]string` in place.
    pub fn sort_strings(&self) {
        self.storage.items.borrow_mut()[self.window.clone()].sort_by_key(|item| match item {
            Value::String(text) => Some(Arc::clone(text)),
            _ => None,
        });
    }
}

/// A map's content, in the order in which Go ranges over it and prints it.
pub type Entries = BTreeMap<Arc<str>, Value>;

/// A map with string keys.
#[derive(Clone)]
pub struct Map(Rc<Table>);

struct Table {
    entries: RefCell<Entries>,
    element: Element,
    is_nil: bool,
}

impl Map {
    pub(super) fn new(element: Element) -> Self {
        Self(Rc::new(Table {
            entries: RefCell::default(),
            element,
            is_nil: false,
        }))
    }

    /// Go's nil map, which a function gets for a missing key: empty, and not writable.
    pub fn nil() -> Self {
        Self(Rc::new(Table {
            entries: RefCell::default(),
            element: Element::Any,
            is_nil: true,
        }))
    }

    pub fn element(&self) -> Element {
        self.0.element
    }

    pub fn is_nil(&self) -> bool {
        self.0.is_nil
    }

    pub fn is_same(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    pub fn entries(&self) -> Ref<'_, Entries> {
        self.0.entries.borrow()
    }

    /// A copy of the entries, to walk while the map may change.
    pub fn snapshot(&self, heap: &Heap) -> Result<Entries> {
        heap.budget.step(self.entries().len())?;
        Ok(self.entries().clone())
    }

    pub fn get(&self, key: &str) -> Option<Value> {
        self.entries().get(key).cloned()
    }

    pub fn insert(&self, key: Arc<str>, value: &Value, heap: &Heap) -> Result<()> {
        if self.is_nil() {
            return Err(Fault::invalid("there is no dict to write to"));
        }
        heap.budget.scan(key.len())?;
        heap.budget.allocate(2 * size_of::<(Arc<str>, Value)>())?;
        self.0.entries.borrow_mut().insert(key, value.stored());
        Ok(())
    }

    pub fn remove(&self, key: &str) {
        self.0.entries.borrow_mut().remove(key);
    }

    pub(super) fn clear(&self) {
        self.0.entries.take();
    }
}
