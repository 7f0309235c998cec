// Written by `kenning setup opencode`, which replaces this file when it is run again.
// It tells kenning's hooks of OpenCode's events in Claude Code's words, and shows the model their
// answers. OpenCode 1 calls `server`, and OpenCode 2 calls `setup`.
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";

const DATA = process.env.XDG_DATA_HOME || join(homedir(), ".local", "share");
const DATABASE = join(DATA, "opencode", "opencode.db");
const TOOLS = { bash: "Bash", shell: "Bash", edit: "Edit", write: "Write" };

function execute(hook, event) {
  const [program, ...words] = hook.arguments;
  const options = { env: { ...process.env, ...registered.environment }, timeout: hook.seconds * 1000 };
  return new Promise((resolve) => {
    const child = execFile(program, words, options, (error, output, reason) => resolve({ error, output, reason }));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(event));
  });
}

/** Throws, which stops the tool, unless the gate has run and has no objection. */
async function pass(gate, event) {
  const { error, reason } = await execute(gate, event);
  if (error) throw new Error(reason || `kenning gate, gate_error: ${error.message}`);
}

/** What the hook has for the model. A hook that fails has nothing. */
function run(hook, event) {
  return execute(hook, event)
    .then(({ output }) => JSON.parse(output).hookSpecificOutput.additionalContext)
    .catch(() => undefined);
}

class Conversations {
  constructor(folder, lookUp) {
    this.folder = folder;
    this.lookUp = lookUp;
    this.known = new Map();
  }

  /** OpenCode has no event for a conversation that is resumed, so any first event is its start. */
  open(id, source = "startup") {
    if (!this.known.has(id)) this.known.set(id, this.start(id, source));
    return this.known.get(id);
  }

  async start(id, source) {
    const parent = await this.lookUp(id).then((session) => session?.parentID, () => undefined);
    const who = parent ? { session_id: parent, agent_id: id } : { session_id: id };
    who.transcript_path = `${DATABASE}#${who.session_id}`;
    const conversation = { who, context: [] };
    await this.tell(conversation, parent ? "SubagentStart" : "SessionStart", { source });
    return conversation;
  }

  async tell({ who, context }, name, fields = {}) {
    for (const hook of registered.hooks) {
      const matches = !hook.matcher || new RegExp(`^(${hook.matcher})$`).test(fields.tool_name);
      if (hook.event !== name || !matches) continue;
      const event = { hook_event_name: name, cwd: this.folder, ...who, ...fields };
      const text = await (hook.arguments.at(-3) === "gate" ? pass : run)(hook, event);
      if (text) context.push(text);
    }
  }

  async prompt(id, prompt) {
    const conversation = await this.open(id);
    if (!conversation.who.agent_id) await this.tell(conversation, "UserPromptSubmit", { prompt });
  }

  async tool(name, { sessionID, tool }, input, outcome) {
    const tool_input = { ...input, file_path: input?.filePath ?? input?.path };
    const fields = { tool_name: TOOLS[tool] ?? tool, tool_input, ...outcome };
    await this.tell(await this.open(sessionID), name, fields);
  }

  finished(call, input, output, hasFailed) {
    return hasFailed
      ? this.tool("PostToolUseFailure", call, input, { error: output })
      : this.tool("PostToolUse", call, input, { tool_response: output });
  }

  async compacting(id) {
    await this.tell(await this.open(id), "PreCompact");
    this.known.delete(id);
    await this.open(id, "compact");
  }

  async stopped(id) {
    if (this.known.has(id)) await this.tell(await this.open(id), "Stop");
  }

  /** OpenCode keeps no system text from one request to the next, so each gets all of it. */
  async context(id) {
    return id ? (await this.open(id)).context : [];
  }
}

async function server({ directory, client }) {
  const lookUp = async (id) => (await client.session.get({ path: { id } })).data;
  const conversations = new Conversations(directory, lookUp);
  return {
    "chat.message": ({ sessionID }, { parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      return conversations.prompt(sessionID, typed.map((part) => part.text).join("\n"));
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      system.push(...(await conversations.context(sessionID)));
    },
    "tool.execute.before": (call, { args }) => conversations.tool("PreToolUse", call, args),
    "tool.execute.after": (call, result) =>
      conversations.finished(call, call.args, result?.output, result?.metadata?.exit),
    "experimental.session.compacting": ({ sessionID }) => conversations.compacting(sessionID),
    event: async ({ event }) => {
      if (event.type === "session.idle") await conversations.stopped(event.properties.sessionID);
    },
  };
}

async function setup({ location, session, tool, event }) {
  const lookUp = async (sessionID) => session.get({ sessionID });
  const conversations = new Conversations(location.directory, lookUp);
  await session.hook("prompt", ({ sessionID, prompt }) => conversations.prompt(sessionID, prompt.text));
  await session.hook("context", async ({ sessionID, system }) => {
    for (const text of await conversations.context(sessionID)) system.push({ type: "text", text });
  });
  await session.hook("compaction", ({ sessionID }) => conversations.compacting(sessionID));
  await tool.hook("execute.before", (call) => conversations.tool("PreToolUse", call, call.input));
  await tool.hook("execute.after", (call) => {
    const output = call.error?.message ?? call.result?.content;
    return conversations.finished(call, call.input, output, call.error || call.result?.metadata?.exit);
  });
  const listening = new AbortController();
  (async () => {
    for await (const { type, data } of event.subscribe({ signal: listening.signal })) {
      const isOver = type === "session.idle" || type === "session.execution.succeeded";
      if (isOver) await conversations.stopped(data?.sessionID);
    }
  })().catch(() => {});
  return () => listening.abort();
}

export default { id: "kenning", server, setup };
