// A watch's recent readings, and how long each is believed.

import { duration } from './words.js';

const MIN_SPAN = 60; // Seconds.
const READINGS_SHOWN = 20;
// The node withdraws an old reading itself. This is for when its word does not reach us.
const MISSED_READINGS = 3;
const GRACE = 8; // Seconds, for a slow model.

export class Readings {
  period = 1;
  /** `{time, state, probability, problem}`, oldest first. A null state is "cannot see". */
  #readings = [];

  /** The seconds that a plot shows. */
  get span() {
    return Math.max(MIN_SPAN, READINGS_SHOWN * this.period);
  }

  get #lifetime() {
    return MISSED_READINGS * this.period + GRACE;
  }

  add(reading) {
    const readings = this.#readings;
    readings.splice(readings.findLastIndex(({ time }) => time <= reading.time) + 1, 0, reading);
    // One from before the span stays, for the plot's left edge.
    while (readings[1]?.time < reading.time - this.span) readings.shift();
  }

  /** Believe none of those before `time` any longer. */
  withdraw(time) {
    this.add({ time, state: null, probability: null, problem: 'Waiting for a new reading.' });
  }

  clear() {
    this.#readings = [];
  }

  /** The reading that holds at `now`. */
  at(now) {
    const last = this.#readings.at(-1);
    if (last && (last.state === null || now - last.time <= this.#lifetime)) return last;
    const problem = last ? `No reading for ${duration(now - last.time)}.` : 'No reading yet.';
    return { state: null, probability: null, problem };
  }

  /** `{from, to, state, probability}` up to `now`, with no gaps. */
  stretches(now) {
    return this.#readings.flatMap(({ time, state, probability }, index) => {
      const next = Math.max(time, this.#readings[index + 1]?.time ?? now);
      const end = Math.min(next, time + this.#lifetime);
      const held = { from: time, to: end, state, probability };
      return end < next ? [held, { from: end, to: next, state: null, probability: null }] : [held];
    });
  }
}
