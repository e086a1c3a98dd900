// For each server in argv[2] (JSON: {modern, url} or {modern, port}), lists the
// tools, makes a call that is refused and one that is not, and prints one line.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

function transportFor({ url, port }) {
  if (url) {
    return new StreamableHTTPClientTransport(new URL(url));
  }
  const bridge = `process.stdin.pipe(require("node:net").connect(${port}, "127.0.0.1")).pipe(process.stdout)`;
  return new StdioClientTransport({ command: process.execPath, args: ["-e", bridge] });
}

async function pay(client, amount) {
  const result = await client.callTool({ name: "pay", arguments: { amount } });
  return { isError: result.isError === true, text: result.content[0].text, violation: result._meta?.["bailiff/violation"] };
}

async function report(target) {
  const client = new Client({ name: "refusal", version: "1" }, target.modern ? { versionNegotiation: { mode: "auto" } } : {});
  try {
    await client.connect(transportFor(target));
    return {
      revision: client.getNegotiatedProtocolVersion(),
      tools: (await client.listTools()).tools.map((tool) => tool.name),
      refused: await pay(client, 11),
      allowed: await pay(client, 5),
    };
  } catch (error) {
    return { error: String(error) };
  } finally {
    await client.close();
  }
}

for (const target of JSON.parse(process.argv[2])) {
  console.log(JSON.stringify(await report(target)));
}
