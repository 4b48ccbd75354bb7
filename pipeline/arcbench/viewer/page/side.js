// One episode on the page: its board and figures (the stage), and what was said (the story).

const ORIGINS = { imported: "imported from another harness", external: "played by an outside agent" };
const TREATMENTS = { kept: "Earlier reasoning kept.", discarded: "Earlier reasoning discarded.", unverified: "Earlier reasoning not verified." };
const HINTS = { ACTION1: "↑", ACTION2: "↓", ACTION3: "←", ACTION4: "→" };
const FRAME_MS = 50;
const LONGEST_ANIMATION_MS = 3000;

const nameOf = ({ model, effort, harness, repeat }) => dotted(harness, effort, model, repeat > 1 && `repeat ${repeat}`);
const nextPaint = () => new Promise(requestAnimationFrame);

class Side {
  position = 0; // may pass the end, so that two sides of different lengths stay in step
  #frames = [];
  #showing = 0; // counts requests to draw, so that an overtaken one stops

  constructor(letter, episode) {
    Object.assign(this, { letter, episode, stage: instance("#stage"), story: instance("#story") });
    for (const part of [this.stage, this.story]) {
      part.dataset.side = letter;
      find(".badge", part).textContent = letter;
    }
    this.stage.ariaLabel = `Episode ${letter}: ${nameOf(episode.card)}`;
    this.story.ariaLabel = `What was said in episode ${letter}`;
    this.pick = Object.assign(find(".pick", this.stage), { ariaLabel: `Episode ${letter}` });
    this.scrub = Object.assign(find(".timeline input", this.stage), { max: episode.last, ariaLabel: `Step of ${letter} alone` });
    this.frameScrub = find(".frames input", this.stage);
    this.frameScrub.oninput = () => this.moveFrame(0);
    const { outcome, steps, baselines, last, card } = episode;
    const verdict = [
      SITE.outcomes[outcome] ?? "Unfinished",
      `${steps[last].cleared} of ${count(baselines.length, "level")}`,
      count(last, "action"),
      card.rhae !== null && `RHAE ${card.rhae.toFixed(1)}`,
    ];
    fill(find(".verdict", this.stage), verdict.map((fact) => fact && make("span", "", fact)));
    find(".blank", this.stage).hidden = steps.some((step) => step.frames > 0);
    find("h2 .aside", this.story).textContent = card.harness;
    find(".offline", this.stage).hidden = !episode.offline;
    find(".source", this.story).textContent = dotted(`Episode ${episode.key}`, card.game, episode.model, ORIGINS[episode.origin]);
  }

  get turn() {
    return Math.min(this.position, this.episode.last);
  }

  // The sides share their scales, so that they can be compared.
  setScales(episodes) {
    const peak = largest([1, ...episodes.map((episode) => episode.peak)]);
    const tokens = (this.scale = largest([peak, ...episodes.map((episode) => episode.limit ?? 0)]));
    fill(find(".plot", this.stage), drawTimeline(this.episode, peak));
    fill(find(".legend", this.stage), drawLegend(this.episode));
    Object.assign(find(".limit", this.stage), { hidden: !this.episode.limit }).style.left = `${(100 * this.episode.limit) / tokens}%`;
  }

