// `wasm-tally serve` with bodies that are streams, against Node's HTTP client and server.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";
import { Server, buildComponent } from "./serving.mjs";
import { Folder, exact } from "./support.mjs";

const LARGE = randomBytes(24 << 20);

/** Sends `pieces`, and returns the response with its body. */
async function exchange(server, path, pieces = [], { trailers, method = "POST" } = {}) {
  const request = server.request(path, { method, headers: { te: "trailers" } });
  const answered = once(request, "response").then(async ([response]) => ({ response, body: await buffer(response) }));
  for (const piece of pieces) request.write(piece);
  if (trailers) request.addTrailers(trailers);
  request.end();
  return answered;
}

for (const name of ["streams2", "streams3"]) {
  const start = (t, ...flags) => Server.start(t, new Folder(t), [...flags, buildComponent(name)]);

  test(`${name}: bodies of any size go both ways, in pieces and with trailers`, async (t) => {
    const server = await start(t);
    for (const path of ["/chunks/0", "/chunks/2", "/chunks/5000", "/sized/0", "/sized/3"]) {
      const { response, body } = await exchange(server, path, [], { method: "GET" });
      assert.deepEqual([response.statusCode, String(body)], [200, "abcd".repeat(path.split("/")[2])]);
    }
    assert.equal((await exchange(server, "/sized/3", [], { method: "HEAD" })).response.statusCode, 200);
    assert.ok((await exchange(server, "/echo", [LARGE])).body.equals(LARGE));
    const { response, body } = await exchange(server, "/echo", ["one", "two"], { trailers: { "x-sum": "7" } });
    assert.deepEqual([String(body), response.trailers["x-sum"]], ["onetwo", "7"]);

    // Each piece comes back before the next is sent.
    const request = server.request("/echo", { method: "POST" });
    request.write("ping");
    const [slow] = await once(request, "response");
    assert.equal(String(await once(slow, "data")), "ping");
    request.end("pong");
    assert.equal(String(await buffer(slow)), "pong");

    const { requests, totals } = exact(await server.stop());
    assert.deepEqual([requests.count, requests.failed, requests.instructions.total], [9, 0, totals.instructions]);
    assert.deepEqual(requests.routes.map(({ route }) => route).filter((route) => !route.startsWith("/*")).sort(), ["/echo", "/sized/*", "/sized/*"]);
  });

  test(`${name}: a large body is relayed to another server, whose answer is streamed back`, async (t) => {
    const mock = http.createServer(async (request, response) => {
      const body = await buffer(request);
      response.write(body.subarray(0, 5));
      setTimeout(() => response.end(body.subarray(5)), 1500);
    });
    await once(mock.listen(0, "127.0.0.1"), "listening");
    t.after(() => mock.close().closeAllConnections());
    const server = await start(t, "-S", "http");
    assert.ok((await exchange(server, `/relay/${mock.address().port}`, [LARGE])).body.equals(LARGE));
    assert.equal(exact(await server.stop()).requests.failed, 0);
  });

  test(`${name}: a client that leaves fails its own request and no other`, async (t) => {
    const server = await start(t);
    const request = server.request("/chunks/1000000000").end();
    const [response] = await once(request, "response");
    await once(response, "data");
    request.destroy();
    assert.equal(String((await exchange(server, "/chunks/1")).body), "abcd");
    const { requests } = exact(await server.stop());
    assert.deepEqual([requests.count, requests.failed], [2, 1]);
  });

  test(`${name}: a request's body still flows once the response has been given`, async (t) => {
    const server = await start(t);
    const request = server.request("/log", { method: "POST" });
    request.write("first, ");
    (await once(request, "response"))[0].resume();
    request.end("and last");
    await server.said(/first, and last/);
    assert.equal(exact(await server.stop()).requests.failed, 0);
  });

  test(`${name}: a thousand requests are under way at once`, async (t) => {
    const server = await start(t);
    const open = [];
    // A hundred at a time, since the system queues only so many connections.
    while (open.length < 1000) {
      const batch = Array.from({ length: 100 }, async () => {
        const request = server.request("/echo", { method: "POST" });
        request.write("a");
        return { request, body: buffer((await once(request, "response"))[0]) };
      });
      open.push(...(await Promise.all(batch)));
    }
    for (const { request } of open) request.end("b");
    for (const { body } of open) assert.equal(String(await body), "ab");
    const { requests } = exact(await server.stop());
    assert.deepEqual([requests.count, requests.failed], [1000, 0]);
  });
}
