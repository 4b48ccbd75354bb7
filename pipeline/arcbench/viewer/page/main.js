// Which episodes are open and where they stand, kept in the address so that any step can be linked to.

const HOLD_MS = 450;
const ADDRESS_MS = 150; // browsers refuse to rewrite the address many times a second
const CARDS = SITE.cards.map(([key, model, effort, harness, game, repeat, rhae]) => ({ key, model, effort, harness, game, repeat, rhae }));
const lessMotion = matchMedia("(prefers-reduced-motion: reduce)");
let sides = [];
let playing = null; // stands for the current playback
let opening = 0;
let addressTimer;

const speed = () => Number(find("#speed").value);
const atEnd = () => sides.every((side) => side.turn === side.episode.last);
const ofGame = (game) => CARDS.filter((card) => card.game === game);

function likest(cards, wanted) {
  const likeness = (card) => ["model", "effort", "harness", "repeat"].reduce((sum, name) => 2 * sum + (card[name] === wanted[name]), 0);
  return cards.reduce((best, card) => (likeness(card) > likeness(best) ? card : best), cards[0]);
}

function complain(problem) {
  Object.assign(find("#problem"), { hidden: !problem, textContent: problem });
  find("main").hidden = Boolean(problem);
}

async function open(cards, positions = [0, 0]) {
  const request = ++opening;
  pause();
  clearTimeout(addressTimer);
  try {
    const episodes = await Promise.all(cards.filter(Boolean).map(loadEpisode));
    if (request !== opening) return;
    const focused = sides.findIndex((side) => side.pick === document.activeElement);
    sides = episodes.map((episode, at) => new Side("AB"[at], episode));
    complain("");
    layOut();
    (sides[focused] ?? (focused > 0 ? sides[0] : null))?.pick.focus();
    await go((side, at) => positions[at]);
  } catch (error) {
    if (request === opening) complain(error.message);
  }
}

function offer(select, cards, chosen, none, choose) {
  const options = cards.map((card) => new Option(nameOf(card), CARDS.indexOf(card), false, card === chosen));
  fill(select, [none && new Option(none, "none"), ...options]);
  select.onchange = () => choose(CARDS[select.value]);
}

function layOut() {
  const cards = sides.map((side) => side.episode.card);
  const { game } = cards[0];
  const reopen = (at) => (card) => open(Object.assign([...cards], { [at]: card }), [0, 1].map((each) => (sides[each] ?? sides[0]).position));
  document.title = `${game}: ${cards.map((card) => card.harness).join(" and ")} · arcbench`;
  find("#game").value = game;
  find("#sides").className = sides.length > 1 ? "pair" : "single";
  find("#compare").hidden = sides.length > 1 || ofGame(game).length < 2;
  offer(find("#compare select"), ofGame(game), null, "nothing", reopen(1));
  sides.forEach((side, at) => {
    side.setScales(sides.map((each) => each.episode));
    offer(side.pick, ofGame(cards[at].game), cards[at], at > 0 && "Close this side", reopen(at));
    side.scrub.oninput = () => jump((each) => (each === side ? side.scrub.valueAsNumber : each.position));
  });
  fill(find("#stages"), sides.map((side) => side.stage));
  fill(find("#stories"), sides.map((side) => side.story));
  find("#scrub").max = largest(sides.map((side) => side.episode.last));
  const levels = Array.from({ length: largest(sides.map((side) => side.episode.baselines.length)) }, (_, at) => (
    Object.assign(make("button", "", String(at + 1)), {
      ariaLabel: `Level ${at + 1}`,
      disabled: sides.every((side) => side.episode.levelStart(at + 1) < 0),
      onclick: () => toLevel(at + 1),
    })
  ));
  fill(find("#levels"), [aside("Level"), ...levels]);
}

