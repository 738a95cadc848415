//! Parses the Rust on standard input and prints it again. It calls WASI itself, since few toolchains
//! come with a standard library for that.

const STDIN: u32 = 0;
const STDOUT: u32 = 1;

#[repr(C)]
struct Buffer(*const u8, usize);

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    fn fd_read(file: u32, buffers: &Buffer, count: usize, read: &mut usize) -> u32;
    fn fd_write(file: u32, buffers: &Buffer, count: usize, written: &mut usize) -> u32;
}

#[unsafe(no_mangle)]
extern "C" fn _start() {
    let (mut source, mut chunk, mut length) = (Vec::new(), [0; 4096], 1);
    while length > 0 {
        // SAFETY: the buffer is `chunk`.
        let error =
            unsafe { fd_read(STDIN, &Buffer(chunk.as_mut_ptr(), chunk.len()), 1, &mut length) };
        assert_eq!(error, 0);
        source.extend(&chunk[..length]);
    }
    let text = prettyplease::unparse(&syn::parse_file(str::from_utf8(&source).unwrap()).unwrap());
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        // SAFETY: the buffer is `rest`.
        let error = unsafe { fd_write(STDOUT, &Buffer(rest.as_ptr(), rest.len()), 1, &mut length) };
        assert_eq!(error, 0);
        rest = &rest[length..];
    }
}
