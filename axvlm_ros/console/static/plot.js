// A watch's probability over time, with its thresholds, its state, and where it could not see.

import { setText, svg } from './dom.js';
import { duration } from './words.js';

// Pixels, from the top: the probability, a strip for the state, and the time's labels.
const TOP = 5;
const BOTTOM = 111;
const STRIP = [117, 122];
const HEIGHT = 138;
const GUTTER = 30; // For the thresholds' labels.
const LABEL_HEIGHT = 11;

const yOf = (probability) => BOTTOM - probability * (BOTTOM - TOP);

/** Neighbouring stretches that pass the test, in groups. */
function runs(stretches, test) {
  const groups = [];
  stretches.forEach((stretch, index) => {
    if (!test(stretch)) return;
    if (index && test(stretches[index - 1])) groups.at(-1).push(stretch);
    else groups.push([stretch]);
  });
  return groups;
}

function bands(groups, top, bottom) {
  return groups
    .map((run) => `M${run[0].from},${top}H${run.at(-1).to}V${bottom}H${run[0].from}Z`)
    .join('');
}

/** Steps, as a reading holds until the next. */
function steps(run) {
  return run.map(({ to, probability }) => `V${yOf(probability)}H${to}`).join('');
}

export class Plot {
  #paths = Object.fromEntries(
    ['ground', 'blind', 'area', 'thresholds', 'line', 'no', 'yes'].map((name) => [
      name,
      svg(`path.${name}`),
    ]),
  );
  #head = svg('circle.head', { r: 3 });
  #onAbove = svg('text');
  #offBelow = svg('text');
  #start = svg('text', { y: HEIGHT - 2 });
  #end = svg('text', { y: HEIGHT - 2, 'text-anchor': 'end' }, 'now');
  element = svg('svg.plot', { height: HEIGHT, role: 'img' }, Object.values(this.#paths), [
    this.#head,
    this.#onAbove,
    this.#offBelow,
    this.#start,
    this.#end,
  ]);

  draw(readings, { on_above, off_below }, now) {
    const width = Math.max(0, this.element.clientWidth - GUTTER);
    const xOf = (time) =>
      +(width * Math.min(Math.max(1 - (now - time) / readings.span, 0), 1)).toFixed(1);
    const stretches = readings
      .stretches(now)
      .filter(({ to }) => to > now - readings.span)
      .map((stretch) => ({ ...stretch, from: xOf(stretch.from), to: xOf(stretch.to) }));
    const inState = (wanted) => runs(stretches, ({ state }) => state === wanted);
    const curves = runs(
      stretches,
      ({ state, probability }) => state !== null && probability !== null,
    );

    const outlines = {
      ground: `M0,${TOP}H${width}V${BOTTOM}H0Z`,
      blind: bands(inState(null), TOP, STRIP[1]),
      area: curves.map((run) => `M${run[0].from},${BOTTOM}${steps(run)}V${BOTTOM}Z`).join(''),
      thresholds: `M0,${yOf(on_above)}H${width}M0,${yOf(off_below)}H${width}`,
      line: curves.map((run) => `M${run[0].from},${yOf(run[0].probability)}${steps(run)}`).join(''),
      no: bands(inState(false), STRIP[1] - 1, STRIP[1]),
      yes: bands(inState(true), ...STRIP),
    };
    for (const [name, outline] of Object.entries(outlines))
      this.#paths[name].setAttribute('d', outline);

    const { probability } = readings.at(now);
    this.#head.setAttribute('visibility', probability === null ? 'hidden' : 'visible');
    this.#head.setAttribute('transform', `translate(${width},${yOf(probability ?? 0)})`);
    this.#drawLabels(width, readings.span, on_above, off_below);
  }

  #drawLabels(width, span, onAbove, offBelow) {
    const overlap = Math.max(0, LABEL_HEIGHT - (yOf(offBelow) - yOf(onAbove))) / 2;
    for (const [label, value, shift] of [
      [this.#onAbove, onAbove, -overlap],
      [this.#offBelow, offBelow, overlap],
    ]) {
      label.setAttribute('transform', `translate(${width + 7},${yOf(value) + shift + 4})`);
      setText(label, `${+value.toFixed(2)}`);
    }
    setText(this.#start, `${duration(span)} ago`);
    this.#end.setAttribute('x', width);
    this.element.setAttribute(
      'aria-label',
      `Probability of yes over the last ${duration(span)}. It turns yes above ${onAbove}, and no below ${offBelow}.`,
    );
  }
}
