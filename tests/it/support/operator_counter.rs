//! The slowest and plainest way to count instructions, as an oracle for runs that trap.

use std::convert::Infallible;
use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{
    CodeSection, ConstExpr, ExportKind, ExportSection, GlobalSection, GlobalType, ValType,
};
use wasmparser::{ExportSectionReader, FunctionBody, GlobalSectionReader, Operator, Parser};

/// The export of the `i64` global that holds the count.
pub const OPERATORS: &str = "operators";

/// Adds one to a global before each operator that counts. `wasm` must define and export something,
/// define a global, and import none.
pub fn count_every_operator(wasm: &[u8]) -> Vec<u8> {
    let mut module = wasm_encoder::Module::new();
    Counter { global: 0 }.parse_core_module(&mut module, Parser::new(0), wasm).unwrap();
    module.finish()
}

struct Counter {
    global: u32,
}

impl Reencode for Counter {
    type Error = Infallible;

    fn parse_global_section(
        &mut self,
        globals: &mut GlobalSection,
        section: GlobalSectionReader<'_>,
    ) -> Result<(), Error> {
        self.global = section.count();
        utils::parse_global_section(self, globals, section)?;
        globals.global(
            GlobalType { val_type: ValType::I64, mutable: true, shared: false },
            &ConstExpr::i64_const(0),
        );
        Ok(())
    }

    fn parse_export_section(
        &mut self,
        exports: &mut ExportSection,
        section: ExportSectionReader<'_>,
    ) -> Result<(), Error> {
        exports.export(OPERATORS, ExportKind::Global, self.global);
        utils::parse_export_section(self, exports, section)
    }

    fn parse_function_body(
        &mut self,
        code: &mut CodeSection,
        body: FunctionBody<'_>,
    ) -> Result<(), Error> {
        use Operator::{Block, Drop, Else, End, Loop, Nop, Return, Unreachable};
        let mut function = self.new_function_with_parsed_locals(&body)?;
        for operator in body.get_operators_reader()? {
            let operator = operator?;
            if !matches!(
                operator,
                Nop | Drop | Block { .. } | Loop { .. } | Unreachable | Else | End | Return
            ) {
                function
                    .instructions()
                    .global_get(self.global)
                    .i64_const(1)
                    .i64_add()
                    .global_set(self.global);
            }
            function.instruction(&self.instruction(operator)?);
        }
        code.function(&function);
        Ok(())
    }
}
