// Lists the tools, and makes a call that is refused and one that is not.
import { eachServer } from "./each-server.mjs";

async function pay(client, amount) {
  const result = await client.callTool({ name: "pay", arguments: { amount } });
  return { isError: result.isError === true, text: result.content[0].text, violation: result._meta?.["bailiff/violation"] };
}

await eachServer(async (client) => ({
  revision: client.getNegotiatedProtocolVersion(),
  tools: (await client.listTools()).tools.map((tool) => tool.name),
  refused: await pay(client, 11),
  allowed: await pay(client, 5),
}));
