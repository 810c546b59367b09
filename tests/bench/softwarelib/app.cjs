// app.cjs PORT LEAK: answers requests with short-lived objects and a bounded cache, and keeps LEAK bytes of each.
const [port, leak] = process.argv.slice(2).map(Number);
const cache = [];
const kept = [];
let requests = 0;

/** @param {number} bytes */
const block = (bytes) => new Array(bytes / 8).fill(requests);

require("node:http").createServer((request, response) => {
  const garbage = Array.from({ length: 200 }, () => block(1000));
  cache[requests++ % 500] = garbage.slice(0, 20);
  for (let i = 0; i < leak; i += 1000) kept.push(block(1000));
  response.writeHead(204).end();
}).listen(port, "127.0.0.1");
