// Evaluates a line of Ruby.
import fs from "node:fs";
import { DefaultRubyVM } from "@ruby/wasm-wasi/dist/node";

const module = await WebAssembly.compile(fs.readFileSync("node_modules/@ruby/3.4-wasm-wasi/dist/ruby.wasm"));
const { vm } = await DefaultRubyVM(module);
console.log(vm.eval("(1..2000).map { |n| n * n }.select(&:even?).sum").toString());
