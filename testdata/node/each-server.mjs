// Connects the TypeScript client to each server in argv[2] (JSON: {modern, url} or
// {modern, port}), and prints one line with what `use` returns for it.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

function transportFor({ url, port }) {
  if (url) {
    return new StreamableHTTPClientTransport(new URL(url));
  }
  const bridge = `process.stdin.pipe(require("node:net").connect(${port}, "127.0.0.1")).pipe(process.stdout)`;
  return new StdioClientTransport({ command: process.execPath, args: ["-e", bridge] });
}

export async function eachServer(use) {
  for (const target of JSON.parse(process.argv[2])) {
    const client = new Client({ name: "test", version: "1" }, target.modern ? { versionNegotiation: { mode: "auto" } } : {});
    try {
      await client.connect(transportFor(target));
      console.log(JSON.stringify(await use(client)));
    } catch (error) {
      console.log(JSON.stringify({ error: String(error) }));
    } finally {
      await client.close();
    }
  }
}