  // Resolves when the board has settled. With no speed, the animation is skipped.
  async show(speed = 0) {
    const { turn, episode } = this;
    if (turn === this.shownTurn) return;
    this.shownTurn = turn;
    const request = ++this.#showing;
    this.#showFacts(episode.steps[turn]);
    find(".heading", this.story).textContent = turn ? `What led to step ${turn}` : "Before the first action";
    fill(find(".entries", this.story), showEntries(episode, turn));
    fill(find(".files", this.story), showFiles(episode, turn));
    const frames = await episode.frames(turn);
    if (turn !== this.shownTurn) return;
    this.#frames = frames;
    this.#showClick(episode.steps[turn].click);
    Object.assign(this.frameScrub, { max: frames.length, disabled: frames.length === 1 });
    const lasts = speed ? Math.min(LONGEST_ANIMATION_MS, (frames.length - 1) * FRAME_MS) / speed : 0;
    const started = performance.now();
    for (let elapsed = 0; elapsed < lasts; elapsed = performance.now() - started) {
      this.#draw(Math.floor((elapsed / lasts) * (frames.length - 1)));
      await nextPaint();
      if (request !== this.#showing) return;
    }
    this.#draw(frames.length - 1);
    this.stage.dataset.settled = turn;
  }

  moveFrame(by) {
    if (!this.#frames.length) return;
    this.#showing += 1;
    this.#draw(clamp(this.frameScrub.value - 1 + by, 0, this.#frames.length - 1));
  }

  get spoken() {
    const said = [".turn", ".action", ".status"].map((selector) => find(selector, this.stage).textContent);
    return `${this.letter}: ${said.join(". ")}`;
  }

  #write(selector, text) {
    find(selector, this.stage).textContent = text;
  }

  #showFacts(step) {
    const { episode, turn } = this;
    const { call, input, output, metered, unmetered } = step.so_far;
    const action = step.click ? `${step.action} at ${step.click.join(", ")}` : `${step.action} ${HINTS[step.action] ?? ""}`.trim();
    const level = `${count(step.spent, "action")}, baseline\u00a0${episode.baselines[step.level - 1]}`;
    const ending = turn === episode.last && SITE.outcomes[episode.outcome];
    this.scrub.value = turn;
    this.#write(".turn", `Step ${figure(turn)} of ${figure(episode.last)}`);
    this.#write(".action", action);
    this.#write(".status", dotted(`Level ${step.level}${step.clears ? " cleared" : ""}: ${level}`, step.state === "GAME_OVER" && "Game over", ending));
    this.#write(".size", call?.context ? `${call.estimated ? "about " : ""}${count(call.context, "token")}` : call || turn ? "Not recorded" : "No call yet");
    if (call?.context && episode.limit) find(".size", this.stage).append(" ", aside(`limit ${figure(episode.limit)}`));
    this.#write(".holds", call ? this.#holds(step.so_far) : "");
    this.#write(".spent", metered ? `${unmetered ? "at least " : ""}${figure(input)} in · ${figure(output)} out` : turn ? "Not recorded" : "None");
    find(".fill", this.stage).style.width = `${(100 * (call?.context ?? 0)) / this.scale}%`;
    find("canvas", this.stage).ariaLabel = `The board. ${this.spoken}`;
  }

  #holds({ call, mark }) {
    const held = call.messages ? count(call.messages, "message") + (call.pictures ? ` with ${count(call.pictures, "picture")}` : "") : "";
    const since = !mark ? ", from the start" : mark.name === "truncation" ? ", older ones dropped" : `, since the ${SHRINKS[mark.name] ?? mark.name} at step ${mark.turn}`;
    return `${held && `${held}${since}.`} ${TREATMENTS[call.treatment] ?? ""}`.trim();
  }

  #showClick(click) {
    const ring = Object.assign(find(".click", this.stage), { hidden: !click });
    if (click) placed(ring, { left: `${(100 * (click[0] + 0.5)) / SIDE}%`, top: `${(100 * (click[1] + 0.5)) / SIDE}%` });
  }

  #draw(number) {
    const cells = this.#frames[number];
    const image = new ImageData(SIDE, SIDE);
    image.data.fill(255);
    cells.forEach((cell, at) => image.data.set(SITE.palette[cell & 15], at * 4));
    find("canvas", this.stage).getContext("2d").putImageData(image, 0, 0);
    this.frameScrub.value = number + 1;
    this.#write(".frame-count", `Frame ${number + 1} of ${this.#frames.length}`);
    const digits = Array.from(cells, (cell) => (cell & 15).toString(16)).join("");
    find(".cells pre", this.story).textContent = digits.match(new RegExp(`.{${SIDE}}`, "g")).join("\n");
  }
}
