// The strip under a board: the size of the context at each step, over the levels, with each time that it shrank.

const SHRINKS = { truncation: "truncation", compaction: "compaction", summary: "summary", handoff: "hand-off", restart: "restart" };
const LABELLED_SHARE = 4; // of the width, in percent, below which a level's name does not fit

function placed(element, styles) {
  Object.assign(element.style, styles);
  return element;
}

function drawTimeline(episode, scale) {
  const x = (turn) => (100 * turn) / Math.max(1, episode.last);
  const starts = episode.baselines.map((_, at) => episode.levelStart(at + 1)).filter((turn) => turn >= 0);
  const levels = starts.map((start, at) => {
    const width = x((starts[at + 1] ?? episode.last) - start);
    return placed(make("span", "level", width >= LABELLED_SHARE && `L${at + 1}`), { left: `${x(start)}%`, width: `${width}%` });
  });
  const height = (step) => 100 - (100 * (step.so_far.call?.context ?? 0)) / scale;
  const points = episode.steps.map((step, turn) => `${x(turn).toFixed(2)}% ${height(step).toFixed(1)}%`);
  const area = placed(make("span", "area"), { clipPath: `polygon(0 100%, ${points.join()}, 100% 100%)` });
  const marks = episode.marks.map(({ name, turn }) => (
    name === "truncation"
      ? placed(make("span", "dropped"), { left: `${x(turn - 1)}%`, width: `${x(1)}%` })
      : placed(make("span", "shrink"), { left: `${x(turn)}%` })
  ));
  return [...levels, area, ...marks];
}

function drawLegend(episode) {
  const key = (className, text) => make("span", "", make("i", className), text);
  const names = [...new Set(episode.marks.map((mark) => mark.name))];
  return [
    episode.peak > 0 && key("area", `context, up to ${count(episode.peak, "token")}`),
    ...names.map((name) => key(name === "truncation" ? "dropped" : "shrink", SHRINKS[name] ?? name)),
  ];
}
