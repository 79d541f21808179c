//! A naive implementation of docs/example/src/graph.h. After each operation it marks every vertex
//! that transitively depends on a failed or an open name.
use std::collections::HashMap;

#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Name(u64, u64);

#[repr(C)]
pub struct Callbacks {
    resize_block: extern "C" fn(*mut u8, usize, usize) -> *mut u8,
    report_change: extern "C" fn(Name, bool),
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    Pending,
    Ready,
    Failed,
}

struct Vertex {
    name: Option<Name>,
    state: State,
    dependents: Vec<usize>,
}

pub struct Graph {
    callbacks: Callbacks,
    vertices: Vec<Vertex>,
    index_by_name: HashMap<Name, usize>,
    unresolved_indexes: Vec<usize>,
    failed_indexes: Vec<usize>,
}

impl Graph {
    fn add_vertex(&mut self, name: Option<Name>, state: State) -> usize {
        let dependents = Vec::new();
        self.unresolved_indexes.push(self.vertices.len());
        self.vertices.push(Vertex { name, state, dependents });
        self.vertices.len() - 1
    }

    fn find_or_add_vertex(&mut self, name: Name, replaced_states: &[State]) -> usize {
        match self.index_by_name.get(&name) {
            Some(&index) if !replaced_states.contains(&self.vertices[index].state) => index,
            _ => {
                let index = self.add_vertex(Some(name), State::Open);
                self.index_by_name.insert(name, index);
                index
            }
        }
    }

    fn mark_dependents(&self, mut worklist: Vec<usize>) -> Vec<bool> {
        let mut is_marked = vec![false; self.vertices.len()];
        while let Some(index) = worklist.pop() {
            if !std::mem::replace(&mut is_marked[index], true) {
                worklist.extend(&self.vertices[index].dependents);
            }
        }
        is_marked
    }
}

#[no_mangle]
pub extern "C" fn graph_new(callbacks: Callbacks) -> Box<Graph> {
    Box::new(Graph {
        callbacks,
        vertices: Vec::new(),
        index_by_name: HashMap::new(),
        unresolved_indexes: Vec::new(),
        failed_indexes: Vec::new(),
    })
}

#[no_mangle]
pub extern "C" fn graph_free(_graph: Box<Graph>) {}

#[no_mangle]
pub extern "C" fn graph_add_group(graph: &mut Graph) -> u32 {
    graph.add_vertex(None, State::Pending) as u32
}

#[no_mangle]
pub extern "C" fn graph_define(graph: &mut Graph, group: u32, name: Name) {
    let def_index = graph.find_or_add_vertex(name, &[State::Ready, State::Failed]);
    graph.vertices[def_index].state = State::Pending;
    graph.vertices[def_index].dependents.push(group as usize);
    graph.vertices[group as usize].dependents.push(def_index);
}

#[no_mangle]
pub extern "C" fn graph_depend(graph: &mut Graph, group: u32, name: Name) {
    let dep_index = graph.find_or_add_vertex(name, &[]);
    match graph.vertices[dep_index].state {
        State::Failed => graph.failed_indexes.push(group as usize),
        _ => graph.vertices[dep_index].dependents.push(group as usize),
    }
}

#[no_mangle]
pub extern "C" fn graph_fail(graph: &mut Graph, name: Name) {
    let index = graph.find_or_add_vertex(name, &[State::Ready]);
    graph.failed_indexes.push(index);
}

#[no_mangle]
pub extern "C" fn graph_settle(graph: &mut Graph) {
    let failed_indexes = std::mem::take(&mut graph.failed_indexes);
    let unresolved_indexes = std::mem::take(&mut graph.unresolved_indexes);
    let is_open = |index: &usize| graph.vertices[*index].state == State::Open;
    let open_indexes = unresolved_indexes.iter().copied().filter(is_open).collect();
    let is_blocked = graph.mark_dependents(open_indexes);
    let is_failed = graph.mark_dependents(failed_indexes);
    for index in unresolved_indexes {
        let vertex = &mut graph.vertices[index];
        if is_blocked[index] && !is_failed[index] {
            graph.unresolved_indexes.push(index);
            continue;
        }
        vertex.state = if is_failed[index] { State::Failed } else { State::Ready };
        if let Some(name) = vertex.name {
            (graph.callbacks.report_change)(name, is_failed[index]);
        }
    }
}
