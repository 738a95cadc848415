// Groups a generated table.
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const duckdb = require("@duckdb/duckdb-wasm/dist/duckdb-node-blocking.cjs");
const bundle = (name) => ({ mainModule: require.resolve(`@duckdb/duckdb-wasm/dist/duckdb-${name}.wasm`) });
const database = await duckdb.createDuckDB({ mvp: bundle("mvp"), eh: bundle("eh") }, new duckdb.VoidLogger(), duckdb.NODE_RUNTIME);
await database.instantiate();
const rows = database.connect().query("select (i % 3)::int k, sum(i)::int s from range(10000) t(i) group by k order by k");
console.log(rows.toArray().map(({ k, s }) => `${k}:${s}`).join(" "));
