// Written by `kenning setup opencode`, which replaces this file when it is run again.
// It tells kenning's hooks of OpenCode's events in Claude Code's words, and shows the model their
// answers. OpenCode 1 calls `server`, and OpenCode 2 calls `setup`.
import { execFile } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

const DATA = join(process.env.XDG_DATA_HOME || join(homedir(), ".local", "share"), "opencode");
const TOOLS = { bash: "Bash", shell: "Bash", edit: "Edit", write: "Write", patch: "apply_patch" };

/** Each release channel has a database of its own. The one in use has just been written. */
function database() {
  if (process.env.OPENCODE_DB) return resolve(DATA, process.env.OPENCODE_DB);
  try {
    const paths = readdirSync(DATA).filter((name) => /^opencode.*\.db(-wal)?$/.test(name)).map((name) => join(DATA, name));
    return paths.sort((one, other) => statSync(other).mtimeMs - statSync(one).mtimeMs)[0].replace(/-wal$/, "");
  } catch {
    return join(DATA, "opencode.db");
  }
}

function execute(hook, event) {
  const [program, ...words] = hook.arguments;
  const options = { env: { ...process.env, ...registered.environment }, timeout: hook.seconds * 1000 };
  return new Promise((resolve) => {
    const child = execFile(program, words, options, (error, output, reason) => resolve({ error, output, reason }));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(event));
  });
}

/** Throws, which stops the tool, unless the gate has run and has no objection. A teammate may lack kenning. */
async function pass(gate, event) {
  const { error, reason } = await execute(gate, event);
  if (error?.code === "ENOENT" && !gate.fails_closed) return;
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
    this.capturing = Promise.resolve();
  }

  /** OpenCode has no event for a conversation that is resumed, so any first event is its start. */
  open(id, source = "startup") {
    if (!this.known.has(id)) this.known.set(id, this.start(id, source));
    return this.known.get(id);
  }

  async start(id, source) {
    const parent = await this.lookUp(id).then((session) => session?.parentID, () => undefined);
    const who = parent ? { session_id: parent, agent_id: id } : { session_id: id };
    who.transcript_path = `${database()}#${who.session_id}`;
    const conversation = { who, unsent: [], inserted: [] };
    await this.tell(conversation, parent ? "SubagentStart" : "SessionStart", { source });
    conversation.opening = conversation.unsent.splice(0).join("\n");
    return conversation;
  }

  async tell({ who, unsent }, name, fields = {}) {
    for (const hook of registered.hooks) {
      const matches = !hook.matcher || new RegExp(`^(${hook.matcher})$`).test(fields.tool_name);
      if (hook.event !== name || !matches) continue;
      const event = { hook_event_name: name, cwd: this.folder, ...who, ...fields };
      const text = await (hook.arguments.at(-3) === "gate" ? pass : run)(hook, event);
      if (text) unsent.push(text);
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

  /** Captures run one after another, and `capturing` ends with the last of them. */
  stopped(id) {
    const stop = async () => this.known.has(id) && this.tell(await this.open(id), "Stop");
    return (this.capturing = this.capturing.then(stop).catch(() => {}));
  }

  /** The start's text, for the system prompt of every request. Changing it would cost the prompt cache. */
  async opening(id) {
    return id ? (await this.open(id)).opening : "";
  }

  /** Takes what hooks have said since the start, to go with a prompt or a tool's result. */
  async take(id) {
    return (await this.open(id)).unsent.splice(0).join("\n");
  }

  /** OpenCode 2 keeps nothing that is added to a request, so each text is put in the same place every time. */
  async insertInto(id, messages) {
    const { inserted } = await this.open(id);
    const latest = messages.findLast((message) => message.id)?.id;
    const text = latest && (await this.take(id));
    if (text) inserted.push({ after: latest, text });
    for (const { after, text } of inserted.toReversed()) {
      let position = messages.findLastIndex((message) => message.id === after) + 1;
      while (messages[position]?.role === "tool") position++;
      if (position) messages.splice(position, 0, { role: "user", content: [{ type: "text", text }] });
    }
  }
}

async function server({ directory, client }) {
  const lookUp = async (id) => (await client.session.get({ path: { id } })).data;
  const conversations = new Conversations(directory, lookUp);
  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      await conversations.prompt(sessionID, typed.map((part) => part.text).join("\n"));
      const text = parts.length && (await conversations.take(sessionID));
      if (!text) return;
      const id = `${parts.at(-1).id}k`; // parts are ordered by their ids
      parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const text = await conversations.opening(sessionID);
      // Strict back ends refuse a second system message.
      if (text) system[0] = system.length ? `${system[0]}\n\n${text}` : text;
    },
    "tool.execute.before": (call, { args }) => conversations.tool("PreToolUse", call, args),
    "tool.execute.after": async (call, result) => {
      await conversations.finished(call, call.args, result?.output, result?.metadata?.exit);
      const text = typeof result?.output === "string" && (await conversations.take(call.sessionID));
      if (text) result.output += `\n\n${text}`;
    },
    "experimental.session.compacting": ({ sessionID }) => conversations.compacting(sessionID),
    event: async ({ event }) => {
      if (event.type === "session.idle") await conversations.stopped(event.properties.sessionID);
    },
    // `opencode run` exits as soon as it is idle, and waits only for this.
    dispose: () => conversations.capturing,
  };
}

async function setup({ location, session, tool, event }) {
  const lookUp = async (sessionID) => session.get({ sessionID });
  const conversations = new Conversations(location.directory, lookUp);
  await session.hook("prompt", ({ sessionID, prompt }) => conversations.prompt(sessionID, prompt.text));
  await session.hook("context", async ({ sessionID, system, messages = [] }) => {
    const text = await conversations.opening(sessionID);
    if (text) system.push({ type: "text", text });
    await conversations.insertInto(sessionID, messages);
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
