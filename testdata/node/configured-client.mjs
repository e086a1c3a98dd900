// Starts the server that a client configuration names, as a desktop client does:
// configured-client.mjs CONFIG NAME. Each line of input is a tool call, or {} for
// the tool list, and gets one line of output.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [config, name] = process.argv.slice(2);
const client = new Client({ name: "configured-client", version: "1" });
await client.connect(new StdioClientTransport(JSON.parse(readFileSync(config, "utf8")).mcpServers[name]));

for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  if (call.name) {
    const result = await client.callTool(call);
    console.log(JSON.stringify({ isError: result.isError, text: result.content[0].text }));
  } else {
    console.log(JSON.stringify({ tools: (await client.listTools()).tools.map((tool) => tool.name) }));
  }
}
await client.close();
