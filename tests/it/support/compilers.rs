//! Builds the programs of `tests/programs/`, for the second tier.

use super::{Folder, Output, project_path, required_folder};

impl Folder {
    /// Runs another program, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn tool(&self, program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> String {
        Output::of(&mut self.program(program, args)).succeeded().stdout
    }

    /// Compiles NAME.c into NAME.wasm, in two steps, since clang would otherwise run wasm-opt.
    #[track_caller]
    pub fn build_c(&self, name: &str, flags: &[&str], linker_flags: &[&str]) {
        let [source, object, module] = ["c", "o", "wasm"].map(|end| format!("{name}.{end}"));
        self.copy_program(&source);
        self.tool("clang-19", &[&["--target=wasm32-wasi", "-c", &source], flags].concat());
        self.tool(
            "clang-19",
            &[&["--target=wasm32-wasi", &object, "-o", &module], linker_flags].concat(),
        );
    }

    /// Compiles NAME.rs into NAME.wasm, with DWARF.
    #[track_caller]
    pub fn build_rust(&self, name: &str, flags: &[&str]) {
        let (source, module) = (format!("{name}.rs"), format!("{name}.wasm"));
        self.copy_program(&source);
        let rustc = required_folder("WASM_TALLY_RUST").join("bin/rustc");
        self.tool(
            rustc,
            &[&["-g", "--target=wasm32-unknown-unknown", &source, "-o", &module], flags].concat(),
        );
    }

    /// Compiles NAME.go into NAME.wasm, a WASI command.
    #[track_caller]
    pub fn build_go(&self, name: &str, flags: &[&str]) {
        let (source, module) = (format!("{name}.go"), format!("{name}.wasm"));
        self.copy_program(&source);
        let mut go = self.program("go", &[&["build", "-o", &module], flags, &[&source]].concat());
        Output::of(go.env("GOOS", "wasip1").env("GOARCH", "wasm")).succeeded();
    }

    pub fn copy_program(&self, file: &str) {
        std::fs::copy(project_path(&format!("tests/programs/{file}")), self.path(file)).unwrap();
    }
}
