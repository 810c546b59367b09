// Starting the real programs, on loopback and in scratch folders, and stopping them again.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const PROGRAMS = resolve(process.env.TIDEMARK_BIN ?? join(ROOT, "build/bin"));

export const program = (name) => join(PROGRAMS, name);

export const MIB = 1024 ** 2;
export const GIB = 1024 ** 3;

/** Retries until check() returns without throwing. */
export async function eventually(check, seconds = 30) {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(50);
    }
  }
}

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((done) => server.close(done));
  return port;
}

/** Everything that one test file starts. */
export class World {
  folder = mkdtempSync(join(tmpdir(), "tidemark-browser-"));
  #children = [];

  constructor() {
    process.once("exit", () => this.#children.forEach((child) => child.kill()));
  }

  file(name, text) {
    writeFileSync(join(this.folder, name), text);
    return join(this.folder, name);
  }

  spawn(command, ...args) {
    const env = { ...process.env, TIDEMARK_BIN: undefined, XDG_STATE_HOME: this.folder };
    const child = spawn(command, args, { cwd: ROOT, env });
    child.output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (child.output += text));
    const ended = once(child, "close");
    child.stop = () => (child.kill(), ended);
    this.#children.push(child);
    return child;
  }

  /** A collector that keeps every sample. Its url ends in a slash. */
  async collector({ flags = [], prefix = "", writeToken } = {}) {
    const port = await freePort();
    const url = `http://127.0.0.1:${port}${prefix}/`;
    const db = join(this.folder, `${port}.db`);
    const args = ["--listen", `127.0.0.1:${port}`, "--db", db, "--min-interval", "0", ...flags];
    let child;
    const collector = {
      url,
      db,
      stop: () => child.stop(),
      start: (...more) => {
        child = this.spawn(
          join(PROGRAMS, "tidemark-collector"),
          ...args,
          ...more,
          ...(prefix ? ["--url-prefix", prefix] : []),
        );
        return eventually(async () => {
          if (!(await fetch(`${url}-/ready`).catch(() => null))?.ok) throw new Error(`not ready: ${child.output}`);
        });
      },
      async push(lines, source) {
        const headers = {
          ...(writeToken && { Authorization: `Bearer ${writeToken}` }),
          ...(source && { "X-Tidemark-Source": source }),
        };
        const reply = await fetch(`${url}api/v1/import/prometheus`, {
          method: "POST",
          body: lines.join("\n"),
          headers,
        });
        if (reply.status !== 204) throw new Error(await reply.text());
      },
    };
    await collector.start();
    return collector;
  }

  /** A real nginx with TLS in front of the collector's prefix, set up as the manual says. Returns its address. */
  async proxy(collector) {
    const [port, target] = [await freePort(), new URL(collector.url)];
    const [key, certificate] = ["key.pem", "cert.pem"].map((name) => join(this.folder, name));
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost";
    execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", certificate], { stdio: "ignore" });
    const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
    const config = `daemon off; master_process off; pid nginx.pid; events {}
      http { access_log off; ${scratch.join(" ")}
        server { listen 127.0.0.1:${port} ssl; ssl_certificate ${certificate}; ssl_certificate_key ${key};
          location ${target.pathname.slice(0, -1)} { proxy_pass ${target.origin}; proxy_set_header Host $http_host; } } }`;
    const flags = ["-e", "stderr", "-p", this.folder, "-c", this.file("nginx.conf", config)];
    const child = this.spawn("env", `PATH=${process.env.PATH}:/usr/sbin`, "nginx", ...flags);
    await eventually(async () => {
      const socket = connect(port, "127.0.0.1");
      await once(socket, "connect").catch(() => Promise.reject(new Error(`no nginx: ${child.output}`)));
      socket.destroy();
    });
    return `https://127.0.0.1:${port}${target.pathname}`;
  }

  reporter(collector, ...flags) {
    return this.spawn(join(PROGRAMS, "tidemark-reporter"), "--collector", collector.url.slice(0, -1), ...flags);
  }

  /** Returns the demo's address, once it has its history and its first findings. */
  async demo(flags, seconds = 180) {
    const port = await freePort();
    const child = this.spawn(
      "env",
      `TIDEMARK_BIN=${PROGRAMS}`,
      "python3",
      "-m",
      "demo",
      "--listen",
      `127.0.0.1:${port}`,
      ...flags,
    );
    await eventually(() => {
      if (child.exitCode === null && !child.output.includes("The demo is at")) throw new Error(child.output);
    }, seconds);
    if (child.exitCode !== null) throw new Error(child.output);
    return `http://127.0.0.1:${port}/`;
  }

  async close() {
    await Promise.all(this.#children.map((child) => child.stop()));
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/**
 * A host's reports as lines of Prometheus text, one report at each of the times (Unix seconds).
 * programs maps a name to a function from the time to its bytes.
 */
export function reports({
  host,
  times,
  interval,
  total = 8 * GIB,
  kernel = 100 * MIB,
  unattributed = 200 * MIB,
  programs,
}) {
  const name = `host=${JSON.stringify(host)}`;
  return times.flatMap((time) => {
    const sizes = Object.entries(programs).map(([program, size]) => [program, size(time)]);
    const used = sizes.reduce((sum, [, size]) => sum + size, kernel + unattributed);
    return [
      `tidemark_reporter_interval_seconds{${name}} ${interval}`,
      `tidemark_host_memory_total_bytes{${name}} ${total}`,
      `tidemark_host_memory_available_bytes{${name}} ${total - used}`,
      `tidemark_host_memory_kernel_bytes{${name}} ${kernel}`,
      ...sizes.flatMap(([program, size]) => {
        const labels = `${name},user="app",program=${JSON.stringify(program)},version="1.0"`;
        return [`tidemark_program_anonymous_bytes{${labels}} ${size}`, `tidemark_program_processes{${labels}} 1`];
      }),
    ].map((line) => `${line} ${time * 1000}`);
  });
}

/** Lines of Prometheus text for one series. value is a number, or a function of the time. */
export function samples(series, times, value) {
  return times.map((time) => `${series} ${typeof value === "function" ? value(time) : value} ${time * 1000}`);
}

/** The same for a series that then ends, as a reporter says of what has exited. */
export function endedSamples(series, times, value) {
  return [...samples(series, times, value), `# STALE ${series} ${(times.at(-1) + 10) * 1000}`];
}

/** From start up to and including end. */
export function every(interval, start, end) {
  return Array.from({ length: Math.floor((end - start) / interval) + 1 }, (_, i) => start + i * interval);
}
