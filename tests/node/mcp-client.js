// Calls an MCP server with the official client, once under each kind of handshake, and prints what it got.
// Usage: node mcp-client.js CALLS_AS_JSON (URL | PROGRAM ARGS...)

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [calls, target, ...args] = process.argv.slice(2);
const visits = [];
for (const options of [{}, { versionNegotiation: { mode: { pin: "2026-07-28" } } }]) {
  const client = new Client({ name: "kb-tests", version: "0" }, options);
  await client.connect(
    target.startsWith("http://")
      ? new StreamableHTTPClientTransport(new URL(target))
      : new StdioClientTransport({ command: target, args }),
  );
  const { tools } = await client.listTools();
  const results = [];
  for (const call of JSON.parse(calls)) results.push(await client.callTool(call));
  visits.push({ tools, results });
  await client.close();
}
console.log(JSON.stringify(visits));
