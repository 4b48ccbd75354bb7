// Loads and unpacks what pack.py wrote.

const SIDE = 64;
const CELLS = SIDE * SIDE;
const REELS_KEPT = 4;
const packs = new Map();
window.arcbenchReplay = (key, text, reels) => packs.set(key, { text, reels });

function inflate(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

async function loadEpisode(card) {
  if (!packs.has(card.key)) {
    const source = `replays/${encodeURIComponent(card.key)}.js`;
    await new Promise((done) => {
      document.head.append(Object.assign(make("script"), { src: source, onload: done, onerror: done }));
    });
    if (!packs.has(card.key)) {
      throw new Error(`${source} is missing or damaged. Keep that folder beside this page, or delete it and run arcbench report.`);
    }
  }
  const { text, reels } = packs.get(card.key);
  return new Episode(card, await inflate(text).json(), reels);
}

class Episode {
  #unpacked = new Map();

  constructor(card, described, reels) {
    Object.assign(this, described, { card, reels, last: described.steps.length - 1 });
    this.marks = [];
    this.versions = [];
    let now = { call: null, mark: null, input: 0, output: 0, metered: 0, unmetered: 0 };
    this.steps.forEach((step, turn) => {
      const before = this.steps[turn - 1];
      step.offset = before?.reel === step.reel ? before.offset + before.frames : 0;
      step.spent = turn === 0 ? 0 : before.level === step.level ? before.spent + 1 : 1;
      step.clears = turn > 0 && step.cleared > before.cleared;
      step.so_far = now = { ...now };
      for (const entry of this.entries[turn]) this.#note(entry, turn, now);
      if (turn === this.last) for (const entry of this.entries[turn + 1]) this.#note(entry, turn, now);
    });
    this.peak = largest(this.steps.map((step) => step.so_far.call?.context ?? 0));
  }

  #note(entry, turn, now) {
    if (entry.kind === "mark") this.marks.push({ name: entry.name, turn });
    if (entry.kind === "file") this.versions.push({ name: entry.name, lines: entry.lines, turn });
    if (entry.kind !== "call") return;
    now[entry.usage ? "metered" : "unmetered"] += 1;
    now.input += entry.usage?.input_tokens ?? 0;
    now.output += entry.usage?.output_tokens ?? 0;
    if (entry.purpose !== "probe") Object.assign(now, { call: entry, mark: this.marks.at(-1) });
  }

  // The step whose board first shows the level, or -1.
  levelStart(level) {
    return this.steps.findIndex((step) => step.cleared >= level - 1);
  }

  // A step that returned no frame leaves the board as it was.
  async frames(turn) {
    const shown = this.steps.findLastIndex((step, at) => at <= turn && step.frames > 0);
    if (shown < 0) return [new Uint8Array(CELLS)];
    const { reel, offset, frames } = this.steps[shown];
    const cells = await this.#reel(reel);
    const all = Array.from({ length: frames }, (_, at) => cells.subarray((offset + at) * CELLS, (offset + at + 1) * CELLS));
    return shown === turn ? all : all.slice(-1);
  }

  #reel(number) {
    const reel = this.#unpacked.get(number) ?? inflate(this.reels[number]).arrayBuffer().then((buffer) => {
      const cells = new Uint8Array(buffer);
      for (let at = CELLS; at < cells.length; at++) cells[at] ^= cells[at - CELLS];
      return cells;
    });
    this.#unpacked.delete(number);
    this.#unpacked.set(number, reel);
    if (this.#unpacked.size > REELS_KEPT) this.#unpacked.delete(this.#unpacked.keys().next().value);
    return reel;
  }
}
