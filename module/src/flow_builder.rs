//! Builds a flow graph in one pass over a function's operators.

use crate::flow::{Block, Callee, Edge, EdgeKind, FlowGraph, Node, Terminator};
use crate::{Error, FunctionIndex, Offset};
use wasmparser::{BrTable, Catch, FunctionBody, Operator};

/// Tells whether `operator` counts as an instruction. The rest are free in wasmtime's fuel too.
pub fn is_counted(operator: &Operator<'_>) -> bool {
    use Operator::{Block, Drop, Else, End, Loop, Nop, Return, Unreachable};
    !matches!(operator, Nop | Drop | Block { .. } | Loop { .. } | Unreachable | Else | End | Return)
}

/// Tells by its first byte whether an operator is one of the many that only compute, load or store.
/// Those count as instructions, and play no part in control flow.
#[inline]
pub fn is_plain(opcode: u8) -> bool {
    matches!(opcode, 0x20..=0x24 | 0x28..=0x3e | 0x41..=0xc4)
}

/// Takes the operators of a **valid** function body, in order, and yields its [`FlowGraph`].
pub struct FlowBuilder {
    graph: FlowGraph,
    labels: Vec<Label>,
    /// The start and weight of the block being read; `None` in dead code.
    open: Option<(Offset, u32)>,
    /// The reachable loops around the present operator, and the most so far.
    loop_depth: u32,
    deepest_loop: u32,
}

impl FlowGraph {
    /// Builds the graph of a **valid** function body.
    ///
    /// # Errors
    ///
    /// Fails if it is malformed.
    pub fn of(body: &FunctionBody<'_>) -> Result<Self, Error> {
        let mut operators = body.get_operators_reader()?;
        let mut builder = FlowBuilder::new(Offset::at(operators.original_position()));
        while !operators.eof() {
            let (operator, at) = operators.read_with_offset()?;
            builder.push(&operator, Offset::at(at), Offset::at(operators.original_position()))?;
        }
        Ok(builder.finish())
    }
}

/// A structured instruction whose `end` is still to come.
#[derive(Default)]
struct Label {
    /// Whether the instruction itself is reachable.
    live: bool,
    /// For a `loop`, its header, where branches go.
    header: Node,
    /// Edges that lead to just after the `end`.
    exits: Vec<usize>,
    /// For an `if`, the edge of a false condition, until an `else` claims it.
    otherwise: Option<usize>,
}

impl FlowBuilder {
    /// Begins a function whose first operator is at `start`.
    pub fn new(start: Offset) -> Self {
        let entry = Edge { from: None, to: Some(0), kind: EdgeKind::Entry };
        Self {
            graph: FlowGraph { blocks: Vec::new(), edges: vec![entry] },
            labels: vec![Label { live: true, ..Label::default() }],
            open: Some((start, 0)),
            loop_depth: 0,
            deepest_loop: 0,
        }
    }

    /// Returns how deeply loops have nested so far.
    pub fn deepest_loop(&self) -> u32 {
        self.deepest_loop
    }

    /// Returns the graph, once the body's last `end` is in.
    pub fn finish(self) -> FlowGraph {
        self.graph
    }

    /// Adds an operator that [is plain](crate::internal::is_plain), without decoding it.
    #[inline]
    pub fn push_plain(&mut self) {
        if let Some((_, weight)) = &mut self.open {
            *weight += 1;
        }
    }

    /// Adds the operator that lies from `at` up to `next`.
    ///
    /// # Errors
    ///
    /// Fails if a `br_table` is malformed.
    #[inline]
    pub fn push(&mut self, operator: &Operator<'_>, at: Offset, next: Offset) -> Result<(), Error> {
        use Operator as Op;
        if let Some((_, weight)) = &mut self.open {
            *weight += u32::from(is_counted(operator));
        }
        let table = |table, ty| Callee::Table { table, ty };
        let direct = |index| Callee::Direct(FunctionIndex(index));
        match *operator {
            Op::Block { .. } | Op::Try { .. } => self.push_label(),
            Op::TryTable { ref try_table } => self.try_table(&try_table.catches, at),
            Op::Loop { .. } => self.enter_loop(at, next),
            Op::If { .. } => self.enter_if(at, next),
            Op::Else => self.enter_else(at, next),
            Op::Catch { .. } | Op::CatchAll => self.enter_catch(at, next),
            Op::End | Op::Delegate { .. } => self.end(at, next),
            Op::Br { relative_depth } => self.jump(relative_depth, at),
            Op::BrIf { relative_depth } => self.branch(Terminator::BrIf, relative_depth, at, next),
            Op::BrOnNull { relative_depth }
            | Op::BrOnNonNull { relative_depth }
            | Op::BrOnCast { relative_depth, .. }
            | Op::BrOnCastFail { relative_depth, .. }
            | Op::BrOnCastDescEq { relative_depth, .. }
            | Op::BrOnCastDescEqFail { relative_depth, .. } => {
                self.branch(Terminator::BrOn, relative_depth, at, next);
            }
            Op::BrTable { ref targets } => self.switch(targets, at)?,
            Op::Return | Op::Unreachable | Op::Throw { .. } | Op::ThrowRef | Op::Rethrow { .. } => {
                self.leave(Terminator::Leave, at);
            }
            Op::Call { function_index } => self.call(direct(function_index), at, next),
            Op::CallIndirect { type_index, table_index } => {
                self.call(table(table_index, type_index), at, next)
            }
            Op::CallRef { type_index } => self.call(Callee::Reference { ty: type_index }, at, next),
            Op::ReturnCall { function_index } => {
                self.leave(Terminator::TailCall(direct(function_index)), at)
            }
            Op::ReturnCallIndirect { type_index, table_index } => {
                self.leave(Terminator::TailCall(table(table_index, type_index)), at);
            }
            Op::ReturnCallRef { type_index } => {
                self.leave(Terminator::TailCall(Callee::Reference { ty: type_index }), at);
            }
            _ => {}
        }
        Ok(())
    }

