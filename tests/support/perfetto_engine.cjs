// Runs the web worker of Perfetto's trace processor under Node, in the folder that holds it.
// Requests come on standard input, and the replies go to standard output.
const fs = require("node:fs");
const vm = require("node:vm");

globalThis.self = globalThis;
globalThis.location = { href: "" };
globalThis.importScripts = () => {};
globalThis.XMLHttpRequest = class {
  open(_method, path) {
    this.response = fs.readFileSync(path);
  }
  send() {}
};
console.log = console.warn;
vm.runInThisContext(fs.readFileSync("engine_bundle.js", "utf8"));

const port = { postMessage: (reply) => process.stdout.write(reply) };
globalThis.onmessage({ data: port });
const requests = new Uint8Array(fs.readFileSync(0));
setImmediate(() => port.onmessage({ data: requests }));
