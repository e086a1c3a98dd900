// Calls a tool once it has been listed, so that the client checks the result
// against the tool's outputSchema.
import { eachServer } from "./each-server.mjs";

await eachServer(async (client) => {
  const [tool] = (await client.listTools()).tools;
  const result = await client.callTool({ name: tool.name, arguments: {} });
  return { hasOutputSchema: tool.outputSchema !== undefined, isError: result.isError === true, data: result.structuredContent };
});
