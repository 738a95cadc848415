// Chromium, Firefox and WebKit behind one small interface. Playwright drives only its own builds of the last two.
//
// A window has `open(url)`, `resize(width)`, `evaluate(expression)`, `press(...keys)` and `click(x, y)`.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { launchChromium, onPath } from "./support.mjs";

const HEIGHT = 800;
const PATIENCE = 60_000;
const KEY_CODES = { Enter: "\uE007", Escape: "\uE00C", ArrowUp: "\uE013", ArrowDown: "\uE015" };

/** Firefox would otherwise look for updates, lists and portals. */
const FIREFOX_OFFLINE = {
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "network.trr.mode": 5,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
};

/** Returns the first result of `attempt` that is not false or empty. */
export async function eventually(what, attempt) {
  for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; await sleep(30)) {
    const result = await attempt();
    if (result) return result;
  }
  assert.fail(`gave up waiting for ${what}`);
}

/** Starts a program with a home of its own. It and its children last as long as the test `t`. */
function start(t, program, argumentsFor) {
  const home = fs.mkdtempSync(path.join(os.tmpdir(), "wasm-tally-browser-"));
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: home, NO_AT_BRIDGE: "1", WEBKIT_DISABLE_COMPOSITING_MODE: "1" };
  const child = spawn(onPath(program), argumentsFor(home), { env, detached: true, stdio: ["ignore", "ignore", "pipe"] });
  const [ended, running] = [once(child, "exit"), () => child.exitCode === null && child.signalCode === null];
  let messages = "";
  child.stderr.on("data", (text) => (messages += text));
  t.after(async () => {
    if (running()) process.kill(-child.pid, "SIGTERM");
    await ended;
    child.stderr.destroy();
    fs.rmSync(home, { recursive: true, force: true, maxRetries: 10 });
  });
  return () => (assert.ok(running(), `${program} ended: ${messages}`), messages);
}

/** WebDriver and its successor BiDi spell actions alike. */
const inputBy = (perform) => ({
  press: (...keys) => {
    const actions = keys.flatMap((key) => ["keyDown", "keyUp"].map((type) => ({ type, value: KEY_CODES[key] ?? key })));
    return perform([{ type: "key", id: "keyboard", actions }]);
  },
  click: (x, y) => {
    const actions = [{ type: "pointerMove", x: Math.round(x), y: Math.round(y) }, { type: "pointerDown", button: 0 }, { type: "pointerUp", button: 0 }];
    return perform([{ type: "pointer", id: "mouse", actions }]);
  },
});

async function chromium(t) {
  const page = await (await launchChromium(t)).newPage({ offline: true });
  return {
    open: (url) => page.goto(url),
    resize: (width) => page.setViewportSize({ width, height: HEIGHT }),
    evaluate: (expression) => page.evaluate(expression),
    click: (x, y) => page.mouse.click(x, y),
    press: async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    },
  };
}

async function firefox(t) {
  const messages = start(t, "firefox-esr", (home) => {
    fs.writeFileSync(path.join(home, "user.js"), Object.entries(FIREFOX_OFFLINE).map(([name, value]) => `user_pref("${name}", ${value});\n`).join(""));
    return ["--headless", "--no-remote", "--profile", home, "--remote-debugging-port", "0", "about:blank"];
  });
  const [address] = await eventually("Firefox", () => messages().match(/ws:\/\/127\.0\.0\.1:\d+(?=\s)/));
  const [socket, replies] = [new WebSocket(`${address}/session`), []];
  socket.onmessage = ({ data }) => replies[JSON.parse(data).id]?.(JSON.parse(data));
  socket.onclose = () => replies.forEach((reply) => reply({ type: "error", message: "Firefox closed the connection" }));
  await once(socket, "open", { signal: AbortSignal.timeout(PATIENCE) });
  async function send(method, params) {
    const reply = await new Promise((resolve) => socket.send(JSON.stringify({ id: replies.push(resolve) - 1, method, params })));
    assert.equal(reply.type, "success", `${method}: ${reply.message}`);
    return reply.result;
  }
  await send("session.new", { capabilities: {} });
  const { context } = await send("browsingContext.create", { type: "tab" });
  return {
    open: (url) => send("browsingContext.navigate", { context, url, wait: "complete" }),
    resize: (width) => send("browsingContext.setViewport", { context, viewport: { width, height: HEIGHT } }),
    evaluate: async (expression) => {
      const { result, exceptionDetails } = await send("script.evaluate", { target: { context }, awaitPromise: true, expression: `(async () => JSON.stringify([await (${expression})]))()` });
      assert.ok(result, exceptionDetails?.text);
      return JSON.parse(result.value)[0];
    },
    ...inputBy((actions) => send("input.performActions", { context, actions })),
  };
}

async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

async function webkit(t) {
  const port = await freePort();
  const messages = start(t, "xvfb-run", (home) => {
    // The toolbar would keep the window wider than a phone.
    fs.mkdirSync(path.join(home, ".config/gtk-3.0"), { recursive: true });
    fs.writeFileSync(path.join(home, ".config/gtk-3.0/gtk.css"), "* { min-width: 0; margin: 0; padding: 0; }");
    return ["--auto-servernum", "--server-args=-screen 0 2000x1000x24", onPath("WebKitWebDriver"), "--host=127.0.0.1", `--port=${port}`];
  });
  await eventually("WebKit", () => (messages(), fetch(`http://127.0.0.1:${port}/status`).catch(() => null)));
  async function post(route, body) {
    const response = await fetch(`http://127.0.0.1:${port}/${route}`, { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE) });
    const { value } = await response.json();
    assert.ok(response.ok, `${route}: ${value?.error}: ${value?.message}\n${messages()}`);
    return value;
  }
  const { sessionId } = await post("session", { capabilities: { alwaysMatch: { timeouts: { script: PATIENCE } } } });
  const send = (command, body) => post(`session/${sessionId}/${command}`, body);
  return {
    open: (url) => send("url", { url }),
    resize: (width) => send("window/rect", { x: 0, y: 0, width, height: HEIGHT }),
    evaluate: (expression) => send("execute/sync", { script: `return (${expression})`, args: [] }),
    ...inputBy((actions) => send("actions", { actions })),
  };
}

/** Each opens a window that lasts as long as a test. */
export const BROWSERS = { Chromium: chromium, Firefox: firefox, WebKit: webkit };
