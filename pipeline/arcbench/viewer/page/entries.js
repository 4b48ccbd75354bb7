// What the model and the harness said and did on the way to a step.

const PURPOSES = { play: "Model", summary: "Model, summarising", handoff: "Model, handing off", compaction: "Server, compacting", probe: "Probe for kept reasoning" };
const folds = new Map(); // the reader's choice for each kind of section, kept from step to step

function fold(kind, open, summary, ...content) {
  const details = make("details", "", make("summary", "", ...summary), ...content);
  details.open = folds.get(kind) ?? open;
  details.firstChild.onclick = () => { folds.set(kind, !details.open); };
  return details;
}

// Focusable, so that a long text can be scrolled by keyboard.
const block = (className, ...content) => Object.assign(make("div", `text ${className}`, ...content), { tabIndex: 0 });
const aside = (text) => make("span", "aside", text);
const inChat = ({ chat }) => chat && `chat ${chat}`;

function tokensOf({ usage, milliseconds }) {
  if (!usage) return "usage not reported";
  const part = (tokens, what) => (tokens ? ` (${figure(tokens)} ${what})` : "");
  return dotted(
    `${figure(usage.input_tokens)} in${part(usage.cached_tokens, "cached")}`,
    `${figure(usage.output_tokens)} out${part(usage.reasoning_tokens, "reasoning")}`,
    milliseconds >= 100 && `${(milliseconds / 1000).toFixed(1)} s`,
  );
}

function showCall(call, episode) {
  const stop = SITE.stops[call.stop ?? "unanswered"];
  const who = PURPOSES[call.purpose ?? "play"];
  return make(
    "article", "call",
    make("h3", "", episode.offline ? who.replace("Model", "Offline player") : who, " ", aside(dotted(inChat(call), call.model, tokensOf(call)))),
    stop && make("p", "warning", stop),
    call.reasoning && fold("reasoning", true, ["Reasoning"], block("reasoning", call.reasoning)),
    call.text && block("reply", call.text),
    ...(call.uses ?? []).map(showUse),
  );
}

// A program reads better as its lines than as a JSON string.
function spelt(written) {
  try {
    const given = JSON.parse(written);
    if (given?.constructor !== Object) return written;
    const spell = (value) => (typeof value === "string" ? (value.includes("\n") ? "\n" : " ") + value : ` ${JSON.stringify(value)}`);
    return Object.entries(given).map(([name, value]) => `${name}:${spell(value)}`).join("\n");
  } catch {
    return written;
  }
}

function showUse({ name, arguments: written = "", result, is_error }) {
  const given = spelt(written);
  const verdict = result === undefined ? "not run" : is_error && "error";
  const summary = ["Tool ", make("code", "", name), " ", verdict && make("span", "warning", verdict)];
  const content = [given && block("code", given), result && make("p", "label", "Result"), result && block("code result", result)];
  return make("div", "use", fold(`tool ${name}`, true, summary, ...content));
}

function showEntry(entry, episode) {
  if (entry.kind === "call") return showCall(entry, episode);
  if (entry.kind === "use") return showUse(entry);
  if (entry.kind === "message") {
    const title = [SITE.messages[entry.name] ?? SITE.messages.message, entry.chat && " ", entry.chat && aside(inChat(entry))];
    return fold(entry.name ?? "message", false, title, block("code", entry.text));
  }
  if (entry.kind === "mark") return make("p", "mark", SITE.marks[entry.name] ?? entry.name);
  return make("p", "written", entry.lines ? "Wrote " : "Removed ", make("code", "", entry.name));
}

function showOpening({ instructions, tools }) {
  const described = tools.map(([name, description]) => `${name}: ${description}`).join("\n\n");
  return [
    instructions && fold("prompt", true, ["System prompt"], block("", instructions.trim())),
    described && fold("tools", false, [count(tools.length, "tool")], block("", described)),
  ];
}

const isChoice = (entry) => entry.kind === "call" || entry.kind === "use";

function showEntries(episode, turn) {
  const step = episode.steps[turn];
  const show = (at) => episode.entries[at].map((entry) => showEntry(entry, episode));
  const note = (text) => make("p", "label", text);
  let shown = show(turn);
  if (turn === 0) {
    shown = [...showOpening(episode), ...shown];
  } else if (step.forced) {
    shown.push(note("The harness took this action itself, with no call."));
  } else if (!episode.entries[turn].some(isChoice)) {
    const origin = episode.entries.findLastIndex((entries, at) => at < turn && entries.some(isChoice));
    const plan = episode.entries[origin]?.findLast(isChoice);
    const planned = plan && (plan.kind === "use" || plan.uses);
    shown.push(note(planned ? `No new call: this action is part of the one made at step ${origin}.` : "The log holds no reply for this action."));
    if (planned) shown.push(showEntry(plan, episode));
  }
  const after = turn === episode.last ? show(turn + 1) : [];
  return after.length ? [...shown, make("h3", "part", "After the last action"), ...after] : shown;
}

// Notes and programs as they stood at the step, with the lines that their last edit added.
function showFiles(episode, turn) {
  const files = new Map();
  for (const version of episode.versions.filter((each) => each.turn <= turn)) {
    const before = files.get(version.name);
    files.set(version.name, { ...version, number: (before?.number ?? 0) + (version.lines ? 1 : 0), earlier: before?.lines });
  }
  const newestFirst = [...files.values()].filter((file) => file.lines).sort((one, other) => other.turn - one.turn);
  const shown = newestFirst.map(({ name, lines, earlier, number, turn: written }) => {
    const old = new Set(earlier ?? lines);
    const kept = new Set(lines);
    const [added, removed] = [lines.filter((line) => !old.has(line)), [...old].filter((line) => !kept.has(line))];
    const text = block("code");
    fill(text, lines.map((line) => (old.has(line) ? `${episode.lines[line]}\n` : make("ins", "", `${episode.lines[line]}\n`))));
    const about = dotted(`version ${number}, from step ${written}`, earlier && `+${added.length} −${removed.length} lines`);
    return fold(`file ${name}`, newestFirst.length <= 3, [make("code", "", name), " ", aside(about)], text);
  });
  return shown.length ? [make("h3", "part", "Notes and programs"), ...shown] : [];
}