    /// Ends the open block, if the code is reachable, and returns it.
    fn close(&mut self, terminator: Terminator, last: Offset) -> Node {
        let (start, weight) = self.open.take()?;
        self.graph.blocks.push(Block { start, last, weight, terminator });
        Some(self.graph.blocks.len() as u32 - 1)
    }

    /// Begins a block at `start` that the `incoming` edges lead to.
    fn open(&mut self, start: Offset, incoming: impl IntoIterator<Item = usize>) {
        let block = self.graph.blocks.len() as u32;
        for edge in incoming {
            self.graph.edges[edge].to = Some(block);
        }
        self.open = Some((start, 0));
    }

    /// Adds an edge that leaves the function, until a block claims it.
    fn edge(&mut self, from: Node, kind: EdgeKind) -> usize {
        self.graph.edges.push(Edge { from, to: None, kind });
        self.graph.edges.len() - 1
    }

    fn edge_to_label(&mut self, from: Node, kind: EdgeKind, depth: u32) {
        let edge = self.edge(from, kind);
        let label = self.labels.iter_mut().nth_back(depth as usize).expect("the label is valid");
        match label.header {
            Some(header) => self.graph.edges[edge].to = Some(header),
            None => label.exits.push(edge),
        }
    }

    fn push_label(&mut self) {
        self.labels.push(Label { live: self.open.is_some(), ..Label::default() });
    }

    fn innermost(&mut self) -> &mut Label {
        self.labels.last_mut().expect("operators stop at the function's end")
    }

    fn try_table(&mut self, catches: &[Catch], offset: Offset) {
        if self.open.is_some() {
            for (clause, catch) in (0..).zip(catches) {
                let (Catch::One { label, .. }
                | Catch::OneRef { label, .. }
                | Catch::All { label }
                | Catch::AllRef { label }) = *catch;
                self.edge_to_label(None, EdgeKind::Catch { offset, clause }, label);
            }
        }
        self.push_label();
    }

    fn enter_loop(&mut self, at: Offset, next: Offset) {
        self.push_label();
        if let Some(block) = self.close(Terminator::Loop, at) {
            let fall_in = self.edge(Some(block), EdgeKind::Next);
            self.open(next, [fall_in]);
            self.innermost().header = Some(block + 1);
            self.loop_depth += 1;
            self.deepest_loop = self.deepest_loop.max(self.loop_depth);
        }
    }

    fn enter_if(&mut self, at: Offset, next: Offset) {
        self.push_label();
        if let from @ Some(_) = self.close(Terminator::If, at) {
            let taken = self.edge(from, EdgeKind::Taken);
            self.innermost().otherwise = Some(self.edge(from, EdgeKind::NotTaken));
            self.open(next, [taken]);
        }
    }

    fn enter_else(&mut self, at: Offset, next: Offset) {
        self.jump(0, at);
        if let Some(otherwise) = self.innermost().otherwise.take() {
            self.open(next, [otherwise]);
        }
    }

    fn enter_catch(&mut self, at: Offset, next: Offset) {
        self.jump(0, at);
        if self.innermost().live {
            let caught = self.edge(None, EdgeKind::Catch { offset: at, clause: 0 });
            self.open(next, [caught]);
        }
    }

    fn end(&mut self, at: Offset, next: Offset) {
        let label = self.labels.pop().expect("operators stop at the function's end");
        if self.labels.is_empty() {
            return self.leave(Terminator::Leave, at);
        }
        self.loop_depth -= u32::from(label.header.is_some());
        let mut incoming = label.exits;
        incoming.extend(label.otherwise);
        // Where nothing joins, the open block simply goes on.
        if !incoming.is_empty() {
            if let from @ Some(_) = self.close(Terminator::Jump, at) {
                incoming.push(self.edge(from, EdgeKind::Next));
            }
            self.open(next, incoming);
        }
    }

    fn jump(&mut self, depth: u32, at: Offset) {
        if let from @ Some(_) = self.close(Terminator::Jump, at) {
            self.edge_to_label(from, EdgeKind::Next, depth);
        }
    }

    fn branch(&mut self, terminator: Terminator, depth: u32, at: Offset, next: Offset) {
        if let from @ Some(_) = self.close(terminator, at) {
            self.edge_to_label(from, EdgeKind::Taken, depth);
            let not_taken = self.edge(from, EdgeKind::NotTaken);
            self.open(next, [not_taken]);
        }
    }

    fn switch(&mut self, table: &BrTable<'_>, at: Offset) -> Result<(), Error> {
        if let from @ Some(_) = self.close(Terminator::BrTable, at) {
            let mut labels = table.targets().collect::<Result<Vec<_>, _>>()?;
            labels.push(table.default());
            labels.sort_unstable();
            labels.dedup();
            for label in labels {
                self.edge_to_label(from, EdgeKind::Case { label }, label);
            }
        }
        Ok(())
    }

    fn call(&mut self, callee: Callee, at: Offset, next: Offset) {
        if let from @ Some(_) = self.close(Terminator::Call(callee), at) {
            let returned = self.edge(from, EdgeKind::Next);
            self.edge(from, EdgeKind::Unwind);
            self.open(next, [returned]);
        }
    }

    fn leave(&mut self, terminator: Terminator, at: Offset) {
        if let from @ Some(_) = self.close(terminator, at) {
            self.edge(from, EdgeKind::Next);
        }
    }
}
