// Connects with nothing but a URL and a client id: oidc-client.mjs URL CLIENT_ID ERA [agree].
// The SDK has to find the issuer and get a token. With "agree", its user approves
// whatever is asked. Each line of input is a tool call, and gets one line of output.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { Client, ClientCredentialsProvider, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [url, clientId, era, agree] = process.argv.slice(2);
const client = new Client(
  { name: "oidc-client", version: "1" },
  { capabilities: agree ? { elicitation: { form: {} } } : {}, ...(era === "modern" && { versionNegotiation: { mode: "auto" } }) },
);
let asked = 0;
if (agree) {
  client.setRequestHandler("elicitation/create", () => {
    asked++;
    return { action: "accept", content: { approve: true } };
  });
}
const authProvider = new ClientCredentialsProvider({ clientId, clientSecret: randomUUID() });
await client.connect(new StreamableHTTPClientTransport(new URL(url), { authProvider }));

for await (const line of createInterface({ input: process.stdin })) {
  const result = await client.callTool(JSON.parse(line));
  console.log(JSON.stringify({ text: result.content[0].text, asked, revision: client.getNegotiatedProtocolVersion() }));
}
await client.close();
