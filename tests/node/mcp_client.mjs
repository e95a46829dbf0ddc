// Drives the gateway with an official TypeScript client: one JSON call on each line in, one JSON answer on each line out.

import { createInterface } from "node:readline";

const [flavour, url] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport } =
  flavour === "v1"
    ? {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      }
    : await import("@modelcontextprotocol/client");

const client = new Client({ name: "test", version: "1" }, flavour === "v1" ? {} : { versionNegotiation: { mode: flavour } });
const headers = { Authorization: `Bearer ${process.env.LASTCALL_TOKEN}` };
const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
await client.connect(transport);
const { tools } = await client.listTools(); // from here on it checks results against their schemas
console.log(JSON.stringify({ version: transport.protocolVersion, tools: tools.map((tool) => tool.name) }));

for await (const line of createInterface({ input: process.stdin })) {
  const { timeout, ...call } = JSON.parse(line);
  const options = [...(flavour === "v1" ? [undefined] : []), { timeout: timeout * 1000 }];
  const answer = await client.callTool(call, ...options).catch((error) => ({ raised: error.message }));
  console.log(JSON.stringify(answer));
}
await client.close();