function go(where, animationSpeed = 0) {
  const longest = Number(find("#scrub").max);
  sides.map(where).forEach((position, at) => { sides[at].position = clamp(position, 0, longest); });
  const shown = Promise.all(sides.map((side) => side.show(lessMotion.matches ? 0 : animationSpeed)));
  const [a, b] = sides;
  const address = new URLSearchParams({ a: a.episode.card.key, ...(b && { b: b.episode.card.key }), step: a.position });
  if (b && b.position !== a.position) address.set("step_b", b.position);
  find("#permalink").href = `#${address}`;
  find("#scrub").value = largest(sides.map((side) => side.position));
  clearTimeout(addressTimer);
  if (!playing) {
    find("#spoken").textContent = sides.map((side) => side.spoken).join(". ");
    addressTimer = setTimeout(() => history.replaceState(null, "", `#${address}`), ADDRESS_MS);
  }
  return shown;
}

function jump(where, animationSpeed) {
  pause();
  go(where, animationSpeed);
}

function move(by) {
  // Steps that would change neither side are skipped.
  const idle = Math.max(0, Math.min(...sides.map((side) => side.position - side.episode.last)));
  jump((side) => side.position - idle + (by > 0 && atEnd() ? 0 : by), by === 1 ? speed() : 0);
}

// A side that never reached the level shows where it ended.
function toLevel(level) {
  const starts = sides.map((side) => side.episode.levelStart(level));
  if (starts.some((start) => start >= 0)) jump((side, at) => (starts[at] < 0 ? side.episode.last : starts[at]));
}

function pause() {
  playing = null;
  find("#play").textContent = "Play";
}

async function togglePlay() {
  if (playing) return jump((side) => side.position);
  const playback = (playing = {});
  find("#play").textContent = "Pause";
  for (let restart = atEnd(); playing === playback; restart = false) {
    await go((side) => (restart ? 0 : side.position + 1), speed());
    if (playing === playback && atEnd()) return jump((side) => side.position);
    await new Promise((done) => setTimeout(done, HOLD_MS / speed()));
  }
}

function onKey(event) {
  const { key, target } = event;
  const takenBy = /^(Arrow|Home|End)/.test(key) ? "select, input, pre" : key === " " ? "select, button, summary" : "select";
  if (target.matches(takenBy) || !sides.length || event.ctrlKey || event.metaKey || event.altKey) return;
  const stride = event.shiftKey ? 10 : 1;
  const byFrame = (by) => () => {
    jump((side) => side.position);
    sides.forEach((side) => side.moveFrame(by));
  };
  const action = /^[1-9]$/.test(key) ? () => toLevel(Number(key)) : {
    " ": togglePlay,
    ArrowLeft: () => move(-stride),
    ArrowRight: () => move(stride),
    Home: () => jump(() => 0),
    End: () => jump(() => Infinity),
    ",": byFrame(-1),
    ".": byFrame(1),
  }[key];
  if (!action) return;
  event.preventDefault();
  action();
}

function openAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const keys = [address.get("a"), address.get("b")].filter(Boolean);
  const number = (name, otherwise) => (/^\d+$/.test(address.get(name)) ? Number(address.get(name)) : otherwise);
  const step = number("step", SITE.step);
  const cards = keys.map((key) => CARDS.find((card) => card.key === key));
  if (!CARDS.length) return complain("No episode has finished yet.");
  if (cards.includes(undefined)) {
    find("#game").selectedIndex = -1;
    return complain(`Episode ${keys[cards.indexOf(undefined)]} is not among these replays. Choose a game above.`);
  }
  return open(keys.length ? cards : SITE.alone ? CARDS : firstPair(CARDS[0].game), [step, number("step_b", step)]);
}

function firstPair(game) {
  const [first, ...others] = ofGame(game);
  return [first, likest(others, first)];
}

function start() {
  const games = [...new Set(CARDS.map((card) => card.game))].sort();
  fill(find("#game"), games.map((game) => new Option(game)));
  find("#game").onchange = ({ target: { value: game } }) => {
    open(sides.length ? sides.map((side) => likest(ofGame(game), side.episode.card)) : firstPair(game));
  };
  find("#compare").hidden = true;
  find("#back").onclick = () => move(-1);
  find("#forward").onclick = () => move(1);
  find("#play").onclick = togglePlay;
  find("#scrub").oninput = ({ target: { valueAsNumber: step } }) => jump(() => step);
  addEventListener("keydown", onKey);
  addEventListener("hashchange", openAddress);
  openAddress();
}
